//! glibc 2.28 to 2.35 holds a lock while fork handlers run, which a driver needs to load its
//! compiler. Here no shader is made from the start of a fork's handlers to their end.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// This turns a deadlock into a failed test.
const PATIENCE: Duration = Duration::from_secs(60);

static IS_LOCKED: AtomicBool = AtomicBool::new(false);

/// For R's `.C()`. The newest handler runs first, so call it once the package has installed its own.
#[no_mangle]
pub extern "C" fn quirks_lock_during_forks() {
    extern "C" fn lock() {
        IS_LOCKED.store(true, SeqCst);
    }
    extern "C" fn unlock() {
        IS_LOCKED.store(false, SeqCst);
    }
    // SAFETY: this library is never unloaded.
    unsafe { libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock)) };
}

pub fn wait_for_lock() {
    let began = Instant::now();
    while IS_LOCKED.load(SeqCst) {
        assert!(began.elapsed() < PATIENCE, "a fork waits for a shader");
        std::thread::sleep(Duration::from_millis(1));
    }
}
