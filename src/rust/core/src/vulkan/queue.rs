//! Queues, their timeline semaphores and their command buffers.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::call::call;
use super::{Allocation, Device, Pipeline, QueueId, PUSH_BYTES};
use crate::threads::lock;
use crate::{Error, Result};

/// A counter that a queue raises as it finishes submissions.
pub struct Timeline {
    device: Arc<Device>,
    handle: vk::Semaphore,
}

impl Timeline {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: `info` is valid.
        let handle = call("vkCreateSemaphore", || unsafe {
            device.raw.create_semaphore(&info, None)
        })?;
        Ok(Self {
            device: device.clone(),
            handle,
        })
    }

    pub fn value(&self) -> Result<u64> {
        call("vkGetSemaphoreCounterValue", || self.value_raw())
    }

    fn value_raw(&self) -> ash::prelude::VkResult<u64> {
        // SAFETY: the semaphore is alive.
        match unsafe { self.device.raw.get_semaphore_counter_value(self.handle) } {
            // Vulkan lets a lost device say so with this value alone.
            Ok(u64::MAX) => Err(vk::Result::ERROR_DEVICE_LOST),
            result => result,
        }
    }

    /// Whether the counter reached `value` within `timeout`.
    pub fn wait(&self, value: u64, timeout: Duration) -> Result<bool> {
        // A wait on a lost device may succeed, so only the counter shows that the work was done.
        call("vkWaitSemaphores", || {
            match self.wait_raw(value, timeout)? {
                true if self.value_raw()? < value => Err(vk::Result::ERROR_DEVICE_LOST),
                reached => Ok(reached),
            }
        })
    }

    /// Whether the device has stopped working towards `value`, by reaching it or by being lost.
    pub fn settle(&self, value: u64, timeout: Duration) -> bool {
        self.wait_raw(value, timeout) != Ok(false)
    }

    fn wait_raw(&self, value: u64, timeout: Duration) -> ash::prelude::VkResult<bool> {
        let (handles, values) = ([self.handle], [value]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&handles)
            .values(&values);
        // SAFETY: the semaphore is alive.
        match unsafe {
            self.device
                .raw
                .wait_semaphores(&info, timeout.as_nanos() as u64)
        } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            result => result.map(|()| true),
        }
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // SAFETY: the owner has waited for the device to be idle.
        unsafe { self.device.raw.destroy_semaphore(self.handle, None) };
    }
}

/// One of a device's queues.
pub struct Queue {
    pub device: Arc<Device>,
    pub id: QueueId,
}

impl Queue {
    /// Ends `commands` and submits them to start after `waits` and then raise `signal`.
    pub fn submit(
        &self,
        commands: &mut Commands,
        waits: &[(&Timeline, u64)],
        signal: (&Timeline, u64),
    ) -> Result<()> {
        commands.end()?;
        let (handles, values): (Vec<_>, Vec<_>) = waits.iter().map(|(t, v)| (t.handle, *v)).unzip();
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let (buffers, signals, signal_values) = ([commands.handle], [signal.0.handle], [signal.1]);
        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&values)
            .signal_semaphore_values(&signal_values);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&handles)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&buffers)
            .signal_semaphores(&signals)
            .push_next(&mut timeline);
        let queue = self
            .device
            .queues
            .get(&self.id)
            .ok_or_else(|| Error::internal("no queue"))?;
        let queue = lock(queue);
        // SAFETY: the queue is locked, and all that the commands use outlives the signal.
        call("vkQueueSubmit", || unsafe {
            self.device
                .raw
                .queue_submit(*queue, &[info], vk::Fence::null())
        })
    }
}

type Scope = (vk::PipelineStageFlags, vk::AccessFlags);

const ALL_WRITES: Scope = (
    vk::PipelineStageFlags::ALL_COMMANDS,
    vk::AccessFlags::MEMORY_WRITE,
);

/// A reusable command buffer whose commands run one after another.
/// Its owner must not begin it again or drop it while the device runs it.
pub struct Commands {
    device: Arc<Device>,
    pool: vk::CommandPool,
    handle: vk::CommandBuffer,
    timestamps: vk::QueryPool,
    timestamp_bits: u32,
    timed: bool,
    ends_in_dispatch: bool,
}

impl Commands {
    pub fn new(queue: &Queue) -> Result<Self> {
        let (device, family) = (&queue.device, queue.id.family);
        let raw = &device.raw;
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        let mut this = Self {
            device: device.clone(),
            // SAFETY: the device has this family.
            pool: call("vkCreateCommandPool", || unsafe {
                raw.create_command_pool(&pool, None)
            })?,
            handle: vk::CommandBuffer::null(),
            timestamps: vk::QueryPool::null(),
            timestamp_bits: device.adapter.caps.queue_families[family as usize].timestamp_bits,
            timed: false,
            ends_in_dispatch: false,
        };
        let one = vk::CommandBufferAllocateInfo::default()
            .command_pool(this.pool)
            .command_buffer_count(1);
        // SAFETY: the pool is alive.
        let buffers = call("vkAllocateCommandBuffers", || unsafe {
            raw.allocate_command_buffers(&one)
        })?;
        this.handle = buffers[0];
        Ok(this)
    }

    /// Starts recording. If `timed`, the device notes when it starts and ends the commands.
    pub fn begin(&mut self, timed: bool) -> Result<()> {
        let raw = &self.device.raw;
        self.timed = timed && self.timestamp_bits > 0;
        if self.timed && self.timestamps == vk::QueryPool::null() {
            let two = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(2);
            // SAFETY: `two` is valid.
            self.timestamps = call("vkCreateQueryPool", || unsafe {
                raw.create_query_pool(&two, None)
            })?;
        }
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the device has finished with the buffer and its queries.
        call("vkBeginCommandBuffer", || unsafe {
            if self.timed {
                raw.reset_query_pool(self.timestamps, 0, 2);
            }
            raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
            raw.begin_command_buffer(self.handle, &once)
        })?;
        self.ends_in_dispatch = false;
        self.stamp(0);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        self.barrier(
            ALL_WRITES,
            vk::PipelineStageFlags::HOST,
            vk::AccessFlags::HOST_READ,
        );
        self.stamp(1);
        // SAFETY: the buffer is recording.
        call("vkEndCommandBuffer", || unsafe {
            self.device.raw.end_command_buffer(self.handle)
        })
    }

    fn stamp(&mut self, query: u32) {
        if self.timed {
            let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
            // SAFETY: the buffer is recording, and the query has been reset.
            unsafe {
                self.device
                    .raw
                    .cmd_write_timestamp(self.handle, stage, self.timestamps, query)
            };
        }
    }

    fn barrier(
        &mut self,
        (earlier, writes): Scope,
        stage: vk::PipelineStageFlags,
        access: vk::AccessFlags,
    ) {
        let flags = vk::DependencyFlags::empty();
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(writes)
            .dst_access_mask(access)];
        // SAFETY: the buffer is recording.
        unsafe {
            self.device.raw.cmd_pipeline_barrier(
                self.handle,
                earlier,
                stage,
                flags,
                &memory,
                &[],
                &[],
            );
        }
    }

    fn after_earlier_commands(&mut self) {
        let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        self.barrier(ALL_WRITES, vk::PipelineStageFlags::ALL_COMMANDS, access);
        self.ends_in_dispatch = false;
    }

    /// Copies between two buffers, each given with a byte offset.
    pub fn copy(&mut self, from: (&Allocation, usize), to: (&Allocation, usize), bytes: usize) {
        assert!(from.1 + bytes <= from.0.bytes && to.1 + bytes <= to.0.bytes);
        self.after_earlier_commands();
        let region = vk::BufferCopy {
            src_offset: from.1 as u64,
            dst_offset: to.1 as u64,
            size: bytes as u64,
        };
        // SAFETY: the buffer is recording, and the region lies in both buffers.
        unsafe {
            self.device
                .raw
                .cmd_copy_buffer(self.handle, from.0.handle, to.0.handle, &[region])
        };
    }

    pub fn dispatch(&mut self, pipeline: &Pipeline, push: &[u8; PUSH_BYTES], groups: [u32; 3]) {
        if self.ends_in_dispatch {
            // The first of a run of dispatches has waited for everything before the run.
            let access = vk::AccessFlags::SHADER_READ | vk::AccessFlags::SHADER_WRITE;
            let shaders = vk::PipelineStageFlags::COMPUTE_SHADER;
            self.barrier((shaders, vk::AccessFlags::SHADER_WRITE), shaders, access);
        } else {
            self.after_earlier_commands();
        }
        self.ends_in_dispatch = true;
        let (raw, stage) = (&self.device.raw, vk::ShaderStageFlags::COMPUTE);
        // SAFETY: the buffer is recording, and the pipeline has the device's one layout.
        unsafe {
            raw.cmd_bind_pipeline(self.handle, vk::PipelineBindPoint::COMPUTE, pipeline.handle);
            raw.cmd_push_constants(self.handle, self.device.layout, stage, 0, push);
            raw.cmd_dispatch(self.handle, groups[0], groups[1], groups[2]);
        }
    }

    /// When finished commands started and ended, in seconds on the device's clock, if timed.
    pub fn span(&self) -> Option<[f64; 2]> {
        if !self.timed {
            return None;
        }
        let (mut ticks, flags) = ([0_u64; 2], vk::QueryResultFlags::TYPE_64);
        // SAFETY: both queries were written.
        unsafe {
            self.device
                .raw
                .get_query_pool_results(self.timestamps, 0, &mut ticks, flags)
        }
        .ok()?;
        let mask = u64::MAX >> (64 - self.timestamp_bits);
        let seconds_per_tick = self.device.adapter.caps.nanoseconds_per_tick * 1e-9;
        let start = (ticks[0] & mask) as f64 * seconds_per_tick;
        Some([
            start,
            start + (ticks[1].wrapping_sub(ticks[0]) & mask) as f64 * seconds_per_tick,
        ])
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        // SAFETY: the owner has waited for the device to finish the commands.
        unsafe {
            self.device.raw.destroy_query_pool(self.timestamps, None);
            self.device.raw.destroy_command_pool(self.pool, None);
        }
    }
}
