//! The residuals of a linear fit, added up in twice the precision.

use super::known_answers::Sample;
use super::runs::runs;
use super::{math, Kernel};
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::{Precision, Result};

const THREADS: usize = 128;
const TERM_COST: f64 = 40.0;
const SOURCE: &str = include_str!("residual.glsl");

/// `y -= a[, order] * b`, with one rounding for each cell.
pub fn subtract_fit(stream: &Stream, y: &View, a: &View, order: &[usize], b: &View) -> Result<()> {
    prove(stream, y.prec)?;
    let kernel = Kernel::new("residual", y.prec).define("THREADS", THREADS);
    let pipeline = kernel
        .code(math::library_for(&[SOURCE]))
        .code(SOURCE)
        .pipeline(stream)?;
    let order = stream.column(&Vec::from_iter(order.iter().map(|&j| j as f64)), y.prec)?;
    let push = Push::of(
        [y, a, &order, b],
        [y.ld, a.ld, b.ld, y.rows, y.cols, order.rows],
    );
    let cost = TERM_COST * (THREADS * order.rows) as f64;
    runs(stream, y.rows.div_ceil(THREADS) * y.cols, cost).try_for_each(|run| {
        stream.launch(&Launch {
            name: "residual",
            pipeline: &pipeline,
            push: push.clone().uint(run.first),
            groups: run.groups,
            reads: &[&a.buffer, &order.buffer, &b.buffer],
            writes: &[&y.buffer],
            work: run.work,
        })
    })
}

/// Tests that `1 - (1 + x) (1 - x)` keeps the `x²` that one precision would round away.
fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    stream.prove((Family::Solvers, prec), "residual", || {
        let (rows, x) = (THREADS + 3, 8.0 * prec.roundoff());
        let filled = |rows, cols, value: f64| Sample::from_fn(rows, cols, |_, _| value);
        let a = Sample::from_fn(rows, 2, |_, j| j as f64 + x).upload(stream, prec)?;
        let y = filled(rows, 2, 1.0).upload(stream, prec)?;
        subtract_fit(
            stream,
            &y,
            &a,
            &[1],
            &filled(1, 2, 1.0 - x).upload(stream, prec)?,
        )?;
        filled(rows, 2, x * x).is_in(stream, &y, 0.0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_known_answer_holds_in_both_precisions() {
        crate::testing::on_stream(None, |stream| {
            prove(stream, Precision::F32)?;
            prove(stream, Precision::F64)
        });
    }
}
