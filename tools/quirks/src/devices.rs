//! The newest instance, and the physical device behind each logical one.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Mutex;

use ash::{ext, vk};

use crate::real::real;
use crate::{enumeration, lock, loss, memory, molten, settings, shaders};

static INSTANCE: Mutex<vk::Instance> = Mutex::new(vk::Instance::null());
static PHYSICAL: Mutex<BTreeMap<vk::Device, vk::PhysicalDevice>> = Mutex::new(BTreeMap::new());

pub fn instance() -> vk::Instance {
    *lock(&INSTANCE)
}

pub fn physical(device: vk::Device) -> vk::PhysicalDevice {
    lock(&PHYSICAL)[&device]
}

/// The device's place in the loader's list.
pub fn position(device: vk::Device) -> Option<usize> {
    // SAFETY: an instance outlives its devices.
    let all = enumeration::collect(|count, list| unsafe {
        real!(PFN_vkEnumeratePhysicalDevices)(instance(), count, list)
    });
    all.iter().position(|&listed| listed == physical(device))
}

pub unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    instance: &mut vk::Instance,
) -> vk::Result {
    settings::reread();
    loss::reset();
    memory::reset();
    molten::reset();
    shaders::reset();
    // SAFETY: the arguments are the caller's.
    let result = unsafe { real!(PFN_vkCreateInstance)(info, allocator, instance) };
    if result == vk::Result::SUCCESS {
        *lock(&INSTANCE) = *instance;
    }
    result
}

pub unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    device: &mut vk::Device,
) -> vk::Result {
    let imitated = settings::settings().budget.is_some();
    let names: Vec<_> = (0..info.enabled_extension_count as usize)
        // SAFETY: the list has this many names.
        .map(|i| unsafe { CStr::from_ptr(*info.pp_enabled_extension_names.add(i)) })
        // The driver may not have the extension that is imitated.
        .filter(|&name| !(imitated && name == ext::memory_budget::NAME))
        .map(CStr::as_ptr)
        .collect();
    let info = info.enabled_extension_names(&names);
    // SAFETY: the arguments are the caller's, and `names` is alive.
    let result = unsafe { real!(PFN_vkCreateDevice)(physical, &info, allocator, device) };
    if result == vk::Result::SUCCESS {
        lock(&PHYSICAL).insert(*device, physical);
    }
    result
}
