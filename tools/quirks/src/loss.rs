//! A device that is lost as quietly as the specification allows: work is dropped, waits succeed,
//! and the only sign is that counters read 2^64 - 1.

use std::sync::Mutex;

use ash::vk;

use crate::real::real;
use crate::settings::settings;
use crate::{lock, molten};

static SUBMISSIONS: Mutex<u64> = Mutex::new(0);

pub fn reset() {
    *lock(&SUBMISSIONS) = 0;
}

pub fn submissions() -> u64 {
    *lock(&SUBMISSIONS)
}

fn is_lost() -> bool {
    settings().lose_at.is_some_and(|at| submissions() >= at)
}

pub unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    let forward = || unsafe { real!(PFN_vkQueueSubmit)(queue, count, infos, fence) };
    // SAFETY: the caller gives this many valid submissions.
    (0..count as usize).for_each(|i| unsafe { molten::note_submission(&*infos.add(i)) });
    let mut submissions = lock(&SUBMISSIONS);
    *submissions += 1;
    let Some(at) = settings().lose_at else {
        drop(submissions);
        return forward();
    };
    if *submissions >= at {
        return vk::Result::SUCCESS;
    }
    let result = forward();
    // Nothing may still be running at the loss, since its caller is then free to destroy it.
    // SAFETY: the caller keeps other threads off the queue.
    let _ = unsafe { real!(PFN_vkQueueWaitIdle)(queue) };
    result
}

pub unsafe extern "system" fn wait(
    device: vk::Device,
    info: *const vk::SemaphoreWaitInfo,
    timeout: u64,
) -> vk::Result {
    if is_lost() {
        return vk::Result::SUCCESS;
    }
    // SAFETY: the arguments are the caller's.
    unsafe { real!(PFN_vkWaitSemaphores)(device, info, timeout) }
}

pub unsafe extern "system" fn counter(
    device: vk::Device,
    semaphore: vk::Semaphore,
    value: *mut u64,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    unsafe {
        if is_lost() {
            value.write(u64::MAX);
            return vk::Result::SUCCESS;
        }
        let result = real!(PFN_vkGetSemaphoreCounterValue)(device, semaphore, value);
        if result == vk::Result::SUCCESS {
            molten::note_reached(semaphore, *value);
        }
        result
    }
}
