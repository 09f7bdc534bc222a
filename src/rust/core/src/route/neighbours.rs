//! What a search for neighbours costs the host and a device.

use std::sync::LazyLock;

use super::Work;
use crate::stats::neighbours::{shortlist_length, Measure, LANES, NEIGHBOUR_TERMS};

/// The nanoseconds of one term on one of the host's threads, with vector instructions.
const TERM_STEPS: f64 = 0.12;
/// Testing a pair's distance takes the host as long as this many terms, and a device that many.
const HOST_TEST_TERMS: f64 = 4.0;
const DEVICE_TEST_TERMS: f64 = 20.0;
/// A device's shallow tiles take this many times as long over a term as a large product does.
const DEVICE_SLOWNESS: f64 = 1.5;
/// A device merges about one list's worth of candidates at each stage, with this many operations
/// for each.
const CANDIDATE_FLOPS: f64 = 2000.0;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, |n| n.get().min(16)));

impl Work {
    /// The work of finding `count` neighbours for `queries` among `points`, in single precision, if
    /// the host may use up to so many `threads`. It assumes that the shortlists settle the queries.
    pub fn neighbours(
        [queries, points, columns]: [usize; 3],
        count: usize,
        measure: Measure,
        threads: Option<usize>,
    ) -> Self {
        let groups = queries.div_ceil(LANES);
        let threads = threads.unwrap_or(usize::MAX).min(*THREADS).min(groups);
        let length = shortlist_length(count, columns).min(points);
        let [m, n, d, k, length] = [queries, points, columns, count, length].map(|n| n as f64);
        let host_terms = n * (d + HOST_TEST_TERMS) + k * NEIGHBOUR_TERMS as f64;
        let term_flops = match measure {
            Measure::Manhattan => 4.0,
            _ => 2.0,
        };
        let stages = (n / length).log2() + 1.0;
        let search = DEVICE_SLOWNESS * n * (term_flops * d + 2.0 * DEVICE_TEST_TERMS);
        let flops = m * (search + CANDIDATE_FLOPS * length * stages);
        Self {
            flops,
            native_flops: flops,
            bytes_held: 4.0 * n * (d + 9.0),
            // The host packs the rows, and reads those of each shortlist again to rank them.
            bytes_read: 16.0 * (m + n) * d + 2.0 * m * length * (d + 50.0),
            bytes_written: 16.0 * m * k,
            launches: 20.0 + 4.0 * stages,
            scalar_steps: TERM_STEPS * (groups * LANES) as f64 * host_terms / threads.max(1) as f64,
            ..Self::default()
        }
    }
}
