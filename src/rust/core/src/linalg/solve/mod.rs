//! Factorisations and solves. Each gathers its operands on one device, and halves its range of
//! rows or columns recursively, so that nearly all arithmetic is in deep matrix products.
//!
//! No factorisation waits for the host. One that breaks down runs on to its end, and leaves the
//! evidence on the diagonal.

pub mod cholesky;
mod condition;
pub mod lu;
mod site;
pub mod triangular;

use std::ops::Range;

pub use site::{Output, Site};

use crate::kernels::copy::{copy, Mode};
use crate::kernels::gemm::{Gemm, Triangle};
use crate::runtime::{Stream, View};
use crate::Result;

/// How a job ended. After any but `Done`, its output holds nothing of use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// The matrix, or what was made of it, has a missing or infinite value.
    NotFinite,
    /// The pivot with this number, counted from 1, is zero or has the wrong sign.
    BadPivot(usize),
    /// The reciprocal condition number, which is below the tolerance.
    IllConditioned(f64),
    /// The factors grew so much that rounding may have spoilt them.
    Unstable,
}

/// Work to queue on a [`Site`]'s device, whose operands are on their way there already.
pub type Job<T = Outcome> = Box<dyn FnOnce(&Stream) -> Result<T> + Send>;

/// Cuts a range near its middle after a whole number of blocks, unless it fits in one.
fn halves(range: &Range<usize>, block: usize) -> Option<[Range<usize>; 2]> {
    let middle = range.start + range.len().div_ceil(2 * block) * block;
    (range.len() > block).then_some([range.start..middle, middle..range.end])
}

/// `c -= op(a) * b`.
fn subtract(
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
fn diagonal(stream: &Stream, a: &View) -> Result<Vec<f64>> {
    let mut cells = a.window(0..1, 0..a.cols);
    cells.ld += 1;
    let packed = View::scratch(stream.device(), 1, a.cols, a.prec)?;
    copy(stream, &cells, &packed, Mode::PLAIN)?;
    stream.read(&packed.reshaped(a.cols, 1))
}

fn zero_pivot(diagonal: &[f64]) -> Option<Outcome> {
    let index = diagonal.iter().position(|&pivot| pivot == 0.0)?;
    Some(Outcome::BadPivot(index + 1))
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
