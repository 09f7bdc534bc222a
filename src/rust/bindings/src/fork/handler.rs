//! The C library's hook before a fork, for which R has none of its own.
//!
//! It must not allocate in R, whose own code holds unprotected objects there. It must not wait for
//! a kernel either: glibc 2.28 to 2.35 holds a lock meanwhile, which a driver needs to load or unload
//! its compiler. So it only queues the downloads, and the child waits for those that it reads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use ggmlvk_core::api::{self, catching, forked, host};

use crate::fetched::{shared::SharedCopy, Fetched};
use crate::reply::RState;
use crate::{handle, registry};

static R_THREAD: OnceLock<usize> = OnceLock::new();
/// The id of the last handle whose matrix is fetched.
static LAST: AtomicUsize = AtomicUsize::new(0);
/// The threads that follow the downloads.
static FOLLOWERS: RState<Vec<JoinHandle<()>>> = RState::new(Vec::new());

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

/// Waits until the children have their matrices.
pub fn finish() {
    let followers = FOLLOWERS.with(std::mem::take);
    followers.into_iter().for_each(|thread| drop(thread.join()));
}

/// Some of the matrices are garbage, which must not take all the memory. macOS grants any
/// allocation and has no fixed amount that is free, so there half of all its memory counts as free.
fn room() -> usize {
    let installed = || {
        // SAFETY: it has no preconditions.
        let ask = |name| usize::try_from(unsafe { libc::sysconf(name) }).ok();
        ask(libc::_SC_PHYS_PAGES)?.checked_mul(ask(libc::_SC_PAGESIZE)?)
    };
    let free = match cfg!(target_os = "linux") {
        true => host::host_memory_available(),
        false => installed().map(|bytes| bytes / 2),
    };
    free.map_or(usize::MAX, |bytes| bytes / 2)
}

/// A matrix that cannot be fetched gives the child an error if it is used there.
extern "C" fn before_fork() {
    if R_THREAD.get() != Some(&this_thread()) || api::is_in_call() {
        return;
    }
    if forked() {
        // A grandchild could not tell whether the downloads' process is still alive.
        registry::newest_first(|entry| drop(entry.fetched.as_ref().and_then(Fetched::cells)));
        return;
    }
    let mut room = room();
    // The pages of a download that is under way do not yet count as taken.
    registry::newest_first(|entry| {
        if entry.handle.host_copy().is_some() {
            entry.fetched = None;
        } else if let Some(fetched) = &entry.fetched {
            room = room.saturating_sub(fetched.0.pending_bytes());
        }
    });
    let mut begun = Vec::new();
    registry::newest_first(|entry| {
        let bytes = entry.handle.state().length() * size_of::<f64>();
        let is_wanted = entry.handle.host_copy().is_none()
            && entry.fetched.is_none()
            && entry.handle.id() <= LAST.load(Relaxed);
        if is_wanted && bytes <= room {
            room -= bytes;
            if let Ok((copy, watch)) = catching(|| SharedCopy::begin(entry.matrix.compute()?)) {
                let copy = Arc::new(copy);
                begun.push((copy.clone(), watch));
                entry.fetched = Some(Fetched(copy));
            }
        }
    });
    if begun.is_empty() {
        return;
    }
    let follow = move || begun.iter().for_each(|(copy, watch)| copy.follow(watch));
    match host::spawn("ggmlvk-fork", follow) {
        Ok(thread) => FOLLOWERS.with(|threads| {
            threads.retain(|thread| !thread.is_finished());
            threads.push(thread);
        }),
        // A child must not wait for what nobody follows.
        Err(_) => registry::newest_first(|entry| {
            entry
                .fetched
                .take_if(|fetched| fetched.0.pending_bytes() > 0);
        }),
    }
}
