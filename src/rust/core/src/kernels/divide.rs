//! Divisions of a vector in place or into another, for iterations that never wait for the host.

use super::known_answers::Sample;
use super::runs::{runs, CELL_COST};
use super::Kernel;
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::{Precision, Result};

const THREADS: usize = 256;
const DIVISION_COST: f64 = 200.0;

#[derive(Clone, Copy)]
pub enum Divisor<'a> {
    /// A column with a number for each cell.
    Each(&'a View),
    /// The square root of this one cell.
    RootOf(&'a View),
}

/// `to = from / divisor`, for columns.
pub fn divide(stream: &Stream, from: &View, divisor: Divisor<'_>, to: &View) -> Result<()> {
    prove(stream, to.prec)?;
    let (Divisor::Each(by) | Divisor::RootOf(by)) = divisor;
    let by_root = matches!(divisor, Divisor::RootOf(_));
    assert!(from.rows == to.rows && (by_root || by.rows == to.rows));
    let kernel = Kernel::new("divide", to.prec).define("THREADS", THREADS);
    let pipeline = kernel
        .exact()
        .code(include_str!("divide.glsl"))
        .pipeline(stream)?;
    let push = Push::of([from, by, to], [to.rows, by_root.into()]);
    let cost = (CELL_COST + DIVISION_COST) * THREADS as f64;
    for run in runs(stream, to.rows.div_ceil(THREADS), cost) {
        let launch = Launch {
            name: "divide",
            pipeline: &pipeline,
            push: push.clone().uint(run.first),
            groups: run.groups,
            reads: &[&from.buffer, &by.buffer],
            writes: &[&to.buffer],
            work: run.work,
        };
        stream.unreported(|| stream.launch(&launch))?;
    }
    Ok(())
}

fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    stream.prove((Family::Products, prec), "divide", || {
        let [x, y] = [1, 2].map(|seed| Sample::random(THREADS + 3, 1, prec, seed));
        let (view, square) = (x.upload(stream, prec)?, stream.column(&[2.0], prec)?);
        divide(
            stream,
            &view,
            Divisor::Each(&y.upload(stream, prec)?),
            &view,
        )?;
        divide(stream, &view, Divisor::RootOf(&square), &view)?;
        let expected = |i, _| x.at(i, 0) / y.at(i, 0) / std::f64::consts::SQRT_2;
        Sample::from_fn(x.rows, 1, expected).is_in(stream, &view, 8.0)
    })
}
