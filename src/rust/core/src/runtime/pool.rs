//! Device buffers, the hazards on them, and their reuse.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::budget::Budget;
use super::marks::Marks;
use super::Device;
use crate::error::{bytes_text, Remedy};
use crate::threads::{lock, without_signals};
use crate::vulkan::{Allocation, Place};
use crate::{Error, Result};

/// Kernels may read, and ignore, this much past a buffer's last cell.
const SLACK_BYTES: usize = 64;
/// Drivers round a buffer's size up by less than this.
const PAGE_BYTES: usize = 4096;

/// What a request for `bytes` takes: at most a sixteenth more, so that like sizes share blocks.
fn size_class(bytes: usize) -> usize {
    let bytes = bytes.saturating_add(SLACK_BYTES);
    let step = ((1 << bytes.ilog2()) / 16_usize).clamp(256, 2 << 20);
    bytes.checked_next_multiple_of(step).unwrap_or(usize::MAX)
}

/// The commands that a new use of a block must follow. They outlive the block's owner, so the
/// next owner's first write waits on the device and no thread has to.
#[derive(Default)]
pub(super) struct Hazards {
    pub written: Marks,
    pub used: Marks,
}

pub(super) struct Block {
    pub allocation: Allocation,
    pub hazards: Mutex<Hazards>,
}

#[derive(Default)]
pub(super) struct Pool {
    free: HashMap<usize, VecDeque<Arc<Block>>>,
    cached: usize,
    in_use: usize,
    peak: usize,
    /// The new blocks so far, and the time that the driver has taken over them.
    allocated: (usize, Duration),
    budget: Budget,
    /// What the last refused request lacked, until [`Device::take_shortfall`].
    shortfall: usize,
}

struct Loan {
    device: Arc<Device>,
    block: Arc<Block>,
    poison: OnceLock<Error>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let bytes = self.block.allocation.bytes;
        let mut pool = lock(&self.device.pool);
        pool.in_use -= bytes;
        pool.cached += bytes;
        pool.free
            .entry(bytes)
            .or_default()
            .push_back(self.block.clone());
    }
}

/// Device memory, shared by its clones. Its contents start out arbitrary.
#[derive(Clone)]
pub struct Buffer(Arc<Loan>);

impl Buffer {
    pub fn device(&self) -> &Arc<Device> {
        &self.0.device
    }

    pub fn address(&self) -> u64 {
        self.0.block.allocation.address
    }

    /// What it takes of the device's memory.
    pub fn bytes(&self) -> usize {
        self.0.block.allocation.bytes
    }

    pub(super) fn block(&self) -> &Block {
        &self.0.block
    }

    /// Marks the contents as never computed, so that every later use fails with `error`.
    pub fn poison(&self, error: Error) {
        let _ = self.0.poison.set(error);
    }

    pub fn check(&self) -> Result<()> {
        self.0
            .poison
            .get()
            .cloned()
            .map_or_else(|| self.0.device.check(), Err)
    }
}

impl Device {
    /// The bytes of the largest buffer that the driver allows.
    pub fn largest_buffer(&self) -> usize {
        self.largest_block() - SLACK_BYTES
    }

    fn largest_block(&self) -> usize {
        (self.caps().max_allocation / PAGE_BYTES).max(1) * PAGE_BYTES
    }

    /// The memory that this process could hold here, as far as is known without asking the driver.
    pub fn known_budget(&self) -> usize {
        lock(&self.pool)
            .budget
            .ceiling()
            .min(self.caps().total_memory)
    }

    /// The bytes in use, and the most in use since the last call with `reset`.
    pub fn usage(&self, reset: bool) -> (usize, usize) {
        let mut pool = lock(&self.pool);
        let usage = (pool.in_use, pool.peak);
        if reset {
            pool.peak = pool.in_use;
        }
        usage
    }

    /// The new blocks since the device was opened, and the time that has gone into them.
    pub fn allocated(&self) -> (usize, Duration) {
        lock(&self.pool).allocated
    }

    /// The most that the driver's budget lets the pool hold, when it is about to take `wanted`.
    pub(super) fn ceiling(&self, wanted: usize) -> usize {
        let held = {
            let pool = lock(&self.pool);
            if !pool.budget.is_stale(pool.in_use + pool.cached, wanted) {
                return pool.budget.ceiling();
            }
            pool.in_use + pool.cached
        };
        let budget = Budget::ask(&self.raw.adapter, held);
        let ceiling = budget.ceiling();
        lock(&self.pool).budget = budget;
        ceiling
    }

    /// The bytes to free for the last request, if one has failed since the last call.
    pub fn take_shortfall(&self) -> usize {
        std::mem::take(&mut lock(&self.pool).shortfall)
    }

    pub(super) fn note_shortfall(&self, bytes: usize) {
        lock(&self.pool).shortfall = bytes.max(1);
    }

    /// The bytes in use, and those that wait in the pool for reuse.
    pub(super) fn held(&self) -> (usize, usize) {
        let pool = lock(&self.pool);
        (pool.in_use, pool.cached)
    }

    pub(super) fn block_size(&self, bytes: usize) -> Result<usize> {
        match bytes <= self.largest_buffer() {
            true => Ok(size_class(bytes).min(self.largest_block())),
            false => Err(Error::Memory(Remedy::UseHostOrLowerPrecision.after(
                format!(
                    "This needs {} of memory in one piece, and device {} allows {}.",
                    bytes_text(bytes),
                    self.id,
                    bytes_text(self.caps().max_allocation),
                ),
            ))),
        }
    }

    /// A block of `size`. The pool keeps unused ones only while it holds less than `capacity`.
    pub(super) fn lend(self: &Arc<Self>, size: usize, capacity: usize) -> Result<Buffer> {
        self.check()?;
        let reused = {
            let mut pool = lock(&self.pool);
            let block = pool.free.get_mut(&size).and_then(VecDeque::pop_front);
            pool.cached -= block.as_ref().map_or(0, |_| size);
            block
        };
        let block = reused.map_or_else(|| self.new_block(size, capacity), Ok)?;
        let mut pool = lock(&self.pool);
        pool.in_use += size;
        pool.peak = pool.peak.max(pool.in_use);
        Ok(Buffer(Arc::new(Loan {
            device: self.clone(),
            block,
            poison: OnceLock::new(),
        })))
    }

    fn new_block(&self, size: usize, capacity: usize) -> Result<Arc<Block>> {
        let most = capacity.min(self.ceiling(size));
        let crowded = {
            let pool = lock(&self.pool);
            pool.cached > most / 4 || pool.in_use + pool.cached + size > most
        };
        if crowded {
            self.trim()?;
        }
        let started = Instant::now();
        let allocate = || Allocation::new(&self.raw, size, Place::Device);
        let allocation = allocate().or_else(|error| match error {
            Error::Memory(_) => self.trim().and_then(|()| allocate()),
            _ => Err(error),
        });
        if matches!(allocation, Err(Error::Memory(_))) && size <= capacity {
            self.note_shortfall(size);
        }
        let allocation = allocation?;
        let mut pool = lock(&self.pool);
        pool.budget.take(size);
        pool.allocated = (pool.allocated.0 + 1, pool.allocated.1 + started.elapsed());
        Ok(Arc::new(Block {
            allocation,
            hazards: Mutex::default(),
        }))
    }

    /// Returns the blocks that nobody owns to the driver, once the device has finished with them.
    pub(super) fn trim(&self) -> Result<()> {
        let blocks = {
            let mut pool = lock(&self.pool);
            pool.cached = 0;
            std::mem::take(&mut pool.free)
        };
        let mut used = Marks::default();
        blocks
            .values()
            .flatten()
            .for_each(|block| used.merge(&lock(&block.hazards).used));
        let wait = || {
            // Freeing then waits for all other work too, and this wait has a timeout.
            if self.caps().uses_all_buffers && !blocks.is_empty() {
                used.merge(&self.lanes.flush_all()?);
            }
            self.lanes.wait(&used, &|| Ok(()))
        };
        without_signals(wait).inspect_err(|_| {
            // The device may still be using them. They go when it has been closed.
            let mut pool = lock(&self.pool);
            for (size, blocks) in &blocks {
                pool.cached += size * blocks.len();
                pool.free
                    .entry(*size)
                    .or_default()
                    .extend(blocks.iter().cloned());
            }
        })
    }

    /// Frees the unowned blocks of a device that is idle for good.
    pub(super) fn clear_pool(&self) {
        let mut pool = lock(&self.pool);
        pool.cached = 0;
        pool.free.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_leave_slack_and_waste_little() {
        for bytes in [0, 1, 255, 4096, 1_000_003, 1 << 29, (1 << 33) + 5] {
            let size = size_class(bytes);
            assert!(size >= bytes + SLACK_BYTES && size <= bytes + bytes / 16 + 384);
        }
    }
}
