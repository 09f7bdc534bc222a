//! Finds the routine that a call would have reached without this library.

use std::ffi::{c_int, c_void, CStr, CString};
use std::io::Write;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The address of the routine `name`, which is kept in `known`. With none the process ends, as the
/// system's loader would have ended it.
pub fn find(name: &CStr, known: &AtomicPtr<c_void>) -> *mut c_void {
    let mut address = known.load(Ordering::Acquire);
    if address.is_null() {
        address = search(name).unwrap_or_else(|| {
            let _ = writeln!(std::io::stderr(), "ggmlvk: no loaded library has {name:?}.");
            std::process::abort()
        });
        known.store(address, Ordering::Release);
    }
    address
}

/// R loads LAPACK late and privately, where `RTLD_NEXT` does not look.
fn search(name: &CStr) -> Option<*mut c_void> {
    let lookup = |library| {
        // SAFETY: `library` is an open handle or `RTLD_NEXT`.
        let address = unsafe { libc::dlsym(library, name.as_ptr()) };
        (!address.is_null() && library_of(address) != library_of(search as *const c_void))
            .then_some(address)
    };
    let in_library = |path: &CString| {
        // SAFETY: this loads nothing. The library that has the routine stays open for good.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let found = (!library.is_null()).then(|| lookup(library))?;
            if found.is_none() {
                libc::dlclose(library);
            }
            found
        }
    };
    lookup(libc::RTLD_NEXT).or_else(|| loaded_libraries().iter().find_map(in_library))
}

/// Where the library that holds `address` begins.
fn library_of(address: *const c_void) -> *mut c_void {
    // SAFETY: the record is plain data, and stays zero if the address is in no library.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address, &mut found);
        found.dli_fbase
    }
}

fn loaded_libraries() -> Vec<CString> {
    unsafe extern "C" fn note(
        info: *mut libc::dl_phdr_info,
        _: usize,
        paths: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, and `paths` is the vector below.
        unsafe {
            if !(*info).dlpi_name.is_null() {
                (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*info).dlpi_name).into());
            }
        }
        0
    }
    let mut paths = Vec::new();
    // SAFETY: the vector outlives the walk.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut paths).cast()) };
    paths
}
