//! Counts each heap's memory, and refuses what passes a heap's size or a limit. A budget is not
//! enforced, as on real drivers: a test reads the peak instead.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use ash::vk;

use crate::real::real;
use crate::settings::settings;
use crate::{devices, lock, properties};

/// A device, and the index of one of its heaps.
type Heap = (vk::PhysicalDevice, usize);

struct Ledger {
    allocations: BTreeMap<(vk::Device, vk::DeviceMemory), (Heap, u64)>,
    peak: u64,
}

impl Ledger {
    fn usage(&self, heap: Heap) -> u64 {
        let here = self.allocations.values().filter(|entry| entry.0 == heap);
        here.map(|entry| entry.1).sum()
    }
}

static LEDGER: Mutex<Ledger> = Mutex::new(Ledger {
    allocations: BTreeMap::new(),
    peak: 0,
});

pub fn reset() {
    lock(&LEDGER).peak = 0;
}

pub fn peak() -> u64 {
    lock(&LEDGER).peak
}

pub fn usage(heap: Heap) -> u64 {
    lock(&LEDGER).usage(heap)
}

fn layout(device: vk::Device) -> vk::PhysicalDeviceMemoryProperties {
    let mut layout = vk::PhysicalDeviceMemoryProperties::default();
    // SAFETY: a physical device outlives its logical ones.
    unsafe { properties::memory(devices::physical(device), &mut layout) };
    layout
}

pub unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: &vk::BufferCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    buffer: *mut vk::Buffer,
) -> vk::Result {
    if settings().max_buffer.is_some_and(|most| info.size > most) {
        return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    }
    std::thread::sleep(Duration::from_millis(settings().buffer_ms.unwrap_or(0)));
    // SAFETY: the arguments are the caller's.
    unsafe { real!(PFN_vkCreateBuffer)(device, info, allocator, buffer) }
}

pub unsafe extern "system" fn requirements(
    device: vk::Device,
    buffer: vk::Buffer,
    needs: *mut vk::MemoryRequirements,
) {
    // SAFETY: the arguments are the caller's, and the driver fills in the structure.
    unsafe {
        real!(PFN_vkGetBufferMemoryRequirements)(device, buffer, needs);
        if settings().small_heap.is_some() {
            (*needs).memory_type_bits = (1 << layout(device).memory_type_count) - 1;
        }
    }
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: &vk::MemoryAllocateInfo,
    allocator: *const vk::AllocationCallbacks,
    memory: *mut vk::DeviceMemory,
) -> vk::Result {
    let (settings, layout, mut info) = (settings(), layout(device), *info);
    let index = layout.memory_types[info.memory_type_index as usize].heap_index as usize;
    let (heap, bytes) = ((devices::physical(device), index), info.allocation_size);
    let mut ledger = lock(&LEDGER);
    let usage = ledger.usage(heap).saturating_add(bytes);
    let full = settings.small_heap.is_some() && usage > layout.memory_heaps[index].size;
    if full || settings.max_allocation.is_some_and(|most| bytes > most) {
        return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    }
    if settings.small_heap.is_some() {
        // A software driver's first type serves every purpose.
        info.memory_type_index = 0;
    }
    // SAFETY: the arguments are the caller's.
    let result = unsafe { real!(PFN_vkAllocateMemory)(device, &info, allocator, memory) };
    if result == vk::Result::SUCCESS {
        // SAFETY: the driver has written the handle.
        let key = (device, unsafe { *memory });
        ledger.allocations.insert(key, (heap, bytes));
        ledger.peak = ledger.peak.max(usage);
    }
    result
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    memory: vk::DeviceMemory,
    allocator: *const vk::AllocationCallbacks,
) {
    lock(&LEDGER).allocations.remove(&(device, memory));
    // SAFETY: the arguments are the caller's.
    unsafe { real!(PFN_vkFreeMemory)(device, memory, allocator) }
}
