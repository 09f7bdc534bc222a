//! The Cholesky factor of one diagonal block.

use super::common::{dividing, sample_triangle};
use crate::kernels::known_answers::Sample;
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::Result;

/// The most rows that [`factor_block`] takes.
pub const BLOCK: usize = 128;

/// Factors the upper triangle of `a`, and mirrors the factor below the diagonal, where a solve can
/// read it along columns. The first pivot that is not positive stays on the diagonal.
pub fn factor_block(stream: &Stream, a: &View) -> Result<()> {
    assert!(a.rows == a.cols && a.rows <= BLOCK);
    let name = "cholesky block";
    stream.prove((Family::Solvers, a.prec), name, || {
        let r = sample_triangle(37, a.prec);
        let view = r.transposed_if(true).times(&r).upload(stream, a.prec)?;
        factor_block(stream, &view)?;
        let mirrored = Sample::from_fn(r.rows, r.cols, |i, j| r.at(i.min(j), i.max(j)));
        mirrored.is_in(stream, &view, 32.0)
    })?;
    let kernel = dividing(name, a.prec)
        .define("BLOCK", BLOCK)
        .code(include_str!("cholesky.glsl"));
    stream.launch(&Launch {
        name,
        pipeline: &*kernel.pipeline(stream)?,
        push: Push::default().ptr(a).uint(a.ld).uint(a.rows),
        groups: [1; 3],
        reads: &[],
        writes: &[&a.buffer],
        work: None,
    })
}
