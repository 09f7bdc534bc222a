//! Buffers and the memory behind them.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{AllocationCreateDesc, AllocationScheme};
use gpu_allocator::{AllocationError, MemoryLocation};

use super::call::call;
use super::Device;
use crate::threads::{lock, without_signals};
use crate::{Error, Result};

const ALIGNMENT: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The device's own memory. It is mapped too if the device has unified memory.
    Device,
    /// Pinned host memory.
    Staging,
}

/// A buffer with its memory. Its owner must not drop it while the device uses it.
pub struct Allocation {
    device: Arc<Device>,
    pub(super) handle: vk::Buffer,
    memory: Option<gpu_allocator::vulkan::Allocation>,
    pub address: u64,
    pub bytes: usize,
}

pub(super) fn allocation_error(error: AllocationError) -> Error {
    Error::Memory(format!("The Vulkan driver could not allocate memory ({error}).").into())
}

impl Allocation {
    /// May be called from R's thread, so that a failure can be answered by collecting garbage.
    pub fn new(device: &Arc<Device>, bytes: usize, place: Place) -> Result<Self> {
        without_signals(|| Self::create(device, bytes, place))
    }

    fn create(device: &Arc<Device>, bytes: usize, place: Place) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let raw = &device.raw;
        let transfers = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let mut info = vk::BufferCreateInfo::default()
            .size(bytes as u64)
            .usage(transfers | Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS);
        if device.families.len() > 1 {
            info = info
                .sharing_mode(vk::SharingMode::CONCURRENT)
                .queue_family_indices(&device.families);
        }
        // SAFETY: `info` is valid.
        let handle = call("vkCreateBuffer", || unsafe {
            raw.create_buffer(&info, None)
        })?;
        let mut this = Self {
            device: device.clone(),
            handle,
            memory: None,
            address: 0,
            bytes,
        };

        // SAFETY: the buffer is alive.
        let mut requirements = unsafe { raw.get_buffer_memory_requirements(handle) };
        requirements.alignment = requirements.alignment.max(ALIGNMENT);
        let home = device.adapter.home;
        let location = if place == Place::Device || home.unified {
            requirements.memory_type_bits &= home.types;
            MemoryLocation::Unknown
        } else {
            // `CpuToGpu` would prefer a window onto the card, which the host writes slowly.
            MemoryLocation::GpuToCpu
        };
        let request = AllocationCreateDesc {
            name: "",
            requirements,
            location,
            linear: true,
            allocation_scheme: match device.shares_blocks {
                true => AllocationScheme::GpuAllocatorManaged,
                false => AllocationScheme::DedicatedBuffer(handle),
            },
        };
        let memory = call("vkAllocateMemory", || {
            Ok(lock(&device.allocator)
                .as_mut()
                .map(|allocator| allocator.allocate(&request)))
        })?;
        let memory = memory.ok_or_else(|| Error::internal("no allocator"))?;
        let memory = this.memory.insert(memory.map_err(allocation_error)?);
        // SAFETY: the memory meets the buffer's requirements.
        call("vkBindBufferMemory", || unsafe {
            raw.bind_buffer_memory(handle, memory.memory(), memory.offset())
        })?;
        let query = vk::BufferDeviceAddressInfo::default().buffer(handle);
        // SAFETY: the buffer is bound and has the usage for it.
        this.address = unsafe { raw.get_buffer_device_address(&query) };
        Ok(this)
    }

    /// Lends `range` of a mapped buffer to `access`.
    ///
    /// The runtime's hazard tracking and staging rings see to it that neither the device nor
    /// another thread writes the range meanwhile, or reads it if `access` writes.
    pub(crate) fn with_mapped<T>(
        &self,
        range: Range<usize>,
        access: impl FnOnce(&mut [u8]) -> Result<T>,
    ) -> Result<T> {
        let start = self.memory.as_ref().and_then(|memory| memory.mapped_ptr());
        let start = start.filter(|_| range.start <= range.end && range.end <= self.bytes);
        let start = start.ok_or_else(|| Error::internal("access outside mapped memory"))?;
        // SAFETY: the range lies in the mapping, which lives as long as `self`.
        access(unsafe {
            std::slice::from_raw_parts_mut(
                start.as_ptr().cast::<u8>().add(range.start),
                range.len(),
            )
        })
    }

    /// Reads and clears a 32-bit word of a mapped buffer, which a running kernel may be setting.
    pub(crate) fn take_word(&self, index: usize) -> u32 {
        let start = self.memory.as_ref().and_then(|memory| memory.mapped_ptr());
        start
            .filter(|_| 4 * index + 4 <= self.bytes)
            .map_or(0, |start| {
                // SAFETY: the word is aligned, and lies in the mapping.
                let word = unsafe { AtomicU32::from_ptr(start.as_ptr().cast::<u32>().add(index)) };
                match word.load(Ordering::Relaxed) {
                    0 => 0,
                    _ => word.swap(0, Ordering::Relaxed),
                }
            })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        without_signals(|| {
            let is_in_use = self.device.adapter.caps.uses_all_buffers;
            let _idle = is_in_use.then(|| self.device.hold_idle());
            // SAFETY: the owner has waited for the buffer's last use.
            unsafe { self.device.raw.destroy_buffer(self.handle, None) };
            if let (Some(memory), Some(allocator)) =
                (self.memory.take(), lock(&self.device.allocator).as_mut())
            {
                let _ = allocator.free(memory);
            }
        });
    }
}
