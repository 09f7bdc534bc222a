//! The sums whose largest is a square matrix's 1-norm.

use crate::kernels::gemm::Triangle;
use crate::kernels::known_answers::Sample;
use crate::kernels::{spread, Kernel};
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::Result;

/// A scratch column with the sum of the magnitudes in each column of `a`, or of its upper
/// triangle.
pub fn column_norms(stream: &Stream, a: &View, part: Triangle) -> Result<View> {
    stream.prove((Family::Solvers, a.prec), "column norms", || {
        let x = Sample::random(150, 3, a.prec, 1);
        let found = column_norms(stream, &x.upload(stream, a.prec)?, Triangle::Both)?;
        let total = |j: usize, _| (0..x.rows).map(|i| x.at(i, j).abs()).sum();
        Sample::from_fn(x.cols, 1, total).is_in(stream, &found, 32.0)
    })?;
    let totals = View::scratch(stream.memory(), a.cols, 1, a.prec)?;
    let kernel = Kernel::new("column norms", a.prec).code(include_str!("column_norms.glsl"));
    let push = Push::default().ptr(a).ptr(&totals);
    stream.launch(&Launch {
        name: "column norms",
        pipeline: &*kernel.pipeline(stream)?,
        push: push
            .uint(a.ld)
            .uint(a.rows)
            .uint(a.cols)
            .uint((part == Triangle::Upper).into()),
        groups: spread(a.cols),
        reads: &[&a.buffer],
        writes: &[&totals.buffer],
        work: None,
    })?;
    Ok(totals)
}
