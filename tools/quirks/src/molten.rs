//! MoltenVK names every addressable buffer in each dispatch and retains none, and may give both of a
//! submission's timestamps one value.
//!
//! Work counts as in flight until its caller has seen it end, so the count of early frees does not
//! depend on who wins a race. It suits one open device.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Mutex;

use ash::vk;

use crate::lock;
use crate::properties::find;
use crate::real::real;
use crate::settings::settings;

/// The value that each semaphore has yet to be seen to reach.
static IN_FLIGHT: Mutex<BTreeMap<vk::Semaphore, u64>> = Mutex::new(BTreeMap::new());
static EARLY_FREES: AtomicU64 = AtomicU64::new(0);

pub fn reset() {
    lock(&IN_FLIGHT).clear();
    EARLY_FREES.store(0, Relaxed);
}

pub fn early_frees() -> u64 {
    EARLY_FREES.load(Relaxed)
}

/// # Safety
/// `info` must be valid.
pub unsafe fn note_submission(info: &vk::SubmitInfo) {
    // SAFETY: the chain is only read, and both lists have this many entries.
    unsafe {
        let Some(values) = find::<vk::TimelineSemaphoreSubmitInfo>(info.p_next.cast_mut()) else {
            return;
        };
        for i in 0..info.signal_semaphore_count as usize {
            let value = *values.p_signal_semaphore_values.add(i);
            lock(&IN_FLIGHT).insert(*info.p_signal_semaphores.add(i), value);
        }
    }
}

pub fn note_reached(semaphore: vk::Semaphore, value: u64) {
    lock(&IN_FLIGHT).retain(|&other, &mut awaited| other != semaphore || awaited > value);
}

pub unsafe extern "system" fn wait_idle(device: vk::Device) -> vk::Result {
    // SAFETY: the argument is the caller's.
    let result = unsafe { real!(PFN_vkDeviceWaitIdle)(device) };
    lock(&IN_FLIGHT).clear();
    result
}

pub unsafe extern "system" fn destroy_buffer(
    device: vk::Device,
    buffer: vk::Buffer,
    allocator: *const vk::AllocationCallbacks,
) {
    EARLY_FREES.fetch_add(u64::from(!lock(&IN_FLIGHT).is_empty()), Relaxed);
    // SAFETY: the arguments are the caller's.
    unsafe { real!(PFN_vkDestroyBuffer)(device, buffer, allocator) }
}

pub unsafe extern "system" fn query_results(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    bytes: usize,
    data: *mut c_void,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    // SAFETY: the arguments are the caller's, so `data` has `bytes`.
    unsafe {
        let forward = real!(PFN_vkGetQueryPoolResults);
        let result = forward(device, pool, first, count, bytes, data, stride, flags);
        if settings().moltenvk {
            data.cast::<u8>().write_bytes(1, bytes);
        }
        result
    }
}
