//! Chooses between the ordinary kernel and the other engines. A context measures each card once,
//! so that a call gives the same bits each time.

use std::time::Instant;

use super::engine::Engine;
use super::moduli::USUAL;
use super::unit::{Terms, Unit};
use crate::kernels::gemm::problem::{Gemm, Triangle};
use crate::kernels::gemm::tiles;
use crate::precision::Stored;
use crate::runtime::{cells_mut, Family, Stream, View};
use crate::vulkan::DeviceKind;
use crate::{env, Error, Precision, Result};

/// How much faster than the ordinary kernel an engine has to be.
const MARGIN: f64 = 1.15;
/// How much faster a unit has to be than one that is listed before it.
const UNIT_MARGIN: f64 = 1.05;
/// What a job loses by waiting for a guard, when it could have been preparing its next step.
const STALL_SECONDS: f64 = 5e-4;
/// A trial grows until the ordinary kernel takes this long over it.
const TRIAL_SECONDS: f64 = 2e-3;
/// Only cards built for doubles reach this rate. On them, products of fewer than `HUGE_TERMS`
/// gain too little to repay building and measuring the emulation.
const FAST_DOUBLES: f64 = 5e12;
const HUGE_TERMS: usize = 1 << 39;

/// The fastest unit, and how many times as fast as the ordinary kernel it was on a cube.
#[derive(Clone, Copy)]
struct Gain {
    unit: Unit,
    ratio: f64,
    edge: usize,
    /// The ordinary kernel's seconds on the cube.
    ordinary: f64,
}

/// The engine for this product, unless the ordinary kernel should take it.
pub fn engine(stream: &Stream, gemm: &Gemm<'_>) -> Result<Option<Engine>> {
    let (caps, prec) = (stream.caps(), gemm.a.prec);
    let extents = [gemm.c.rows, gemm.c.cols, gemm.depth()];
    let (side, wish) = (extents[0].min(extents[1]), stream.settings().emulate);
    let units = || Unit::all(caps, Terms::of(prec), side);
    if !caps.stores(prec) || (wish == Some(true) && side > 1 && extents[2] > 0) {
        return Ok(units().first().map(|&unit| Engine {
            unit,
            most_moduli: usize::MAX,
        }));
    }
    let distrusted = || stream.device().trust().has_failed(Family::MatrixUnits);
    let is_timed = caps.kind != DeviceKind::Software && is_large(prec, extents);
    if wish.is_some() || !is_timed || units().is_empty() || distrusted() {
        return Ok(None);
    }
    let huge = prec == Precision::F64 && gemm.c.len().saturating_mul(extents[2]) >= HUGE_TERMS;
    let edges = trial_edges(stream, prec);
    let key = format!(
        "{} {:?} {prec:?} {huge} {edges:?}",
        caps.identity(),
        units()
    );
    let gain = stream.device().measured(key, || {
        match stream.unreported(|| measure(stream, gemm, &units(), &edges, huge)) {
            // A device too full for the trial must still run the product.
            Err(Error::Memory(_)) => Ok(None),
            gain => gain,
        }
    })?;
    Ok(gain.and_then(|gain| gain.on(extents, gemm.triangle)))
}

/// Whether a product could repay a measurement, and fill the device without splitting its depth.
fn is_large(prec: Precision, [m, n, k]: [usize; 3]) -> bool {
    let (cells, terms) = match prec {
        Precision::F64 => (1 << 16, 1 << 28),
        _ => (1 << 21, 1 << 33),
    };
    let all = m.saturating_mul(n);
    m.min(n).min(k) >= 128 && all >= cells && all.saturating_mul(k) >= terms
}

/// The share of its speed on a cube with this `edge` that an engine has on these `extents`.
fn efficiency(extents: [usize; 3], edge: usize) -> f64 {
    // Packing weighs more on a narrow result, and finishing on a shallow one.
    let cost =
        |[m, n, k]: [usize; 3]| 1.0 + 512.0 / m as f64 + 512.0 / n as f64 + 1024.0 / k as f64;
    (cost([edge; 3]) / cost(extents)).min(1.0)
}

/// As [`efficiency`] for emulated doubles, or 0 if no such product is given to them.
pub fn emulation_efficiency(extents: [usize; 3], edge: usize) -> f64 {
    match is_large(Precision::F64, extents) {
        true => efficiency(extents, edge),
        false => 0.0,
    }
}

impl Gain {
    fn on(self, extents: [usize; 3], triangle: Triangle) -> Option<Engine> {
        let ratio = self.ratio * efficiency(extents, self.edge);
        let cubes: f64 = extents
            .iter()
            .map(|&n| n as f64 / self.edge as f64)
            .product();
        let ordinary = self.ordinary * cubes * if triangle == Triangle::Both { 1.0 } else { 0.5 };
        let ratio = match self.unit.terms {
            Terms::Halves => ratio,
            _ => ordinary / (ordinary / ratio + STALL_SECONDS),
        };
        (ratio >= MARGIN).then_some(Engine {
            unit: self.unit,
            most_moduli: (ratio * USUAL as f64) as usize,
        })
    }
}

/// The sizes of the cubes that a measurement may try within the call's memory limit.
fn trial_edges(stream: &Stream, prec: Precision) -> Vec<usize> {
    let most = (stream.memory().working_capacity() / 16).min(stream.device().largest_buffer());
    let fits = |edge: &usize| edge * edge * prec.accumulator().bytes() <= most;
    [1024, 2048, 4096, 8192].into_iter().filter(fits).collect()
}

/// `None` if no unit can gain, or gives the ordinary kernel's result.
fn measure(
    stream: &Stream,
    like: &Gemm<'_>,
    units: &[Unit],
    edges: &[usize],
    huge: bool,
) -> Result<Option<Gain>> {
    let (prec, device) = (like.a.prec, stream.device());
    let sums = prec.accumulator();
    let mut edges = edges.iter().copied().peekable();
    while let Some(edge) = edges.next() {
        let (x, c) = (
            sample(stream, edge, prec)?,
            View::scratch(stream.memory(), edge, edge, sums)?,
        );
        // The caller's own orientation, whose ordinary kernel is needed anyway.
        let gemm = Gemm::new(&x, &x, &c, like.transposed);
        // This has a card with fast doubles choose as one with slow doubles does.
        let is_slowed = prec == Precision::F64 && env::switch("GGMLVK_TEST_SLOW_DOUBLES");
        let flops = 2.0 * (edge as f64).powi(3);
        // A tile's stand-in shows fast doubles too, so that needs no wait for the compiler.
        let is_fast =
            || Result::Ok(flops / seconds(stream, || gemm.run_ordinary(stream))? > FAST_DOUBLES);
        if prec == Precision::F64 && !huge && !is_slowed && is_fast()? {
            return Ok(None);
        }
        let tile = tiles::choose(stream.caps(), &stream.settings().tiles, prec, edge, edge);
        let ordinary =
            seconds(stream, || gemm.run_with(stream, tile))? * if is_slowed { 32.0 } else { 1.0 };
        if ordinary < TRIAL_SECONDS * if huge { 10.0 } else { 1.0 } && edges.peek().is_some() {
            continue;
        }
        let column = || stream.read(&c.window(0..edge, edge - 1..edge));
        let (expected, mut best) = (column()?, None::<Gain>);
        let tolerance = edge as f64 * if prec == Precision::F64 { 1e-14 } else { 1e-5 };
        for &unit in units {
            let engine = Engine {
                unit,
                most_moduli: USUAL,
            };
            let ratio = match seconds(stream, || engine.run(stream, &gemm)) {
                // A driver that cannot build one of these kernels still has the ordinary one.
                Err(Error::Kernel(_) | Error::Device(_)) if stream.check().is_ok() => continue,
                found => ordinary / found?,
            };
            let close = |(x, y): (&f64, &f64)| (x - y).abs() <= tolerance;
            let right = column()?.iter().zip(&expected).all(close);
            if right && best.is_none_or(|best| ratio > UNIT_MARGIN * best.ratio) {
                best = Some(Gain {
                    unit,
                    ratio,
                    edge,
                    ordinary,
                });
            }
        }
        return Ok(best.filter(|_| !device.trust().has_failed(Family::MatrixUnits)));
    }
    Ok(None)
}

/// A square matrix of numbers between -1 and 1 that use all their digits.
fn sample(stream: &Stream, edge: usize, prec: Precision) -> Result<View> {
    fn fill<T: Stored>(bytes: &mut [u8]) {
        let value = |i: i32| {
            T::narrow(
                f64::from(i)
                    .sin()
                    .powi(3)
                    .mul_add(0.5, f64::from(i % 7 - 3) / 7.0),
            )
        };
        let period: Vec<_> = (0..4099).map(value).collect();
        for run in cells_mut::<T>(bytes).chunks_mut(period.len()) {
            run.copy_from_slice(&period[..run.len()]);
        }
    }
    let view = View::scratch(stream.memory(), edge, edge, prec)?;
    stream.upload_with(&view, &|_, bytes| {
        [fill::<half::f16>, fill::<f32>, fill::<f64>][prec as usize](bytes);
        Ok(())
    })?;
    Ok(view)
}

/// The shortest of a few runs, the first of which compiles.
fn seconds(stream: &Stream, work: impl Fn() -> Result<()>) -> Result<f64> {
    (0..4).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        work().and_then(|()| stream.drain())?;
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::blas::blocked::halves;
    use crate::lapack::reflectors::BLOCK;
    use crate::vulkan::Caps;

    fn gain(ratio: f64) -> Gain {
        let unit = Unit::all(&Caps::default(), Terms::Bytes, 1024)[0];
        Gain {
            unit,
            ratio,
            edge: 2048,
            ordinary: 0.03,
        }
    }

    #[test]
    fn a_small_gain_holds_for_large_shapes_only_and_never_grows() {
        assert!(gain(1.3).on([8192; 3], Triangle::Both).is_some());
        assert!(gain(1.3).on([8192, 8192, 256], Triangle::Both).is_none());
        assert!(gain(1.1).on([8192; 3], Triangle::Both).is_none());
        assert!(gain(8.0).on([8192, 8192, 256], Triangle::Both).is_some());
    }

    #[test]
    fn a_short_product_does_not_repay_waiting_for_the_guard() {
        let quick = Gain {
            ordinary: 4e-4,
            ..gain(1.7)
        };
        assert!(quick.on([2048, 2048, 8192], Triangle::Both).is_none());
        assert!(quick.on([4096; 3], Triangle::Both).is_some());
        assert!(quick.on([4096; 3], Triangle::Upper).is_none());
    }

    #[test]
    fn more_moduli_are_taken_only_while_they_gain() {
        assert_eq!(
            gain(1.25)
                .on([4096; 3], Triangle::Both)
                .unwrap()
                .most_moduli,
            18
        );
    }

    #[test]
    fn small_work_is_never_measured() {
        for prec in [Precision::F16, Precision::F32, Precision::F64] {
            assert!(is_large(prec, [2048; 3]));
            assert!(!is_large(prec, [512; 3]));
            assert!(!is_large(prec, [1 << 24, 16, 4096]));
        }
    }

    /// The updates of a factorisation that halves `rows` again and again, and has `n` in all.
    fn updates(rows: Range<usize>, n: usize, all: &mut Vec<[usize; 3]>) {
        if let Some([top, bottom]) = halves(&rows, 32) {
            all.push([bottom.len(), n - bottom.start, top.len()]);
            updates(top, n, all);
            updates(bottom, n, all);
        }
    }

    #[test]
    fn slow_doubles_leave_little_of_a_factorisation_to_the_ordinary_kernel() {
        // Doubles at 0.3 TFLOP/s, which bytes emulate nine times as fast.
        let slow = Gain {
            ordinary: 2.0 * 2048_f64.powi(3) / 0.3e12,
            ..gain(9.0)
        };
        let left = |shapes: &[[usize; 3]]| {
            let terms = |shape: &[usize; 3]| shape.iter().product::<usize>() as f64;
            let is_left = |shape: &&[usize; 3]| {
                !is_large(Precision::F64, **shape) || slow.on(**shape, Triangle::Both).is_none()
            };
            shapes.iter().filter(is_left).map(terms).sum::<f64>()
                / shapes.iter().map(terms).sum::<f64>()
        };
        for (n, most) in [(4096, 0.2), (8192, 0.07)] {
            let mut recursive = Vec::new();
            updates(0..n, n, &mut recursive);
            assert!(left(&recursive) < most);
            let rest = (BLOCK..n).step_by(BLOCK);
            let reflections = rest.flat_map(|m| [[BLOCK, m, m], [m, m, BLOCK]]);
            assert!(left(&Vec::from_iter(reflections)) < 0.02);
        }
    }
}
