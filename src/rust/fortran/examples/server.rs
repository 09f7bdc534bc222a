//! Sends every call that the preloaded library offers to device 0, in a program that has no R.
//!
//! Preload it after that library. As the program ends, it adds a line for each routine to the file
//! that `GGMLVK_TEST_COUNTS` names: the symbol, the calls that the device took, and those it failed.

#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void, CStr};
use std::io::Write;
use std::sync::{LazyLock, Mutex, Once, PoisonError};

use ggmlvk_core::api::{self, host, Context, Options};
use ggmlvk_fortran::{register, Offer};

#[link(name = "lapack")]
#[link(name = "blas")]
extern "C" {}

static CONTEXT: LazyLock<Context> = LazyLock::new(Context::default);
static COUNTS: Mutex<BTreeMap<String, [usize; 2]>> = Mutex::new(BTreeMap::new());

#[used]
#[link_section = ".init_array"]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    register(Some(serve));
}

unsafe extern "C" fn serve(
    symbol: *const c_char,
    arguments: *const *mut c_void,
    count: usize,
) -> bool {
    static FIRST_CALL: Once = Once::new();
    // SAFETY: the preloaded library passes a string, and the arguments that it was given.
    let (symbol, offer) = unsafe {
        let symbol = CStr::from_ptr(symbol);
        (
            symbol,
            Offer::read(symbol, std::slice::from_raw_parts(arguments, count)),
        )
    };
    let Some(offer) = offer.filter(|_| !api::is_in_call()) else {
        return false;
    };
    let options = Options {
        devices: vec![0],
        ..Options::default()
    };
    let outcome = offer.accept(&CONTEXT, &options);
    let is_served = matches!(outcome, Ok(Some(_)));
    // Handlers run last to first, so this one runs before those that the driver has registered.
    // SAFETY: the handler lives as long as the process.
    FIRST_CALL.call_once(|| unsafe {
        libc::atexit(on_exit);
    });
    let mut counts = COUNTS.lock().unwrap_or_else(PoisonError::into_inner);
    let [served, failed] = counts.entry(symbol.to_string_lossy().into()).or_default();
    *served += usize::from(is_served);
    *failed += usize::from(outcome.is_err());
    is_served
}

extern "C" fn on_exit() {
    register(None);
    let _ = CONTEXT.shutdown(true);
    let open = |path| {
        std::fs::File::options()
            .append(true)
            .create(true)
            .open(path)
            .ok()
    };
    if let Some(mut file) = host::text("GGMLVK_TEST_COUNTS").and_then(open) {
        for (symbol, [served, failed]) in &*COUNTS.lock().unwrap_or_else(PoisonError::into_inner) {
            let _ = file.write_all(format!("{symbol} {served} {failed}\n").as_bytes());
        }
    }
}
