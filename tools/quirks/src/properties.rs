//! What a device says of itself. `memory.rs` holds it to what it says.

use ash::vk::{self, MemoryPropertyFlags as Memory};

use crate::real::real;
use crate::settings::settings;

const AMD: u32 = 0x1002;
const HOST_HEAP_BYTES: u64 = 1 << 30;

/// The memory of AMD's integrated GPUs. No type is both device-local and cached by the host.
fn integrated_memory(small_heap: u64) -> vk::PhysicalDeviceMemoryProperties {
    let heap = |size, flags| vk::MemoryHeap { size, flags };
    let kind = |heap_index, property_flags| vk::MemoryType {
        heap_index,
        property_flags,
    };
    let mapped = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
    vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&[
            heap(small_heap, vk::MemoryHeapFlags::DEVICE_LOCAL),
            heap(HOST_HEAP_BYTES, vk::MemoryHeapFlags::empty()),
        ])
        .memory_types(&[
            kind(0, Memory::DEVICE_LOCAL),
            kind(1, mapped),
            kind(0, Memory::DEVICE_LOCAL | mapped),
            kind(1, mapped | Memory::HOST_CACHED),
        ])
}

/// The structure of type `T` in a chain of output structures.
///
/// # Safety
/// `chain` must be null or start a valid chain that nothing else refers to.
pub unsafe fn find<'a, T: vk::TaggedStructure>(chain: *mut std::ffi::c_void) -> Option<&'a mut T> {
    let mut next = chain.cast::<vk::BaseOutStructure>();
    // SAFETY: every structure starts with its type and its successor.
    unsafe {
        while !next.is_null() && (*next).s_type != T::STRUCTURE_TYPE {
            next = (*next).p_next;
        }
        next.cast::<T>().as_mut()
    }
}

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    let settings = settings();
    if settings.amd {
        properties.vendor_id = AMD;
        properties.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
    }
    if settings.small_heap.is_some() {
        properties.device_type = vk::PhysicalDeviceType::INTEGRATED_GPU;
    }
}

pub unsafe extern "system" fn device(
    physical: vk::PhysicalDevice,
    all: *mut vk::PhysicalDeviceProperties,
) {
    // SAFETY: the arguments are the caller's, and the driver fills in the structure.
    unsafe {
        real!(PFN_vkGetPhysicalDeviceProperties)(physical, all);
        disguise(&mut *all);
    }
}

pub unsafe extern "system" fn device2(
    physical: vk::PhysicalDevice,
    all: &mut vk::PhysicalDeviceProperties2,
) {
    // SAFETY: the arguments are the caller's.
    unsafe { real!(PFN_vkGetPhysicalDeviceProperties2)(physical, all) };
    disguise(&mut all.properties);
    let (settings, chain) = (settings(), all.p_next);
    if settings.moltenvk {
        // SAFETY: the chain is the caller's.
        if let Some(found) = unsafe { find::<vk::PhysicalDeviceVulkan12Properties>(chain) } {
            found.driver_id = vk::DriverId::MOLTENVK;
        }
    }
    if let Some(most) = settings.max_allocation {
        // SAFETY: the chain is the caller's.
        unsafe {
            if let Some(found) = find::<vk::PhysicalDeviceVulkan11Properties>(chain) {
                found.max_memory_allocation_size = most;
            }
            if let Some(found) = find::<vk::PhysicalDeviceMaintenance3Properties>(chain) {
                found.max_memory_allocation_size = most;
            }
        }
    }
    if let Some(most) = settings.max_buffer {
        // SAFETY: the chain is the caller's.
        unsafe {
            if let Some(found) = find::<vk::PhysicalDeviceVulkan13Properties>(chain) {
                found.max_buffer_size = most;
            }
            if let Some(found) = find::<vk::PhysicalDeviceMaintenance4Properties>(chain) {
                found.max_buffer_size = most;
            }
        }
    }
}

pub unsafe extern "system" fn memory(
    physical: vk::PhysicalDevice,
    all: *mut vk::PhysicalDeviceMemoryProperties,
) {
    // SAFETY: the arguments are the caller's.
    unsafe {
        match settings().small_heap {
            Some(bytes) => all.write(integrated_memory(bytes)),
            None => real!(PFN_vkGetPhysicalDeviceMemoryProperties)(physical, all),
        }
    }
}

pub unsafe extern "system" fn memory2(
    physical: vk::PhysicalDevice,
    all: &mut vk::PhysicalDeviceMemoryProperties2,
) {
    let settings = settings();
    // SAFETY: the arguments are the caller's.
    let budget = unsafe {
        if settings.budget.is_none() && settings.small_heap.is_none() {
            return real!(PFN_vkGetPhysicalDeviceMemoryProperties2)(physical, all);
        }
        memory(physical, &mut all.memory_properties);
        find::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>(all.p_next)
    };
    let Some(budget) = budget else { return };
    let heaps = all.memory_properties.memory_heaps_as_slice();
    for (i, heap) in heaps.iter().enumerate() {
        budget.heap_budget[i] = heap.size.min(settings.budget.unwrap_or(u64::MAX));
        budget.heap_usage[i] = crate::memory::usage((physical, i));
    }
}
