//! Fetches resident matrices as R forks, since the child can use no device.
//!
//! R has no hook before a fork, so this is the C library's. It must not allocate in R, whose own
//! code holds unprotected objects there. So the cells wait in the registry until the child asks.

use extendr_api::prelude::*;

#[cfg(unix)]
mod unix {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::sync::OnceLock;

    use ggmlvk_core::api::{
        self, catching, forked, host, HostMatrix, HostResult, MatrixMut, MatrixRef, Resident,
        Result,
    };

    use crate::context::context;
    use crate::{handle, options, registry};

    static R_THREAD: OnceLock<usize> = OnceLock::new();
    /// The id of the last handle whose matrix is fetched.
    static LAST: AtomicUsize = AtomicUsize::new(0);

    fn this_thread() -> usize {
        // SAFETY: it has no preconditions.
        unsafe { libc::pthread_self() as usize }
    }

    pub fn switch(on: bool) {
        if !on {
            LAST.fetch_min(handle::last_id(), Relaxed);
            return;
        }
        LAST.store(usize::MAX, Relaxed);
        R_THREAD.get_or_init(|| {
            // SAFETY: the library that holds the handler is never unloaded.
            unsafe { libc::pthread_atfork(Some(before_fork), None, None) };
            this_thread()
        });
    }

    fn fetch(matrix: &Resident) -> Result<HostMatrix> {
        let [rows, cols] = matrix.shape();
        let (from, cells) = (
            MatrixRef::Resident(matrix.clone()),
            HostResult::owned(rows, cols)?,
        );
        let (to, options) = (
            MatrixMut::Host(cells.clone()),
            options::current("as.matrix".into())?,
        );
        api::copy(context(), from, 0..rows, to, &options).wait()?;
        Ok(HostMatrix::owned(cells.into_vec()?, rows, cols))
    }

    /// A matrix that cannot be fetched gives the child an error if it is used there.
    extern "C" fn before_fork() {
        if R_THREAD.get() != Some(&this_thread()) || forked() || api::is_in_call() {
            return;
        }
        // Some of the matrices are garbage, which must not take all the memory.
        let mut room = host::host_memory_available().map_or(usize::MAX, |bytes| bytes / 2);
        registry::newest_first(|entry| {
            let bytes = entry.handle.state().length() * size_of::<f64>();
            if entry.handle.host_copy().is_some() {
                entry.fetched = None;
            } else if entry.fetched.is_none()
                && bytes <= room
                && entry.handle.id() <= LAST.load(Relaxed)
            {
                room -= bytes;
                entry.fetched = catching(|| fetch(&entry.matrix.compute()?)).ok();
            }
        });
    }
}

/// Turning this off leaves it on for the matrices so far. Turn it on after Vulkan has started, so
/// that the handler runs before any that a driver has installed.
#[extendr]
fn fetch_before_forks(on: bool) {
    #[cfg(unix)]
    unix::switch(on);
    #[cfg(not(unix))]
    let _ = on;
}

extendr_module! {
    mod fork;
    fn fetch_before_forks;
}
