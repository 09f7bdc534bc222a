//! Spares the server most calls of a long run of small ones.
//!
//! A sparse factorisation makes millions of calls that take no longer than the server takes to read
//! R's options. It still gets some, since the options may come to ask for a device.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The multiplications of a call that is not empty, and that no device would finish before the host.
const SMALL: Range<f64> = 1.0..2.5e5;
/// Once the server has declined this many small calls in a row, it is offered one in `PERIOD`.
const LONG_RUN: u32 = 1000;
const PERIOD: u32 = 100;

/// The small calls since the server last took any. Only the served thread counts them.
static DECLINED: AtomicU32 = AtomicU32::new(0);

/// Counts a call with about this many `multiplications`, and says whether the server is spared it.
pub fn skips(multiplications: f64) -> bool {
    SMALL.contains(&multiplications) && {
        let count = DECLINED.load(Relaxed);
        DECLINED.store(count.wrapping_add(1), Relaxed);
        count >= LONG_RUN && count % PERIOD != 0
    }
}

/// Offers every call again.
pub fn end() {
    DECLINED.store(0, Relaxed);
}
