//! What the recursive routines share. Each halves its range of rows or columns again and again,
//! so that nearly all of its arithmetic is in deep matrix products.

use std::ops::Range;

use crate::kernels::copy::{copy, Mode};
use crate::kernels::gemm::{Gemm, Triangle};
use crate::runtime::{Stream, View};
use crate::Result;

/// Cuts a range near its middle after a whole number of blocks, unless it fits in one.
pub fn halves(range: &Range<usize>, block: usize) -> Option<[Range<usize>; 2]> {
    let middle = range.start + range.len().div_ceil(2 * block) * block;
    (range.len() > block).then_some([range.start..middle, middle..range.end])
}

/// `c -= op(a) * b`.
pub fn subtract(
    stream: &Stream,
    [c, a, b]: [&View; 3],
    transposed: bool,
    triangle: Triangle,
) -> Result<()> {
    let gemm = Gemm {
        alpha: -1.0,
        beta: 1.0,
        triangle,
        ..Gemm::new(a, b, c, [transposed, false])
    };
    gemm.run(stream)
}

/// Waits for a square view's diagonal.
pub fn diagonal(stream: &Stream, a: &View) -> Result<Vec<f64>> {
    let packed = View::scratch(stream.memory(), 1, a.cols, a.prec)?;
    copy(stream, &a.diagonal(), &packed, Mode::PLAIN)?;
    stream.read(&packed.reshaped(a.cols, 1))
}

/// LAPACK's `info` for a singular triangle: the first zero on its diagonal, counted from 1.
pub fn first_zero(diagonal: &[f64]) -> Option<usize> {
    diagonal
        .iter()
        .position(|&pivot| pivot == 0.0)
        .map(|index| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_cover_a_range_and_meet_between_blocks() {
        for length in 1..200 {
            let range = 64..64 + length;
            match halves(&range, 32) {
                None => assert!(length <= 32),
                Some([first, second]) => {
                    assert_eq!(
                        (first.start, first.end, second.end),
                        (64, second.start, range.end)
                    );
                    assert!(first.len() % 32 == 0 && (1..=first.len()).contains(&second.len()));
                }
            }
        }
    }
}
