//! Splits the depth of a product among workgroups, when its result alone cannot fill a device,
//! and among launches, when it is too long for one.

use std::ops::Range;

use super::problem::Gemm;
use crate::kernels::known_answers::Sample;
use crate::kernels::{spread, Kernel};
use crate::plan::cuts;
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::Result;

/// Splices `result.glsl` in after a kernel's push constants.
pub fn with_result<'a>(kernel: Kernel<'a>, source: &'static str) -> Kernel<'a> {
    let (before, after) = source.split_once("//RESULT").unwrap_or((source, ""));
    kernel
        .code(before)
        .code(include_str!("result.glsl"))
        .code(after)
}

/// The push constants that `result.glsl` reads.
fn result_push(c: &View, gemm: &Gemm<'_>, alpha: f64, beta: f64) -> Push {
    let push = Push::default()
        .ptr(c)
        .uint(c.ld)
        .uint(gemm.c.rows)
        .uint(gemm.c.cols);
    let push = push.uint(gemm.triangle as usize);
    push.real(alpha, gemm.a.prec).real(beta, gemm.a.prec)
}

/// One launch's stretch of the depth. Split `z` of it writes `z * cols` columns into `c`.
pub struct Pass<'a> {
    pub depth: Range<usize>,
    pub splits: usize,
    pub split_depth: usize,
    pub c: &'a View,
    /// Filled in as far as `result.glsl` reads.
    pub push: Push,
}

/// Runs `gemm` as passes of up to `wanted` splits, each between `split_depth`'s bounds.
pub fn in_passes(
    stream: &Stream,
    gemm: &Gemm<'_>,
    wanted: usize,
    split_depth: Range<usize>,
    mut launch: impl FnMut(Pass<'_>) -> Result<()>,
) -> Result<()> {
    let (c, depth, sums) = (gemm.c, gemm.depth(), gemm.c.prec.accumulator());
    let scratch = stream.memory().scratch_bytes();
    let splits = wanted
        .min(depth / split_depth.start)
        .min(scratch / (c.len() * sums.bytes()))
        .max(1);
    let passes = depth.div_ceil(splits * split_depth.end).max(1);
    // Every split starts where a vector load can.
    let split_depth = depth.div_ceil(splits * passes).next_multiple_of(32);
    let direct = splits == 1 && (passes == 1 || c.prec == sums);
    let partial = match direct {
        true => None,
        false => Some(View::scratch(
            stream.memory(),
            c.rows,
            c.cols * splits,
            sums,
        )?),
    };
    let (target, alpha, beta) = partial
        .as_ref()
        .map_or((c, gemm.alpha, gemm.beta), |p| (p, 1.0, 0.0));
    let stretches = cuts(0..depth, splits * split_depth).chain((depth == 0).then_some(0..0));
    for depth in stretches {
        let push = result_push(
            target,
            gemm,
            alpha,
            if depth.start == 0 { beta } else { 1.0 },
        );
        launch(Pass {
            depth,
            splits,
            split_depth,
            c: target,
            push,
        })?;
    }
    partial.map_or(Ok(()), |partial| add_up(stream, gemm, &partial, splits))
}

fn add_up(stream: &Stream, gemm: &Gemm<'_>, partial: &View, splits: usize) -> Result<()> {
    stream.prove(
        (Family::Products, gemm.a.prec),
        ("splits", gemm.c.prec),
        || {
            let terms = Sample::random(150, 3, gemm.c.prec, 1);
            let c = View::scratch(stream.memory(), terms.rows, 1, gemm.c.prec)?;
            let plain = Gemm::new(gemm.a, gemm.b, &c, gemm.transposed);
            add_up(
                stream,
                &plain,
                &terms.upload(stream, partial.prec)?,
                terms.cols,
            )?;
            terms
                .times(&Sample::from_fn(terms.cols, 1, |_, _| 1.0))
                .is_in(stream, &c, 8.0)
        },
    )?;
    let kernel = Kernel::new("add partial sums", partial.prec).matrix("c", gemm.c.prec);
    stream.launch(&Launch {
        name: "add partial sums",
        pipeline: &*with_result(kernel, include_str!("split_k.glsl")).pipeline(stream)?,
        push: result_push(gemm.c, gemm, gemm.alpha, gemm.beta)
            .ptr(partial)
            .uint(splits),
        groups: spread(gemm.c.len().div_ceil(128)),
        reads: &[&partial.buffer],
        writes: &[&gemm.c.buffer],
        work: None,
    })
}
