//! Splits the depth of a product among workgroups, when its result alone cannot fill a device,
//! and among launches, when it is too long for one.

use std::ops::Range;

use super::gemm::Gemm;
use super::known_answers::Sample;
use super::{spread, Kernel};
use crate::plan::cuts;
use crate::runtime::{Device, Family, Launch, Push, Stream, View};
use crate::vulkan::{Caps, DeviceKind};
use crate::Result;

/// The most that a job's short-lived buffers, such as partial sums, should take.
pub fn scratch_bytes(device: &Device) -> usize {
    (device.working_capacity() / 16)
        .min(64 << 20)
        .min(device.largest_buffer())
}

/// How many workgroups run side by side, at one to a multiprocessor.
pub fn cores(caps: &Caps) -> usize {
    caps.cores.unwrap_or(match caps.kind {
        DeviceKind::Discrete => 64,
        DeviceKind::Integrated | DeviceKind::Virtual => 16,
        DeviceKind::Software => 4,
    })
}

/// Splices `result.glsl` in after a kernel's push constants.
pub fn with_result<'a>(kernel: Kernel<'a>, source: &'static str) -> Kernel<'a> {
    let (before, after) = source.split_once("//RESULT").unwrap_or((source, ""));
    kernel
        .code(before)
        .code(include_str!("result.glsl"))
        .code(after)
}

/// The push constants that `result.glsl` reads.
fn result_push(c: &View, gemm: &Gemm<'_>, alpha: f32, beta: f32) -> Push {
    let push = Push::default()
        .ptr(c)
        .uint(c.ld)
        .uint(gemm.c.rows)
        .uint(gemm.c.cols);
    push.uint(gemm.triangle as usize).float(alpha).float(beta)
}

/// One launch's stretch of the depth. Part `z` of it writes `z * cols` columns into `c`.
pub struct Pass<'a> {
    pub depth: Range<usize>,
    pub parts: usize,
    pub part_depth: usize,
    pub c: &'a View,
    /// Filled in as far as `result.glsl` reads.
    pub push: Push,
}

/// Runs `gemm` as passes of up to `wanted` parts, each between `part_depth`'s bounds.
pub fn in_passes(
    stream: &Stream,
    gemm: &Gemm<'_>,
    wanted: usize,
    part_depth: Range<usize>,
    mut launch: impl FnMut(Pass<'_>) -> Result<()>,
) -> Result<()> {
    let (c, depth, sums) = (gemm.c, gemm.depth(), gemm.c.prec.accumulator());
    let scratch = scratch_bytes(stream.device());
    let parts = wanted
        .min(depth / part_depth.start)
        .min(scratch / (c.len() * sums.bytes()))
        .max(1);
    let passes = depth.div_ceil(parts * part_depth.end).max(1);
    // Every part starts where a vector load can.
    let part_depth = depth.div_ceil(parts * passes).next_multiple_of(32);
    let direct = parts == 1 && (passes == 1 || c.prec == sums);
    let partial = match direct {
        true => None,
        false => Some(View::scratch(
            stream.device(),
            c.rows,
            c.cols * parts,
            sums,
        )?),
    };
    let (target, alpha, beta) = partial
        .as_ref()
        .map_or((c, gemm.alpha, gemm.beta), |p| (p, 1.0, 0.0));
    let stretches = cuts(0..depth, parts * part_depth).chain((depth == 0).then_some(0..0));
    for depth in stretches {
        let push = result_push(
            target,
            gemm,
            alpha,
            if depth.start == 0 { beta } else { 1.0 },
        );
        launch(Pass {
            depth,
            parts,
            part_depth,
            c: target,
            push,
        })?;
    }
    partial.map_or(Ok(()), |partial| add_up(stream, gemm, &partial, parts))
}

fn add_up(stream: &Stream, gemm: &Gemm<'_>, partial: &View, parts: usize) -> Result<()> {
    stream.prove(
        (Family::Products, gemm.a.prec),
        ("parts", gemm.c.prec),
        || {
            let terms = Sample::random(150, 3, gemm.c.prec, 1);
            let c = View::scratch(stream.device(), terms.rows, 1, gemm.c.prec)?;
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
    let kernel = Kernel::new("add parts", partial.prec).matrix("c", gemm.c.prec);
    stream.launch(&Launch {
        name: "add parts",
        pipeline: &*with_result(kernel, include_str!("parts.glsl")).pipeline(stream)?,
        push: result_push(gemm.c, gemm, gemm.alpha, gemm.beta)
            .ptr(partial)
            .uint(parts),
        groups: spread(gemm.c.len().div_ceil(128)),
        reads: &[&partial.buffer],
        writes: &[&gemm.c.buffer],
        work: None,
    })
}
