//! Lists that never end, as under AMD's switchable-graphics layer, and a list that never comes.

use std::ffi::c_char;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use ash::{ext, vk};

use crate::real::real;
use crate::settings::settings;

// These two limits turn a hang into a failed test. A caller that copes comes near neither.
const MOST_INCOMPLETE_LISTS: u32 = 2000;
const BLOCK: Duration = Duration::from_secs(60);

/// The whole of a list that the real loader gives.
pub fn collect<T: Clone + Default>(fill: impl Fn(&mut u32, *mut T) -> vk::Result) -> Vec<T> {
    let mut count = 0;
    let _ = fill(&mut count, std::ptr::null_mut());
    let mut list = vec![T::default(); count as usize];
    let _ = fill(&mut count, list.as_mut_ptr());
    list.truncate(count as usize);
    list
}

/// What to return for a call that gave `result`. A call with no list only asks for the count.
fn outcome<T>(result: vk::Result, list: *mut T) -> vk::Result {
    static INCOMPLETE_LISTS: AtomicU32 = AtomicU32::new(0);
    if !settings().endless || list.is_null() || result != vk::Result::SUCCESS {
        return result;
    }
    let earlier = INCOMPLETE_LISTS.fetch_add(1, Ordering::Relaxed);
    assert!(
        earlier < MOST_INCOMPLETE_LISTS,
        "the caller would enumerate for ever"
    );
    vk::Result::INCOMPLETE
}

pub unsafe extern "system" fn layers(
    count: *mut u32,
    list: *mut vk::LayerProperties,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    let result = unsafe { real!(PFN_vkEnumerateInstanceLayerProperties)(count, list) };
    outcome(result, list)
}

pub unsafe extern "system" fn instance_extensions(
    layer: *const c_char,
    count: *mut u32,
    list: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    let result = unsafe { real!(PFN_vkEnumerateInstanceExtensionProperties)(layer, count, list) };
    outcome(result, list)
}

pub unsafe extern "system" fn devices(
    instance: vk::Instance,
    count: *mut u32,
    list: *mut vk::PhysicalDevice,
) -> vk::Result {
    if let Some(marker) = &settings().block {
        std::fs::write(marker, "").expect("the marker was not written");
        std::thread::sleep(BLOCK);
        let _ = std::fs::remove_file(marker);
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    // SAFETY: the arguments are the caller's.
    let result = unsafe { real!(PFN_vkEnumeratePhysicalDevices)(instance, count, list) };
    outcome(result, list)
}

pub unsafe extern "system" fn groups(
    instance: vk::Instance,
    count: *mut u32,
    list: *mut vk::PhysicalDeviceGroupProperties,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    let result = unsafe { real!(PFN_vkEnumeratePhysicalDeviceGroups)(instance, count, list) };
    outcome(result, list)
}

pub unsafe extern "system" fn matrix_shapes(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    list: *mut vk::CooperativeMatrixPropertiesKHR,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    let result = unsafe {
        real!(PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)(physical, count, list)
    };
    outcome(result, list)
}

pub unsafe extern "system" fn device_extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: &mut u32,
    list: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the handle and the name are the caller's.
    let mut all = collect(|count, list| unsafe {
        real!(PFN_vkEnumerateDeviceExtensionProperties)(physical, layer, count, list)
    });
    if settings().budget.is_some() {
        let name = ext::memory_budget::NAME;
        all.retain(|listed| listed.extension_name_as_c_str() != Ok(name));
        let budget = vk::ExtensionProperties::default().spec_version(1);
        all.extend(budget.extension_name(name));
    }
    if list.is_null() {
        *count = all.len() as u32;
        return vk::Result::SUCCESS;
    }
    *count = (*count).min(all.len() as u32);
    // SAFETY: the caller's list has room for `count` entries.
    unsafe { list.copy_from(all.as_ptr(), *count as usize) };
    match *count as usize == all.len() {
        true => outcome(vk::Result::SUCCESS, list),
        false => vk::Result::INCOMPLETE,
    }
}
