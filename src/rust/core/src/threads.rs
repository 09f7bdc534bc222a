//! Threads that R's signal handlers never run on.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use crate::{Error, Result};

// glslang and drivers' compilers recurse deeply on long expressions.
const STACK_BYTES: usize = 16 << 20;

/// Locks `mutex`. A panic is reported as an error where it is caught, so poison adds nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Polls `done` for a moment, ahead of a wait that would put the thread to sleep. Waking it again
/// takes as long as a small product does.
pub fn spin(mut done: impl FnMut() -> bool) {
    const SPIN: Duration = Duration::from_millis(2);
    let started = Instant::now();
    while !done() && started.elapsed() < SPIN {
        std::thread::yield_now();
    }
}

/// Starts a thread with asynchronous signals blocked. Threads that it starts inherit the mask.
pub fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    spawn_deep(name, 0, work)
}

/// As [`spawn`], with a stack that is larger by `more` bytes.
fn spawn_deep<T: Send + 'static>(
    name: &str,
    more: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    let builder = Builder::new()
        .name(name.into())
        .stack_size(STACK_BYTES + more);
    without_signals(|| builder.spawn(work))
        .map_err(|error| Error::Memory(format!("Could not start a thread: {error}").into()))
}

/// Runs `work` on a thread from [`spawn`] and waits for it.
pub fn run<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    run_deep(0, work)
}

/// As [`run`], with a stack that is larger by `more` bytes.
pub fn run_deep<T: Send + 'static>(
    more: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    spawn_deep("ggmlvk-control", more, || crate::error::catching(work))?
        .join()
        .unwrap_or_else(|_| Err(Error::internal("a thread panicked")))
}

/// Runs `work` with asynchronous signals blocked, so that any thread a driver starts meanwhile
/// inherits the mask. R's handlers hang when they run on such a thread.
#[cfg(unix)]
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};

    struct Restore(libc::sigset_t);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: the set was filled in by `pthread_sigmask` on this thread.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
        }
    }

    // SAFETY: a signal set is plain data, and both sets outlive the calls that fill them in.
    let _restore = unsafe {
        let (mut blocked, mut previous) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut blocked);
        for synchronous in [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP] {
            libc::sigdelset(&mut blocked, synchronous);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut previous);
        Restore(previous)
    };
    work()
}

#[cfg(not(unix))]
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    work()
}
