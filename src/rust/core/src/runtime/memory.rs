//! A device's memory as one operation may use it: within its limit and the driver's budget.

use std::sync::Arc;

use super::{Buffer, Device, Token};
use crate::error::{bytes_text, Problem, Remedy};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Memory<'a> {
    device: &'a Arc<Device>,
    capacity: usize,
}

impl Device {
    pub fn memory<'a>(self: &'a Arc<Self>, token: &Token) -> Memory<'a> {
        self.memory_within(token.settings().memory_limit)
    }

    pub fn memory_within(self: &Arc<Self>, limit: Option<usize>) -> Memory<'_> {
        let usable = self.caps().total_memory / 16 * 15;
        Memory {
            device: self,
            capacity: limit.map_or(usable, |limit| limit.min(usable)),
        }
    }
}

impl Memory<'_> {
    /// The most that could ever be in use. It does not depend on what is free.
    pub fn capacity(self) -> usize {
        self.capacity
    }

    /// As [`Memory::capacity`], for sizing panels and scratch buffers.
    pub fn working_capacity(self) -> usize {
        self.capacity.min(self.device.working_memory)
    }

    /// The most that a job's short-lived buffers, such as partial sums, should take.
    pub fn scratch_bytes(self) -> usize {
        (self.working_capacity() / 16)
            .min(64 << 20)
            .min(self.device.largest_buffer())
    }

    /// How much more could be in use, if `wanted` is about what the caller needs.
    pub fn room(self, wanted: usize) -> usize {
        let (in_use, cached) = self.device.held();
        let room = self.capacity.saturating_sub(in_use);
        if wanted <= cached {
            return room;
        }
        room.min(self.device.ceiling(wanted).saturating_sub(in_use))
    }

    /// A memory error for a request of `bytes` with only `room` left. If freeing memory could
    /// satisfy it, it is noted for [`Device::take_shortfall`].
    pub fn no_room(self, bytes: usize, room: usize, problem: Problem) -> Error {
        if bytes <= self.capacity {
            self.device.note_shortfall(bytes.saturating_sub(room));
        }
        Error::Memory(problem)
    }

    /// An error unless `bytes` more can be in use.
    pub fn require_room(self, bytes: usize) -> Result<()> {
        let (in_use, cached) = self.device.held();
        let (most, remedy) = match bytes <= cached || bytes > self.capacity.saturating_sub(in_use) {
            true => (self.capacity, Remedy::RaiseMemoryLimit),
            false => (self.device.ceiling(bytes), Remedy::CloseOtherPrograms),
        };
        let room = most.saturating_sub(in_use);
        if bytes > room {
            let text = format!(
                "Device {} has no room for {}: {} of {} is in use.",
                self.device.id,
                bytes_text(bytes),
                bytes_text(in_use),
                bytes_text(most),
            );
            return Err(self.no_room(bytes, room, remedy.after(text)));
        }
        Ok(())
    }

    pub fn alloc(self, bytes: usize) -> Result<Buffer> {
        let size = self.device.block_size(bytes)?;
        self.require_room(size)?;
        self.device.lend(size, self.capacity)
    }

    /// A small, short-lived buffer for a job that is already running and cannot make room.
    /// It may pass the memory limit.
    pub fn scratch(self, bytes: usize) -> Result<Buffer> {
        self.device
            .lend(self.device.block_size(bytes)?, self.capacity)
    }
}
