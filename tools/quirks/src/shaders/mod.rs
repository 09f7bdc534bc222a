//! Shader modules on their way to the driver: saved, or made wrong.

mod faults;
mod spirv;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;

use crate::devices;
use crate::real::real;
use crate::settings::settings;
pub use faults::Fault;

static REWRITTEN: AtomicU64 = AtomicU64::new(0);

pub fn reset() {
    REWRITTEN.store(0, Relaxed);
}

pub fn rewritten() -> u64 {
    REWRITTEN.load(Relaxed)
}

/// The file is named for its contents, so a shader that is made twice is saved once.
fn save(words: &[u32], folder: &Path) {
    let mut hasher = DefaultHasher::new();
    words.hash(&mut hasher);
    let path = folder.join(format!("{:016x}.spv", hasher.finish()));
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    if !path.exists() {
        std::fs::write(path, bytes).expect("the shader was not saved");
    }
}

pub unsafe extern "system" fn create_module(
    device: vk::Device,
    info: &vk::ShaderModuleCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    module: *mut vk::ShaderModule,
) -> vk::Result {
    crate::forks::wait_for_lock();
    let settings = settings();
    // SAFETY: the caller gives this many bytes of code.
    let words = unsafe { std::slice::from_raw_parts(info.p_code, info.code_size / 4) };
    if let Some(folder) = &settings.shaders {
        save(words, folder);
    }
    let chosen = settings.miscompile_device;
    let here = chosen.is_none() || chosen == devices::position(device);
    let wrong = settings.miscompile.filter(|_| here).map(|fault| {
        let (words, count) = fault.apply(words);
        REWRITTEN.fetch_add(count, Relaxed);
        words
    });
    let info = info.code(wrong.as_deref().unwrap_or(words));
    // SAFETY: the arguments are the caller's, and the code is alive.
    unsafe { real!(PFN_vkCreateShaderModule)(device, &info, allocator, module) }
}
