//! The cost model.

use crate::env;
use crate::kernels::distance::Metric;
use crate::kernels::fits::{Law, Model};
use crate::kernels::gemm::emulation_efficiency;
use crate::kernels::householder::SHORT_ROWS;

/// The size of a cell on the host, whatever the precision on the device.
const CELL_BYTES: f64 = 8.0;
/// The caller's own work around a call to a device, and the waits for threads that compete with
/// those of its BLAS.
pub const DEVICE_LATENCY: f64 = 4.5e-4;
/// What one more launch adds when it has to wait for the one before.
const LAUNCH_SECONDS: f64 = 1e-5;
/// A step of a loop in C that runs on one core, with no vector instructions.
const SCALAR_STEP_SECONDS: f64 = 1e-9;
/// What the host spends on each cell of a result that a device would keep: writing it to fresh
/// memory, and one pass of arithmetic over it.
const FOLLOWING_STEPS: f64 = 5.0;
/// A device's copies and arithmetic count this many times, since their rates are uncertain and the
/// host is what the caller would otherwise have used.
const MARGIN: f64 = 1.4;
/// Its waits count this many times for small work, which is nearly all waiting. Hosts differ by so
/// much in how soon they wake a thread.
const WAITING_MARGIN: f64 = 2.0;
/// From this many bytes on, a product has enough panels for its stages to overlap as far as they can.
const OVERLAPPING_BYTES: f64 = 4e7 * CELL_BYTES;

/// A device's products are timed on a cube of up to this edge.
pub(super) const TIMED_EDGE: usize = 2048;
/// The depth of a product that applies reflectors, and about the least of one that is emulated.
const BLOCK: usize = 256;

/// A card's own memory is at least this many times as fast as its link to the host.
const DEVICE_MEMORY_GAIN: f64 = 10.0;

/// Up to this many cells, the host has done a pass over a matrix, or has factored it, in about the
/// time that a device takes to answer at all.
const SMALL_CELLS: usize = 1 << 16;

/// Whether work belongs on the host when its largest operand or result has this many cells, even
/// if the operands are on a device.
pub fn is_small(cells: usize) -> bool {
    cells <= SMALL_CELLS && !env::switch("GGMLVK_TEST_NOTHING_SMALL")
}

/// The steps of one call of R's `rank()` for this many values.
fn ranking_steps(values: f64) -> f64 {
    1e4 + 8.0 * values * values.log2()
}

/// All that the model needs to know of an operation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    pub flops: f64,
    /// Those of the flops that are in no large product. A card with slow doubles cannot emulate them.
    pub native_flops: f64,
    /// The rows, columns and depth of the products that have most of the others.
    pub products: [usize; 3],
    /// The most bytes that a device has to hold at once. Products go through in panels.
    pub bytes_held: f64,
    /// The bytes of its operands on the host.
    pub bytes_read: f64,
    /// The bytes of its results on the host.
    pub bytes_written: f64,
    /// The bytes of its results that a device would keep, and the host would write.
    pub bytes_kept: f64,
    /// The bytes that its steps with single vectors read again, at the speed of memory.
    pub bytes_reread: f64,
    /// What the host's LAPACK takes beyond its flops, for its narrow panels and their threads, as the
    /// cells of a Cholesky factor that would take as much.
    pub factored_cells: f64,
    /// The kernels that have to run one after the other.
    pub launches: f64,
    /// The steps of the host's own loops, where it has no BLAS for the work. They replace its flops.
    pub scalar_steps: f64,
}

/// Seconds for each unit of [`Work`], on the host or on one device.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Costs {
    /// In a large product, on the fastest engine.
    pub per_flop: f64,
    /// In the processor's own arithmetic.
    pub per_native_flop: f64,
    pub per_byte_read: f64,
    pub per_byte_written: f64,
    /// It is 0 for a device.
    pub per_factored_cell: f64,
    /// The bytes that it can hold.
    pub memory: f64,
}

/// The seconds that the model expects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub host: f64,
    /// It is infinite if the work does not fit in their memory.
    pub devices: f64,
    /// The same, with the margins.
    cautious: f64,
}

impl Estimate {
    pub fn favours_devices(self) -> bool {
        self.cautious < self.host
    }
}

impl Work {
    /// A product of host matrices with these rows, columns and depth.
    pub fn product(extents: [usize; 3], symmetric: bool) -> Self {
        let ([m, n, k], share) = (extents.map(|n| n as f64), if symmetric { 0.5 } else { 1.0 });
        Self {
            flops: 2.0 * share * m * n * k,
            products: extents,
            bytes_read: CELL_BYTES * share * (m + n) * k,
            bytes_written: CELL_BYTES * m * n,
            launches: 1.0,
            ..Self::default()
        }
    }

    /// A triangular system of this order, with this many right-hand sides.
    pub fn triangular(order: usize, sides: usize) -> Self {
        let [n, k] = [order, sides].map(|n| n as f64);
        Self {
            flops: n * n * k,
            native_flops: BLOCK as f64 * n * k,
            products: [order / 4, sides, order / 4],
            bytes_held: CELL_BYTES * n * (n + 2.0 * k),
            bytes_read: CELL_BYTES * n * (n + k),
            bytes_written: CELL_BYTES * n * k,
            launches: n / 32.0,
            ..Self::default()
        }
    }

    /// A Cholesky factor of this order, or the inverse from it.
    pub fn cholesky(order: usize, inverts: bool) -> Self {
        let n = order as f64;
        Self {
            flops: n.powi(3) / if inverts { 1.5 } else { 3.0 },
            native_flops: BLOCK as f64 * n * n,
            products: [order / 4, order / 2, order / 4],
            bytes_held: CELL_BYTES * n * n * if inverts { 3.0 } else { 1.0 },
            bytes_read: CELL_BYTES * n * n,
            bytes_written: CELL_BYTES * n * n,
            factored_cells: n * n,
            launches: n / 8.0,
            ..Self::default()
        }
    }

    /// An LU factorisation of this order, and a solve with this many right-hand sides.
    pub fn lu(order: usize, sides: usize) -> Self {
        let [n, k] = [order, sides].map(|n| n as f64);
        Self {
            flops: n * n * (n / 1.5 + 2.0 * k),
            native_flops: 2.0 * BLOCK as f64 * n * (n + k),
            products: [order / 2, order / 4, order / 4],
            // The host also copies the matrix, takes its norm, and estimates its condition.
            factored_cells: 4.0 * n * (n + k.min(n)),
            launches: n / 2.5,
            ..Self::triangular(order, sides)
        }
    }

    /// The covariances of `m` and `n` variables with `depth` observations.
    pub fn covariances(extents: [usize; 3], symmetric: bool) -> Self {
        let product = Self::product(extents, symmetric);
        Self {
            scalar_steps: product.flops + product.bytes() / 2.0,
            bytes_held: 2.0 * product.bytes(),
            launches: 20.0,
            ..product
        }
    }

    /// The same work after this many columns, with `depth` observations, have been ranked. R calls
    /// `rank()` for each, and a device waits for each pass of a merge sort.
    pub fn after_ranking(self, columns: usize, depth: usize) -> Self {
        let [k, n] = [columns, depth].map(|n| n as f64);
        let passes = n.log2().ceil();
        let flops = 8.0 * k * n * passes * passes;
        Self {
            flops: self.flops + flops,
            native_flops: self.native_flops + flops,
            bytes_held: self.bytes_held + 2.0 * self.bytes_read,
            launches: self.launches + 20.0 * passes,
            scalar_steps: self.scalar_steps + k * ranking_steps(n),
            ..self
        }
    }

    /// Work for each pair of `m` and `n` ranked variables with `depth` observations, which takes a
    /// device this many `flops` and R this many `steps`.
    fn by_pairs(extents: [usize; 3], symmetric: bool, flops: f64, steps: f64) -> Self {
        let ([m, n, _], product) = (extents.map(|n| n as f64), Self::product(extents, symmetric));
        let pairs = if symmetric {
            m * (m + 1.0) / 2.0
        } else {
            m * n
        };
        let bytes_read = CELL_BYTES * if symmetric { m } else { m + n } * extents[2] as f64;
        Self {
            flops: pairs * flops,
            native_flops: pairs * flops,
            bytes_read,
            bytes_held: 2.0 * bytes_read + product.bytes_written,
            launches: 20.0,
            scalar_steps: pairs * steps,
            ..product
        }
    }

    /// Kendall's statistics of ranks. R compares every row with every other for each pair of
    /// variables, and if the rows are `pairwise` it ranks both again and compares each with itself.
    /// A device compares the rows once for each variable, and then takes 32 pairs of them at a time.
    pub fn kendall(extents @ [m, n, depth]: [usize; 3], symmetric: bool, pairwise: bool) -> Self {
        let (rows, variables_per_pair) = (depth as f64, 1.0 / m as f64 + 1.0 / n as f64);
        let steps = match pairwise {
            true => 6.0 * rows * rows + 2.0 * ranking_steps(rows),
            false => 4.0 * rows * rows,
        };
        let flops = 100.0 + (0.5 + 3.0 * variables_per_pair) * rows * rows;
        Self::by_pairs(extents, symmetric, flops, steps)
    }

    /// Spearman's correlations of ranks on each pair's own rows, for which R ranks both again.
    pub fn pairwise_spearman(extents: [usize; 3], symmetric: bool) -> Self {
        let rows = extents[2] as f64;
        let flops = 100.0 + 100.0 * rows;
        Self::by_pairs(extents, symmetric, flops, 2.0 * ranking_steps(rows))
    }

    /// The distances among `points` with this many coordinates.
    pub fn distances(points: usize, coordinates: usize, metric: Metric) -> Self {
        let pairs = Self::covariances([points, points, coordinates], true);
        // What a term takes a device and R, as multiples of a product's term.
        let (on_device, on_host) = match metric {
            _ if metric.divides_each_term() => (16.0, 2.0),
            Metric::Community(_) => (4.0, 1.0),
            Metric::Binary => (0.5, 2.0),
            _ => (2.0, 1.0),
        };
        Self {
            flops: on_device * pairs.flops,
            native_flops: on_device * pairs.flops,
            bytes_held: pairs.bytes_read,
            scalar_steps: pairs.scalar_steps + (on_host - 1.0) * pairs.flops,
            ..pairs
        }
    }

    /// This many `fits` of a `model`, which read this many `cells`. R takes `steps` over each.
    pub fn fits(model: &Model, fits: usize, cells: usize, steps: f64) -> Self {
        let passes = if model.law == Law::Gaussian { 3.0 } else { 7.0 };
        // A thread runs through its rows alone, so a few fits take as long as those that fill a card.
        let filling = (1 << 20) / model.rows.max(128);
        let flops = passes * fits.max(filling) as f64 * model.iteration_cost();
        let basis = model.rows * model.padded_terms();
        Self {
            flops,
            native_flops: flops,
            bytes_held: CELL_BYTES * (basis + 4 * model.rows + model.work_cells()) as f64,
            bytes_read: CELL_BYTES * (cells + basis) as f64,
            bytes_written: CELL_BYTES * (fits * model.result_cells()) as f64,
            // The host waits for each pass, and first finds the basis on one core.
            launches: 30.0 * passes,
            scalar_steps: fits as f64 * steps,
            ..Self::default()
        }
        .delayed((4 * basis * model.terms) as f64 * SCALAR_STEP_SECONDS)
    }

    /// A pass that turns `read` cells into `written` ones, for each of which the host takes `steps`.
    pub fn pass(read: usize, written: usize, steps: f64) -> Self {
        Self {
            bytes_read: CELL_BYTES * read as f64,
            bytes_written: CELL_BYTES * written as f64,
            bytes_held: CELL_BYTES * (read as f64 + written as f64),
            scalar_steps: steps * written as f64,
            launches: 20.0,
            ..Self::default()
        }
    }

    /// The eigenvalues of a symmetric matrix of this order, with this many `vectors`.
    pub fn eigen(order: usize, vectors: usize) -> Self {
        let [n, k] = [order, vectors].map(|n| n as f64);
        Self {
            flops: n * n * (1.5 * n + 3.5 * k),
            native_flops: 1.5 * n.powi(3),
            products: [order, vectors, BLOCK],
            bytes_held: CELL_BYTES * n * (n + 3.0 * k),
            bytes_read: CELL_BYTES * n * n,
            bytes_written: CELL_BYTES * n * k,
            bytes_reread: CELL_BYTES * n.powi(3) / 6.0,
            factored_cells: n * (8.0 * n + 20.0 * k),
            launches: 30.0 + 2.0 * n - n.min(SHORT_ROWS as f64),
            ..Self::default()
        }
    }

    /// The singular values of a matrix, with this many `vectors` on each side.
    pub fn svd([rows, cols]: [usize; 2], vectors: usize) -> Self {
        let [m, n, k] = [rows.max(cols), rows.min(cols), vectors].map(|n| n as f64);
        Self {
            flops: 2.0 * m * n * (n + 2.0 * k) + n * n * (n + 5.0 * k),
            native_flops: n * (2.7 * n * n + 2.0 * BLOCK as f64 * (m - n)),
            products: [rows.max(cols), rows.min(cols), BLOCK],
            bytes_held: CELL_BYTES * (2.0 * m * (n + k) + 1.5 * n * k),
            bytes_read: CELL_BYTES * m * n,
            bytes_written: CELL_BYTES * (m + n) * k,
            bytes_reread: CELL_BYTES * n.powi(3) / 1.5,
            factored_cells: n * (10.0 * n + 15.0 * k),
            launches: 5.0 * n,
            ..Self::default()
        }
    }

    /// Applying the reflectors in a matrix of this shape to `count` columns. R's LINPACK takes
    /// them one at a time.
    pub fn reflections([rows, cols]: [usize; 2], count: usize) -> Self {
        let [m, n, k] = [rows, rows.min(cols), count].map(|n| n as f64);
        Self {
            flops: 4.0 * m * n * k,
            products: [rows, count, BLOCK.min(cols)],
            bytes_held: CELL_BYTES * m * (n + 2.0 * k),
            bytes_read: CELL_BYTES * m * (n + k),
            bytes_written: CELL_BYTES * m * k,
            bytes_reread: CELL_BYTES * 2.0 * m * n * k,
            launches: n / 16.0,
            ..Self::default()
        }
    }

    /// A QR factorisation, and a fit of this many `responses`.
    pub fn qr(shape @ [rows, cols]: [usize; 2], responses: usize) -> Self {
        let bytes = CELL_BYTES * rows as f64 * (cols + responses) as f64;
        // A reflector meets half of the columns on average, and fewer rows as the work goes on.
        let columns = cols / 2 - cols.min(rows).pow(2) / (6 * rows.max(1));
        Self {
            native_flops: 2.0 * rows as f64 * (cols * cols.min(BLOCK)) as f64,
            bytes_read: bytes,
            bytes_written: bytes,
            bytes_held: 2.3 * bytes,
            launches: 30.0 + rows.min(cols) as f64 * if rows > SHORT_ROWS { 1.5 } else { 0.3 },
            ..Self::reflections(shape, columns + 2 * responses)
        }
    }

    /// The same work, where a device keeps a large result for the arithmetic that follows.
    pub fn kept(self) -> Self {
        match self.bytes_written > SMALL_CELLS as f64 * CELL_BYTES {
            true => Self {
                bytes_written: 0.0,
                bytes_kept: self.bytes_written,
                ..self
            },
            false => self,
        }
    }

    /// The same work, where a device's call takes this many more `seconds`.
    pub fn delayed(self, seconds: f64) -> Self {
        Self {
            launches: self.launches + seconds / LAUNCH_SECONDS,
            ..self
        }
    }

    fn bytes(self) -> f64 {
        self.bytes_read + self.bytes_written
    }

    /// Whether even the slowest BLAS is done before any device could answer.
    pub fn is_tiny(self) -> bool {
        self.flops.max(self.scalar_steps) <= 6e5
            && self.bytes_read <= 7e4 * CELL_BYTES
            && self.bytes_written + self.bytes_kept <= 3e5 * CELL_BYTES
    }

    /// Whether it is too small to justify measuring anything.
    pub(super) fn is_small(self) -> bool {
        self.flops.max(self.scalar_steps) < 2e7 && self.bytes() + self.bytes_kept < 2e6 * CELL_BYTES
    }

    /// The seconds of its arithmetic, its reading and its writing.
    fn stages(self, costs: Costs) -> [f64; 3] {
        let native = self.native_flops.min(self.flops);
        let emulated = costs.per_flop / emulation_efficiency(self.products, TIMED_EDGE);
        [
            native * costs.per_native_flop
                + (self.flops - native) * emulated.min(costs.per_native_flop),
            self.bytes_read * costs.per_byte_read,
            self.bytes_written * costs.per_byte_written,
        ]
    }

    pub(super) fn host_seconds(self, host: Costs) -> f64 {
        let following = self.bytes_kept / CELL_BYTES * FOLLOWING_STEPS * SCALAR_STEP_SECONDS;
        if self.scalar_steps > 0.0 {
            return following + self.scalar_steps * SCALAR_STEP_SECONDS;
        }
        following
            + self.stages(host).iter().sum::<f64>()
            + self.bytes_reread * host.per_byte_read
            + self.factored_cells * host.per_factored_cell
    }

    /// Devices take equal bands, so the slowest sets the pace. They share the host's copying.
    pub(super) fn estimate(self, host: Costs, devices: &[Costs]) -> Estimate {
        let count = devices.len() as f64;
        let shares = [1.0 / count, (count + 1.0) / 2.0, 1.0];
        let slowest = |n: usize| {
            devices
                .iter()
                .map(|&costs| self.stages(costs)[n])
                .fold(0.0, f64::max)
        };
        let stages = [0, 1, 2].map(|n| shares[n] * slowest(n));
        let (longest, total) = (
            stages.into_iter().fold(0.0, f64::max),
            stages.iter().sum::<f64>(),
        );
        let overlap = (self.bytes() / OVERLAPPING_BYTES).min(1.0) / 2.0;
        let link = devices
            .iter()
            .map(|costs| costs.per_byte_read)
            .fold(0.0, f64::max);
        let rereading = self.bytes_reread * link / DEVICE_MEMORY_GAIN;
        let waiting = DEVICE_LATENCY + self.launches * LAUNCH_SECONDS;
        let fits = devices.iter().all(|costs| self.bytes_held <= costs.memory);
        let working = match fits {
            true => rereading + longest + (total - longest) * (1.0 - overlap),
            false => f64::INFINITY,
        };
        let waiting_margin = if self.is_small() { WAITING_MARGIN } else { 1.0 };
        Estimate {
            host: self.host_seconds(host),
            devices: waiting + working,
            cautious: waiting_margin * waiting + MARGIN * working,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn costs(per_flop: f64, per_byte: f64) -> Costs {
        Costs {
            per_flop,
            per_native_flop: per_flop,
            per_byte_read: per_byte,
            per_byte_written: per_byte,
            per_factored_cell: 0.0,
            memory: f64::INFINITY,
        }
    }

    /// Singles at 20 TFLOP/s and doubles at 1/64 of that, which it emulates `gain` times as fast.
    fn gaming_card(gain: f64) -> Costs {
        let native = costs(64.0 / 20e12, 1.0 / 12e9);
        Costs {
            per_flop: native.per_flop / gain,
            memory: 8.0 * f64::from(1 << 30),
            ..native
        }
    }

    #[test]
    fn a_card_with_slow_doubles_gets_only_what_it_does_sooner() {
        // Whether it gains over OpenBLAS on eight cores: with emulation, and with none.
        let cases = [
            (Work::product([500; 3], false), [false, false]),
            (Work::product([4000; 3], false), [true, false]),
            (Work::product([3000, 3000, 100], false), [false, false]),
            (Work::product([100, 100, 1_000_000], true), [false, false]),
            (Work::product([10_000, 1, 10_000], false), [false, false]),
            (Work::product([40_000; 3], false), [true, false]),
            (Work::cholesky(1000, false), [false, false]),
            (Work::cholesky(8000, false), [true, false]),
            (Work::cholesky(8000, true), [true, false]),
            (Work::lu(500, 1), [false, false]),
            (Work::lu(8000, 1), [true, false]),
            (Work::triangular(8000, 1), [false, false]),
            (Work::triangular(8000, 8000), [true, false]),
            (Work::eigen(200, 200), [false, false]),
            (Work::eigen(4000, 4000), [true, true]),
            (Work::svd([200, 100], 100), [false, false]),
            (Work::svd([8000, 3000], 3000), [true, true]),
            (Work::qr([1000, 20], 1), [false, false]),
            (Work::qr([100_000, 1000], 1), [true, true]),
            (Work::reflections([20_000, 2000], 2000), [true, true]),
            (Work::covariances([1000, 1000, 10_000], true), [true, true]),
            (Work::distances(5000, 200, Metric::Euclidean), [true, true]),
            (Work::distances(5000, 200, Metric::Canberra), [true, true]),
            (Work::distances(100, 20, Metric::Binary), [false, false]),
            (Work::kendall([20, 20, 200], true, false), [true, true]),
            (Work::kendall([1, 1, 5000], false, false), [true, true]),
            (Work::kendall([5, 5, 50], true, true), [false, false]),
            (Work::pairwise_spearman([30, 30, 100], true), [true, true]),
            (Work::pairwise_spearman([4, 4, 100], true), [false, false]),
            // These do not fit.
            (Work::cholesky(35_000, false), [false, false]),
            (Work::lu(20_000, 20_000), [false, false]),
            (Work::eigen(18_000, 18_000), [false, false]),
            (Work::svd([15_000; 2], 15_000), [false, false]),
            (Work::qr([500_000, 1000], 1), [false, false]),
            (
                Work::covariances([1000, 1000, 600_000], true),
                [false, false],
            ),
        ];
        let host = costs(1.0 / 300e9, 1.0 / 10e9);
        for (work, expected) in cases {
            let found = [9.0, 1.0].map(|gain| work.estimate(host, &[gaming_card(gain)]));
            assert_eq!(found.map(Estimate::favours_devices), expected, "{work:?}");
        }
    }

    #[test]
    fn a_host_whose_lapack_is_slow_on_narrow_panels_loses_the_middle_sizes() {
        let gains = |work: Work, per_factored_cell| {
            let host = Costs {
                per_factored_cell,
                ..costs(1.0 / 300e9, 1.0 / 30e9)
            };
            (work.estimate(host, &[costs(1.0 / 20e12, 1.0 / 15e9)])).favours_devices()
        };
        for work in [
            Work::cholesky(512, false),
            Work::lu(256, 256),
            Work::eigen(128, 128),
        ] {
            assert!(gains(work, 15e-9) && !gains(work, 2e-9), "{work:?}");
        }
        assert!(!gains(Work::cholesky(128, false), 15e-9));
        // The card is expected to win this inverse by half, which is too little for small work.
        assert!(!gains(Work::lu(128, 128), 12e-9));
    }

    #[test]
    fn what_cannot_be_emulated_counts_at_the_cards_own_rate() {
        let seconds =
            |work: Work, gain| work.estimate(costs(1.0, 1.0), &[gaming_card(gain)]).devices;
        let speed_up = |work| seconds(work, 1.0) / seconds(work, 9.0);
        assert_eq!(
            speed_up(Work::distances(20_000, 2000, Metric::Euclidean)),
            1.0
        );
        assert_eq!(speed_up(Work::eigen(8000, 0)), 1.0);
        assert!((1.2..2.5).contains(&speed_up(Work::eigen(8000, 8000))));
        assert!((2.5..6.0).contains(&speed_up(Work::cholesky(8000, false))));
        assert!(speed_up(Work::product([8000; 3], false)) > 7.0);
    }

    #[test]
    fn flops_send_work_to_a_device_and_bytes_and_launches_keep_it_on_the_host() {
        let gains = |work: Work| {
            work.estimate(costs(1e-11, 1e-10), &[costs(1e-13, 1e-10)])
                .favours_devices()
        };
        let square = Work::product([1000; 3], false);
        assert!(gains(square));
        assert!(!gains(Work::product([30_000, 1, 30_000], false)));
        assert!(!gains(Work {
            launches: 2000.0,
            ..square
        }));
        assert!(gains(Work::eigen(1000, 1000)) && !gains(Work::eigen(100, 100)));
        assert!(gains(Work::svd([500, 5000], 500)) && !gains(Work::svd([50, 100], 0)));
        assert!(gains(Work::qr([100_000, 100], 1)) && !gains(Work::qr([1000, 10], 1)));
        assert!(gains(Work::reflections([10_000, 500], 500)));
        assert!(!gains(Work::reflections([1000, 50], 1)));
    }
}
