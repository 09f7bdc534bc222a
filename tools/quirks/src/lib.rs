//! A stand-in for the Vulkan loader. It forwards to the real one, and on the way imitates the
//! faults and limits of drivers that the tests cannot have. `settings.rs` lists them.
//!
//! Load it, as with R's `dyn.load()`, before anything opens the real loader.
//!
//! Each hook has the contract of the Vulkan function that it replaces, and its caller must keep
//! that contract. The `SAFETY` comments rest on this.

mod devices;
mod enumeration;
mod forks;
mod loss;
mod memory;
mod molten;
mod properties;
mod real;
mod settings;
mod shaders;

use std::ffi::{c_char, CStr};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ash::vk;

use real::real;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The function that replaces the one of this name.
fn hook(name: &CStr) -> vk::PFN_vkVoidFunction {
    let hook = match name.to_str().ok()?.strip_prefix("vk")? {
        "GetInstanceProcAddr" => vkGetInstanceProcAddr as *const (),
        "GetDeviceProcAddr" => device_function as _,
        "CreateInstance" => devices::create_instance as _,
        "CreateDevice" => devices::create_device as _,
        "EnumerateInstanceLayerProperties" => enumeration::layers as _,
        "EnumerateInstanceExtensionProperties" => enumeration::instance_extensions as _,
        "EnumeratePhysicalDevices" => enumeration::devices as _,
        "EnumeratePhysicalDeviceGroups" => enumeration::groups as _,
        "EnumerateDeviceExtensionProperties" => enumeration::device_extensions as _,
        "GetPhysicalDeviceCooperativeMatrixPropertiesKHR" => enumeration::matrix_shapes as _,
        "GetPhysicalDeviceProperties" => properties::device as _,
        "GetPhysicalDeviceProperties2" => properties::device2 as _,
        "GetPhysicalDeviceMemoryProperties" => properties::memory as _,
        "GetPhysicalDeviceMemoryProperties2" => properties::memory2 as _,
        "CreateBuffer" => memory::create_buffer as _,
        "DestroyBuffer" => molten::destroy_buffer as _,
        "DeviceWaitIdle" => molten::wait_idle as _,
        "GetQueryPoolResults" => molten::query_results as _,
        "GetBufferMemoryRequirements" => memory::requirements as _,
        "AllocateMemory" => memory::allocate as _,
        "FreeMemory" => memory::free as _,
        "QueueSubmit" => loss::submit as _,
        "WaitSemaphores" => loss::wait as _,
        "GetSemaphoreCounterValue" => loss::counter as _,
        "CreateShaderModule" => shaders::create_module as _,
        _ => return None,
    };
    // SAFETY: Vulkan's callers cast the pointer back to the function's own type.
    unsafe { std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(hook) }
}

/// # Safety
/// As for the loader's function of this name.
#[no_mangle]
pub unsafe extern "system" fn vkGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the arguments are the caller's.
    unsafe {
        let found = real!(PFN_vkGetInstanceProcAddr)(instance, name)?;
        hook(CStr::from_ptr(name)).or(Some(found))
    }
}

unsafe extern "system" fn device_function(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the arguments are the caller's.
    unsafe {
        let found = real!(PFN_vkGetDeviceProcAddr)(device, name)?;
        hook(CStr::from_ptr(name)).or(Some(found))
    }
}

/// For R's `.C()`: the most bytes that one heap has held, the submissions, the rewritten
/// instructions, and the buffers freed with work in flight, each since the instance was made.
#[no_mangle]
pub extern "C" fn quirks_counts(counts: &mut [f64; 4]) {
    let all = [
        memory::peak(),
        loss::submissions(),
        shaders::rewritten(),
        molten::early_frees(),
    ];
    *counts = all.map(|n| n as f64);
}
