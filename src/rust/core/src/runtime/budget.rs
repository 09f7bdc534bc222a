//! How much of a heap the driver lets this process use, which on a shared card may be little.

use crate::threads::without_signals;
use crate::vulkan::Adapter;

/// Asking the driver takes longer than allocating this much does.
const BYTES_BETWEEN_QUESTIONS: usize = 16 << 20;

pub struct Budget {
    /// The most that the pool may hold, as the driver last told.
    ceiling: usize,
    /// What the pool has taken from the driver since then.
    taken: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            ceiling: usize::MAX,
            taken: BYTES_BETWEEN_QUESTIONS,
        }
    }
}

impl Budget {
    pub fn ceiling(&self) -> usize {
        self.ceiling
    }

    /// Whether the last answer is too old, or too tight, for a pool that holds `held` to take
    /// `wanted` more on the strength of it.
    pub fn is_stale(&self, held: usize, wanted: usize) -> bool {
        self.taken >= BYTES_BETWEEN_QUESTIONS.min(self.ceiling / 16)
            || held.saturating_add(wanted) > self.ceiling
    }

    /// The driver's answer for a pool that holds `held`.
    pub fn ask(adapter: &Adapter, held: usize) -> Self {
        let ceiling = without_signals(|| adapter.budget()).map_or(usize::MAX, |budget| {
            // The rest is for scratch memory, and for the allocator's partly used blocks.
            let reserve = budget.allowed / 16 + (budget.allowed / 16).min(128 << 20);
            (held + budget.free)
                .min(budget.allowed)
                .saturating_sub(reserve)
        });
        Self { ceiling, taken: 0 }
    }

    pub fn take(&mut self, bytes: usize) {
        self.taken += bytes;
    }
}

/// The memory by which a device that opens now sizes its panels and scratch buffers. Those sizes
/// set the order of sums, so it follows the budget only where that is far below the heap.
pub fn working_memory(adapter: &Adapter) -> usize {
    const LEAST: usize = 1 << 20;
    let total = adapter.caps.total_memory;
    match adapter.budget() {
        Some(budget) if budget.free < total / 2 => 1 << budget.free.max(LEAST).ilog2(),
        _ => total,
    }
}
