//! Times the host's BLAS, and a device's kernels and link.

use std::time::Instant;

use super::cost::{Costs, TIMED_EDGE};
use crate::dense::Dense;
use crate::kernels::gemm::tiles::Tile;
use crate::kernels::gemm::Gemm;
use crate::runtime::{trace, try_collect, HostMatrix, HostResult, Scales, Stream, View};
use crate::{Error, Precision, Result};

/// Multiples of 1/64 below 1/2, whose sums of products are exact in every precision at the
/// depths used here.
fn entry(index: usize, seed: usize) -> f64 {
    let mixed = (index.wrapping_add(seed << 24) as u32).wrapping_mul(2_654_435_761);
    f64::from((mixed ^ (mixed >> 15)).wrapping_mul(2_246_822_519) >> 26) / 64.0 - 0.5
}

fn filled(stream: &Stream, [rows, cols]: [usize; 2], prec: Precision, seed: usize) -> Result<View> {
    let view = View::alloc(stream.memory(), rows, cols, prec)?;
    let values = try_collect((0..rows * cols).map(|index| entry(index, seed)))?;
    stream.upload(
        &HostMatrix::owned(values, rows, cols),
        &Scales::default(),
        &view,
    )?;
    Ok(view)
}

/// The shortest of a few runs of `work`, after one that is not counted.
fn best_time(stream: &Stream, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut best = f64::INFINITY;
    for run in 0..4 {
        let start = Instant::now();
        work().and_then(|()| stream.drain())?;
        if run > 0 {
            best = best.min(start.elapsed().as_secs_f64());
        }
        if best.is_finite() && best > 0.2 {
            break;
        }
    }
    Ok(best)
}

/// A product to be timed and checked.
struct Trial {
    /// The result's rows and columns, and the depth.
    extents: [usize; 3],
    transposed: [bool; 2],
    prec: Precision,
    kernel: Choice,
}

#[derive(Clone, Copy)]
enum Choice {
    Usual,
    Ordinary,
    Tile(Tile),
}

impl Trial {
    /// Seconds on the device. A wrong result is an error.
    fn run(&self, stream: &Stream) -> Result<f64> {
        let device = stream.device();
        match self.kernel {
            Choice::Usual => device.require_for_products(self.prec, stream.token())?,
            Choice::Tile(tile) if !tile.fits(stream.caps(), self.prec) => {
                return Err(Error::Input(
                    format!("The tile {tile} does not fit this device.").into(),
                ));
            }
            _ => device.require(self.prec)?,
        }
        let [m, n, k] = self.extents;
        let stored = |shape: [usize; 2], transposed: bool| {
            if transposed {
                [shape[1], shape[0]]
            } else {
                shape
            }
        };
        let a = filled(stream, stored([m, k], self.transposed[0]), self.prec, 1)?;
        let b = filled(stream, stored([k, n], self.transposed[1]), self.prec, 2)?;
        let c = View::alloc(stream.memory(), m, n, self.prec.accumulator())?;
        let gemm = Gemm::new(&a, &b, &c, self.transposed);
        let seconds = best_time(stream, || match self.kernel {
            Choice::Usual => gemm.run(stream),
            Choice::Ordinary => gemm.run_ordinary(stream),
            Choice::Tile(tile) => gemm.run_with(stream, tile),
        })?;
        for col in [0, n / 2, n - 1] {
            let found = stream.read(&c.window(0..m, col..col + 1))?;
            if (0..m)
                .rev()
                .step_by(m / 256 + 1)
                .any(|row| found[row] != self.expected(row, col))
            {
                return Err(Error::Kernel("The device computed a wrong product.".into()));
            }
        }
        Ok(seconds)
    }

    fn expected(&self, row: usize, col: usize) -> f64 {
        let [m, n, k] = self.extents;
        let term = |l: usize| {
            entry(
                if self.transposed[0] {
                    l + row * k
                } else {
                    row + l * m
                },
                1,
            ) * entry(
                if self.transposed[1] {
                    col + l * n
                } else {
                    l + col * k
                },
                2,
            )
        };
        (0..k).map(term).sum()
    }
}

/// Operations per second of large products, from the largest that takes a few milliseconds: on the
/// fastest engine, and in the device's own arithmetic.
fn kernel_rates(stream: &Stream, prec: Precision) -> Result<[f64; 2]> {
    let rate_at = |size: usize, kernel| {
        let trial = Trial {
            extents: [size; 3],
            transposed: [false; 2],
            prec,
            kernel,
        };
        Ok(2.0 * (size as f64).powi(3) / trial.run(stream)?)
    };
    let (mut rate, mut timed) = (0.0, 0);
    for size in [128, 640, TIMED_EDGE] {
        let too_big = 4 * size * size * prec.accumulator().bytes() > stream.memory().room(0);
        if rate > 0.0 && (2.0 * (size as f64).powi(3) / rate > 0.25 || too_big) {
            break;
        }
        (rate, timed) = (rate_at(size, Choice::Usual)?, size);
    }
    // Only the largest can have been given to an engine. A cube of half its edge fills a card too.
    let has_two = timed == TIMED_EDGE && stream.caps().stores(prec);
    let native = has_two.then(|| rate_at(timed / 2, Choice::Ordinary));
    Ok([rate, native.unwrap_or(Ok(rate))?.min(rate)])
}

/// Seconds for `cells` cells to go up from the host, and to come down into fresh memory.
fn transfer_times(stream: &Stream, cells: usize, prec: Precision) -> Result<[f64; 2]> {
    let view = View::alloc(stream.memory(), cells, 1, prec)?;
    let (from, unscaled) = (
        HostMatrix::owned(try_collect(std::iter::repeat_n(1.0, cells))?, cells, 1),
        Scales::default(),
    );
    let download = || stream.download(&view, &unscaled, &HostResult::owned(cells, 1)?);
    Ok([
        best_time(stream, || stream.upload(&from, &unscaled, &view))?,
        best_time(stream, download)?,
    ])
}

/// The trace has no record of it, since it is no part of the operation that happens to come first.
pub fn device_costs(stream: &Stream, prec: Precision) -> Result<Costs> {
    trace::muted(|| time_device(stream, prec))
}

fn time_device(stream: &Stream, prec: Precision) -> Result<Costs> {
    // Enough to be past every cache and to go round the staging ring.
    const CELLS: usize = 4 << 20;
    let cells = CELLS.min(stream.memory().room(0) / 16).max(1);
    let stored = if stream.caps().stores(prec) {
        prec
    } else {
        Precision::F32
    };
    let [up, down] = transfer_times(stream, cells, stored)?;
    let bytes = (cells * size_of::<f64>()) as f64;
    let [best, native] = kernel_rates(stream, prec)?;
    Ok(Costs {
        per_flop: 1.0 / best,
        per_native_flop: 1.0 / native,
        memory: stream.device().memory_within(None).capacity() as f64,
        per_byte_read: up / bytes,
        per_byte_written: down / bytes,
        per_factored_cell: 0.0,
    })
}

/// Operations per second of one tile on a cube, unless it does not compile or gives wrong numbers.
pub fn tile_rate(stream: &Stream, prec: Precision, tile: Tile, size: usize) -> Result<Option<f64>> {
    let trial = Trial {
        extents: [size; 3],
        transposed: [false; 2],
        prec,
        kernel: Choice::Tile(tile),
    };
    match trial.run(stream) {
        Err(Error::Kernel(_)) => Ok(None),
        seconds => Ok(Some(2.0 * (size as f64).powi(3) / seconds?)),
    }
}

/// The shortest of a few products on the host. Like R's own, each first looks for missing values.
fn host_seconds([m, n, k]: [usize; 3]) -> Result<f64> {
    let (a, b) = (
        Dense::from_fn(m, k, |_, _| 0.5)?,
        Dense::from_fn(k, n, |_, _| 0.5)?,
    );
    let is_finite = |x: &Dense| {
        x.cells
            .chunks_exact(2)
            .all(|pair| (pair[0] + pair[1]).is_finite())
    };
    shortest(|| Ok((is_finite(&a), is_finite(&b), a.times(&b, [false; 2])?)))
}

fn shortest<T>(work: impl Fn() -> Result<T>) -> Result<f64> {
    (0..3).try_fold(f64::INFINITY, |best, _| {
        let started = Instant::now();
        std::hint::black_box(work()?);
        Ok(best.min(started.elapsed().as_secs_f64()))
    })
}

/// From this size on, the C library maps new pages for each allocation.
pub const FRESH_BYTES: usize = 32 << 20;

/// The seconds for each byte of a shallow product's result, with its page faults.
pub fn host_per_fresh_byte() -> Result<f64> {
    let edge = (FRESH_BYTES / size_of::<f64>()).isqrt() + 64;
    Ok(host_seconds([edge, edge, 4])? / (edge * edge * size_of::<f64>()) as f64)
}

/// What a Cholesky factor takes for each cell beyond its flops, with the copy that R makes. Hosts
/// differ fivefold in this, and their other factorisations differ alike.
fn host_per_factored_cell(per_flop: f64) -> Result<f64> {
    const ORDER: usize = 256;
    let a = Dense::from_fn(ORDER, ORDER, |i, j| 0.5 + f64::from(i == j))?;
    let seconds = shortest(|| Dense::from_fn(ORDER, ORDER, |i, j| a.at(i, j))?.cholesky())?;
    let n = ORDER as f64;
    Ok((seconds / (n * n) - per_flop * n / 3.0).max(0.0))
}

pub fn host_costs() -> Result<Costs> {
    let (mut n, mut seconds) = (0.0, 0.0);
    for size in [128, 320, 768] {
        (n, seconds) = (size as f64, host_seconds([size; 3])?);
        if seconds > 2e-3 {
            break;
        }
    }
    let per_cell = host_seconds([1024, 1, 512])? / (1024.0 * 512.0);
    let per_byte = per_cell / size_of::<f64>() as f64;
    let per_flop = (seconds - 3.0 * n * n * per_cell).max(seconds / 2.0) / (2.0 * n * n * n);
    Ok(Costs {
        per_flop,
        per_native_flop: per_flop,
        memory: f64::INFINITY,
        per_byte_read: per_byte,
        per_byte_written: per_byte,
        per_factored_cell: host_per_factored_cell(per_flop)?,
    })
}

#[cfg(test)]
mod tests {
    use super::{Choice, Trial};
    use crate::kernels::gemm::tiles::candidates;
    use crate::testing::on_stream;
    use crate::Precision;

    #[test]
    fn every_tile_in_the_table_computes_a_ragged_product() {
        on_stream(None, |stream| {
            for prec in [Precision::F64, Precision::F32]
                .into_iter()
                .filter(|&prec| stream.caps().stores(prec))
            {
                let tiles = candidates(stream.caps(), prec);
                assert!(tiles.len() >= 5);
                // A wrong result is an error. The layouts take turns, since each is compiled afresh.
                for (n, tile) in tiles.into_iter().enumerate() {
                    let trial = Trial {
                        extents: [131, 133, 37],
                        transposed: [n % 2 == 0; 2],
                        prec,
                        kernel: Choice::Tile(tile),
                    };
                    assert!(trial.run(stream)? > 0.0);
                }
            }
            Ok(())
        });
    }
}
