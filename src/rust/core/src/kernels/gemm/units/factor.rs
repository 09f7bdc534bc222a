//! How the kernels that prepare a product read its factors.

use std::ops::Range;

use crate::kernels::gemm::problem::Gemm;
use crate::runtime::{Push, View};

/// Both factors, with only these terms.
pub fn stretch(gemm: &Gemm<'_>, depth: Range<usize>) -> [View; 2] {
    [0, 1].map(|side| {
        let view = [gemm.a, gemm.b][side];
        match gemm.depth_major()[side] {
            true => view.window(depth.clone(), 0..view.cols),
            false => view.window(0..view.rows, depth.clone()),
        }
    })
}

/// The push constants that `pack.glsl` and `survey.glsl` start with: some lines and terms
/// of one factor.
pub fn factor_push(
    gemm: &Gemm<'_>,
    side: usize,
    lines: &Range<usize>,
    depth: &Range<usize>,
) -> Push {
    let view = [gemm.a, gemm.b][side];
    let (window, steps) = match gemm.depth_major()[side] {
        true => (view.window(depth.clone(), lines.clone()), [view.ld, 1]),
        false => (view.window(lines.clone(), depth.clone()), [1, view.ld]),
    };
    let push = Push::default().ptr(&window).uint(steps[0]).uint(steps[1]);
    let vectors = gemm.depth_major()[side] && window.is_aligned();
    push.uint(lines.len())
        .uint(depth.len())
        .uint(vectors.into())
}
