//! Has the C library reuse the memory of large vectors.
//!
//! glibc gives each large block back to the system when it is freed, so every page of the next one
//! faults. But it maps no new block while its heap has a free stretch that is large enough, and it
//! shrinks the heap only at the end. So this makes such a stretch, and holds a block behind it. The
//! stretch takes memory only as far as it has been used, in huge pages where the system has those on
//! request. No setting of the C library changes.

use std::hint::black_box;
use std::sync::Mutex;

use super::address_space;
use super::host_memory::{host_memory_available, prefer_huge_pages};
use crate::threads::lock;

const IS_GLIBC: bool = cfg!(all(target_os = "linux", target_env = "gnu"));
/// Once it has unmapped a block of up to 32 MiB, glibc takes smaller ones from its heap.
const BLOCK_BYTES: usize = 31 << 20;
const MOST_BYTES: usize = 4 << 30;
/// The stretch is at most this part of the free memory.
const PARTS: usize = 16;
/// These first blocks keep small pages, since a script with little data gains nothing by huge ones.
const SMALL_BLOCKS: usize = 6;

static BEHIND: Mutex<Option<Vec<u8>>> = Mutex::new(None);

fn block(bytes: usize) -> Option<Vec<u8>> {
    let mut block = Vec::new();
    block.try_reserve_exact(bytes).ok()?;
    Some(black_box(block))
}

/// Starts or stops the reuse. Each thread has a heap, and this is for that of the process's first.
pub fn reuse_freed_memory(is_wanted: bool) {
    let mut behind = lock(&BEHIND);
    if !is_wanted {
        behind.take().into_iter().for_each(|block| {
            drop(block);
            release_freed_memory();
        });
    } else if behind.is_none() && IS_GLIBC && address_space::left().is_none() {
        let bytes = (host_memory_available().unwrap_or(0) / PARTS).min(MOST_BYTES);
        drop(block(BLOCK_BYTES + (1 << 16)));
        let blocks = (0..bytes / BLOCK_BYTES).map_while(|_| block(BLOCK_BYTES));
        let mut blocks = in_small_pages(|| Vec::from_iter(blocks));
        *behind = blocks.pop();
        // Freeing a block writes to its ends, which the advice leaves out.
        for block in blocks.iter_mut().skip(SMALL_BLOCKS) {
            prefer_huge_pages(block.as_mut_ptr(), block.capacity());
        }
    }
}

/// glibc writes to the start of each block, and the kernel might clear a huge page for that.
#[cfg(target_os = "linux")]
fn in_small_pages<T>(work: impl FnOnce() -> T) -> T {
    let zero: libc::c_ulong = 0;
    // SAFETY: these requests take only numbers, and change no more than the size of new pages.
    let ask =
        |request, value: libc::c_ulong| unsafe { libc::prctl(request, value, zero, zero, zero) };
    let was_on = ask(libc::PR_GET_THP_DISABLE, 0) == 0 && ask(libc::PR_SET_THP_DISABLE, 1) == 0;
    let value = work();
    if was_on {
        ask(libc::PR_SET_THP_DISABLE, 0);
    }
    value
}

#[cfg(not(target_os = "linux"))]
fn in_small_pages<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Gives the system the pages of all that has been freed.
pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: any thread may call this at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}
