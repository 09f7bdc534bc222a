//! The eigenvalues of a tridiagonal matrix and the singular values of a bidiagonal one, by bisection.
//!
//! Each value is exact for entries that differ from the given ones in their last digits. So a small
//! one is as accurate as the entries allow, however large the others are.

use super::known_answers::Sample;
use super::runs::runs;
use super::Kernel;
use crate::plan::cuts;
use crate::runtime::{Family, Launch, Push, Stream};
use crate::{Precision, Result};

/// Each thread waits on one division after another, so small workgroups use more of the device.
const THREADS: usize = 32;
/// Mesa's software driver ends a shader after 65,535 loop iterations without an error.
const ROWS_PER_LAUNCH: usize = 1 << 14;
/// About what one row costs, with its division.
const ROW_COST: f64 = 24.0;

/// The `count` largest eigenvalues in falling order, or `None` if an entry is not finite. The matrix
/// must have been scaled to entries of about 1.
pub fn eigenvalues(
    stream: &Stream,
    [diagonal, beside]: &[Vec<f64>; 2],
    count: usize,
    prec: Precision,
) -> Result<Option<Vec<f64>>> {
    prove(stream, prec)?;
    let order = diagonal.len();
    let entries = Sample::from_fn(2, order, |i, j| match i {
        0 => j.checked_sub(1).map_or(0.0, |j| beside[j]),
        _ => diagonal[j],
    });
    if !entries.cells.iter().all(|x| x.is_finite()) {
        return Ok(None);
    }
    let bound = 4.0 * entries.cells.iter().fold(1.0, |most, x| x.abs().max(most));
    // The least pivot, by which the square of any entry can be divided. The steps are one for the
    // sign, enough for the exponent, and one for each digit.
    let (tiny, steps) = match prec {
        Precision::F64 => (1e-305 * bound * bound, 68),
        _ => (1e-37 * bound * bound, 36),
    };
    let entries = entries.upload(stream, prec)?;
    let brackets = Sample::from_fn(2, count, |i, _| [-bound, bound][i]).upload(stream, prec)?;
    let kernel = Kernel::new("bisection", prec).define("THREADS", THREADS);
    let pipeline = kernel
        .exact()
        .code(include_str!("bisection.glsl"))
        .pipeline(stream)?;
    for steps in cuts(0..steps, (ROWS_PER_LAUNCH / order).max(1)) {
        let cost = ROW_COST * (THREADS * order * steps.len()) as f64;
        for run in runs(stream, count.div_ceil(THREADS), cost) {
            let numbers = [order, count, steps.len(), run.first];
            stream.launch(&Launch {
                name: "bisection",
                pipeline: &pipeline,
                push: Push::of([&entries, &brackets], numbers).real(tiny, prec),
                groups: run.groups,
                reads: &[&entries.buffer],
                writes: &[&brackets.buffer],
                work: run.work,
            })?;
        }
    }
    let high_ends = stream.read(&brackets)?.into_iter().skip(1).step_by(2);
    let mut values = Vec::from_iter(high_ends.map(|x| if x.abs() > 4.0 * tiny { x } else { 0.0 }));
    values.sort_by(|a, b| b.total_cmp(a));
    Ok(Some(values))
}

/// As [`eigenvalues`]. They are those of a tridiagonal matrix with zeros on its diagonal, and the
/// entries of both `diagonals` by turns beside it.
pub fn singular_values(
    stream: &Stream,
    diagonals: &[Vec<f64>; 2],
    prec: Precision,
) -> Result<Option<Vec<f64>>> {
    let n = diagonals[0].len();
    let beside = (0..2 * n - 1).map(|i| diagonals[i % 2][i / 2]).collect();
    eigenvalues(stream, &[vec![0.0; 2 * n], beside], n, prec)
}

/// The values of the second difference are known.
fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    stream.prove((Family::Solvers, prec), "bisection", || {
        let n = THREADS + 3;
        let found = eigenvalues(stream, &[vec![-0.5; n], vec![0.5; n - 1]], n, prec)?;
        let angle = std::f64::consts::PI / (n + 1) as f64;
        let expected = Sample::from_fn(n, 1, |i, _| (angle * (i + 1) as f64).cos() - 0.5);
        let is_right =
            |found: Vec<f64>| Sample::from_fn(n, 1, |i, _| found[i]).is_near(&expected, prec, 16.0);
        Ok(found.is_some_and(is_right))
    })
}
