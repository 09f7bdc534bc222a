//! The real loader's functions.

use std::ffi::{c_void, CString};
use std::sync::LazyLock;

use ash::vk;

/// The real function that has this type of ash's, such as `PFN_vkQueueSubmit`.
macro_rules! real {
    ($type:ident) => {
        std::mem::transmute::<*mut std::ffi::c_void, ash::vk::$type>(crate::real::address(
            stringify!($type).trim_start_matches("PFN_"),
        ))
    };
}
pub(crate) use real;

fn c_text(text: &str) -> CString {
    CString::new(text).expect("a name holds a zero")
}

/// The loader's exports serve every instance and device, since they dispatch on their handles.
pub fn address(name: &str) -> *mut c_void {
    static LOADER: LazyLock<usize> = LazyLock::new(|| {
        let path = c_text(env!("REAL_LOADER"));
        // SAFETY: the loader's initialisers have no preconditions.
        let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        assert!(!library.is_null(), "{path:?} did not open");
        library as usize
    });
    let name = c_text(name);
    // SAFETY: the library is never closed.
    let exported = unsafe { libc::dlsym(*LOADER as *mut c_void, name.as_ptr()) };
    if !exported.is_null() {
        return exported;
    }
    let instance: vk::Instance = crate::devices::instance();
    // SAFETY: an extension's function is called only while its instance is alive.
    let found = unsafe { real!(PFN_vkGetInstanceProcAddr)(instance, name.as_ptr()) };
    found.unwrap_or_else(|| panic!("the loader has no {name:?}")) as *mut c_void
}
