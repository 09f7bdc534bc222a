//! A copy of a resident matrix in memory that this process shares with its forked children. The
//! devices may still be filling it in when a child starts.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ggmlvk_core::api::{self, HostMatrix, HostResult, Lease, MatrixMut, MatrixRef, Run};
use ggmlvk_core::api::{Resident, Watch};

use crate::context::context;
use crate::options;
use crate::reply::{Error, Result};

const PENDING: u64 = 0;
const COPIED: u64 = 1;
const FAILED: u64 = 2;

/// The cells, and then a word for how far the copy has come.
pub struct SharedCopy {
    start: *mut f64,
    shape: [usize; 2],
    lease: Lease,
    parent: libc::pid_t,
}

// SAFETY: the cells are written only before the word says so, and read only after.
unsafe impl Send for SharedCopy {}
// SAFETY: as above.
unsafe impl Sync for SharedCopy {}

fn bytes([rows, cols]: [usize; 2]) -> usize {
    (rows * cols + 1) * size_of::<f64>()
}

impl SharedCopy {
    /// Queues the download and waits for nothing. Somebody must [`follow`](Self::follow) it.
    pub fn begin(matrix: Resident) -> Result<(Self, Watch)> {
        let shape = matrix.shape();
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_SHARED | libc::MAP_ANON;
        // SAFETY: a new mapping overlaps nothing.
        let start = unsafe { libc::mmap(null_mut(), bytes(shape), access, kind, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(Error::Memory("The host has no room for a copy.".into()));
        }
        let copy = Self {
            start: start.cast(),
            shape,
            lease: Lease::default(),
            parent: std::process::id() as libc::pid_t,
        };
        // SAFETY: the mapping has room for the cells, and outlasts the lease.
        let cells = unsafe { HostResult::borrowed(copy.start, shape, shape[0], &copy.lease) };
        let (from, to) = (MatrixRef::Resident(matrix), MatrixMut::Host(cells));
        let options = options::current("as.matrix".into())?;
        let mut call = api::copy(context(), from, 0..shape[0], to, &options);
        call.advance(Duration::ZERO)?
            .ok_or_else(|| Error::internal("a download had to wait"))?;
        let watch = call.watch();
        call.detach();
        Ok((copy, watch))
    }

    fn length(&self) -> usize {
        self.shape[0] * self.shape[1]
    }

    fn progress(&self) -> &AtomicU64 {
        // SAFETY: the word is aligned, lies in the mapping and starts as zero.
        unsafe { AtomicU64::from_ptr(self.start.add(self.length()).cast()) }
    }

    /// What it takes of the host's memory, until the download has ended.
    pub fn pending_bytes(&self) -> usize {
        match self.progress().load(Ordering::Acquire) {
            PENDING => bytes(self.shape),
            _ => 0,
        }
    }

    /// In the parent: waits for the download, and tells the children how it went.
    pub fn follow(&self, watch: &Watch) {
        let outcome = loop {
            match watch.is_finished(Duration::from_secs(1)) {
                Ok(false) => {}
                Ok(true) => break COPIED,
                Err(_) => break FAILED,
            }
        };
        self.progress().store(outcome, Ordering::Release);
    }

    /// In a child: waits for the cells. There are none if the download or the parent has died.
    pub fn cells(&self) -> Option<HostMatrix> {
        let progress = || self.progress().load(Ordering::Acquire);
        // SAFETY: it has no preconditions.
        while progress() == PENDING && unsafe { libc::getppid() } == self.parent {
            std::thread::sleep(Duration::from_millis(1));
        }
        // SAFETY: the cells are complete, and a child never unmaps them. It takes a new lease, since
        // one of the parent's threads may have held the other at the fork.
        (progress() == COPIED).then(|| unsafe {
            let cells = Run::Real(std::slice::from_raw_parts(self.start, self.length()));
            HostMatrix::borrowed(cells, self.shape, self.shape[0], &Lease::default())
        })
    }
}

impl Drop for SharedCopy {
    fn drop(&mut self) {
        if !api::forked() {
            self.lease.revoke();
            // SAFETY: no thread of this process uses the mapping now, and children have their own.
            unsafe { libc::munmap(self.start.cast(), bytes(self.shape)) };
        }
    }
}
