//! Products with one row or one column, which are bound by memory.

use super::problem::Gemm;
use super::split_k::{in_passes, with_result};
use crate::kernels::runs::{runs, CELL_COST};
use crate::kernels::{cores, Kernel};
use crate::runtime::{Launch, Stream, View};
use crate::Result;

const THREADS: usize = 256;
/// Workgroups that keep one multiprocessor's loads in flight.
const GROUPS_PER_CORE: usize = 16;
// Mesa's software driver ends a shader after 65,535 loop iterations without an error.
const MAX_TERMS_PER_THREAD: usize = 4096;

/// A factor's strides in cells: from one output to the next, and from one term to the next.
fn strides(view: &View, depth_major: bool) -> [usize; 2] {
    if depth_major {
        [view.ld, 1]
    } else {
        [1, view.ld]
    }
}

pub fn run(stream: &Stream, gemm: &Gemm<'_>) -> Result<()> {
    let mut factors = [
        (gemm.a, gemm.depth_major()[0]),
        (gemm.b, gemm.depth_major()[1]),
    ];
    if gemm.c.cols > 1 {
        factors.reverse();
    }
    let [(matrix, depth_major), (vector, vector_depth_major)] = factors;
    let [output_stride, depth_stride] = strides(matrix, depth_major);
    let vector_stride = strides(vector, vector_depth_major)[1];

    let outputs = gemm.c.len();
    let spare_lanes = THREADS / outputs.next_power_of_two().min(THREADS);
    let lanes = match depth_major {
        true => spare_lanes.max(gemm.depth().next_power_of_two().min(32)),
        false => spare_lanes,
    };
    let groups = outputs.div_ceil(THREADS / lanes);
    let wanted = GROUPS_PER_CORE * cores(stream.caps()) / groups;
    in_passes(
        stream,
        gemm,
        wanted.min(512),
        32 * lanes..MAX_TERMS_PER_THREAD * lanes,
        |pass| {
            let kernel = Kernel::new("gemv", matrix.prec).matrix("c", pass.c.prec);
            let from = |view: &View, stride: usize| {
                (view.address() + (pass.depth.start * stride * view.prec.bytes()) as u64)
                    .to_le_bytes()
            };
            let push = pass
                .push
                .bytes(from(matrix, depth_stride))
                .bytes(from(vector, vector_stride));
            let push = push
                .uint(output_stride)
                .uint(depth_stride)
                .uint(vector_stride);
            let push = push.uint(pass.depth.len()).uint(pass.split_depth);
            let push = push.uint(lanes.ilog2() as usize).uint(depth_major.into());
            let pipeline = with_result(kernel, include_str!("gemv.glsl")).pipeline(stream)?;
            let cost = CELL_COST * (THREADS / lanes * pass.split_depth.max(1)) as f64;
            runs(stream, groups * pass.splits, cost).try_for_each(|run| {
                stream.launch(&Launch {
                    name: "gemv",
                    pipeline: &pipeline,
                    push: push.clone().uint(pass.splits).uint(run.first),
                    groups: run.groups,
                    reads: &[&matrix.buffer, &vector.buffer],
                    writes: &[&pass.c.buffer],
                    work: run.work,
                })
            })
        },
    )
}
