//! The few calls of the driver's own CUDA library that a context needs.

use std::ffi::{c_int, c_void, CStr};

const COMPUTE_MODE: c_int = 20;
/// In any other mode, a context here would lock other programs out.
const SHARED_MODE: c_int = 0;

/// Makes the primary context of the card with this UUID, which lasts as long as the process.
pub fn retain_context(uuid: &str) -> Option<()> {
    // SAFETY: the library's initialisers have no preconditions.
    let library = unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW) };
    /// Calls the function of this name and these types. `None` unless it exists and succeeds.
    macro_rules! call {
        ($name:literal $(, $argument:expr => $type:ty)*) => {{
            let name: &CStr = $name;
            // SAFETY: the types are those of CUDA's driver interface, and the pointers are valid.
            unsafe {
                let function: Option<unsafe extern "C" fn($($type),*) -> c_int> =
                    std::mem::transmute(libc::dlsym(library, name.as_ptr()));
                function.filter(|function| function($($argument),*) == 0)
            }
        }};
    }
    let (mut count, mut mode, mut context) = (0, 0, std::ptr::null_mut());
    (!library.is_null()).then_some(())?;
    call!(c"cuInit", 0 => u32)?;
    call!(c"cuDeviceGetCount", &mut count => *mut c_int)?;
    let device = (0..count).find_map(|ordinal| {
        let (mut device, mut bytes) = (0, [0_u8; 16]);
        call!(c"cuDeviceGet", &mut device => *mut c_int, ordinal => c_int)?;
        call!(c"cuDeviceGetUuid", &mut bytes => *mut [u8; 16], device => c_int)?;
        (u128::from_str_radix(uuid, 16) == Ok(u128::from_be_bytes(bytes))).then_some(device)
    })?;
    call!(c"cuDeviceGetAttribute", &mut mode => *mut c_int, COMPUTE_MODE => c_int, device => c_int)?;
    (mode == SHARED_MODE).then_some(())?;
    call!(c"cuDevicePrimaryCtxRetain", &mut context => *mut *mut c_void, device => c_int).map(drop)
}
