//! Applies reflectors one at a time in twice the precision, with a launch for each.

use super::{kernel, THREADS};
use crate::kernels::known_answers::Sample;
use crate::kernels::math;
use crate::kernels::runs::runs;
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::{Precision, Result};

const CELL_COST: f64 = 150.0;
const SOURCE: &str = include_str!("extended.glsl");

/// Multiplies `y` by `Q'`, with one rounding for each cell. Reflector `j` has `heads[j]` on the
/// diagonal, and below that the cells of `packed`.
pub fn reflect_extended(stream: &Stream, packed: &View, heads: &View, y: &View) -> Result<()> {
    prove(stream, y.prec)?;
    let pipeline = kernel("extended reflector", y.prec, "")
        .code(math::library_for(&[SOURCE]))
        .code(SOURCE)
        .pipeline(stream)?;
    // A workgroup adds up the records of its column with a thread to each.
    let groups = y.rows.div_ceil(4 * THREADS).min(THREADS);
    let alloc = |rows, cols| View::alloc(stream.memory(), rows, cols, y.prec);
    let low = alloc(y.rows, y.cols)?;
    let records = [alloc(4, groups * y.cols)?, alloc(4, groups * y.cols)?];
    for next in 0..=heads.cols {
        let (before, now) = (&records[(next + 1) % 2], &records[next % 2]);
        let push = Push::of(
            [packed, heads, y, &low, before, now],
            [
                packed.ld, heads.ld, y.ld, low.ld, y.rows, y.cols, heads.cols, next, groups,
            ],
        );
        for run in runs(
            stream,
            groups * y.cols,
            CELL_COST * y.rows.div_ceil(groups) as f64,
        ) {
            stream.launch(&Launch {
                name: "extended reflector",
                pipeline: &pipeline,
                push: push.clone().uint(run.first),
                groups: run.groups,
                reads: &[&packed.buffer, &heads.buffer, &before.buffer],
                writes: &[&y.buffer, &low.buffer, &now.buffer],
                work: run.work,
            })?;
        }
    }
    Ok(())
}

/// Tests that the same reflector twice gives back every bit, with more than one workgroup.
fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    stream.prove((Family::Solvers, prec), "extended reflector", || {
        let rows = 4 * THREADS + 5;
        let y = Sample::random(rows, 2, prec, 1);
        // The first vector has a head of 0, and so is the same as the second.
        let v = Sample::from_fn(rows, 2, |i, _| if i == 1 { 0.5 } else { y.at(i, 0) });
        let heads = Sample::from_fn(1, 2, |_, j| 0.5 * j as f64).upload(stream, prec)?;
        let (packed, found) = (v.upload(stream, prec)?, y.upload(stream, prec)?);
        reflect_extended(stream, &packed, &heads.window(0..1, 0..1), &found)?;
        let has_moved = stream.read(&found)? != y.cells;
        let found = y.upload(stream, prec)?;
        reflect_extended(stream, &packed, &heads, &found)?;
        Ok(has_moved && y.is_in(stream, &found, 0.0)?)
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
