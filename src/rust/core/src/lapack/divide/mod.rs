//! The eigenvectors of a symmetric tridiagonal matrix, or the singular vectors of an upper bidiagonal
//! one, by divide and conquer. The host's LAPACK solves small blocks, and the device merges them.
//!
//! A bidiagonal matrix is cut at a row, which belongs to neither half. Each block but the last then has
//! one more column than it has rows, and so one more right vector.

mod deflate;
mod lower;
mod merge;
mod order;
mod tree;

pub use lower::Turns;
pub use tree::{Method, Tree};

use crate::runtime::{Stream, View};
use crate::{Error, Precision, Result};

pub fn no_convergence() -> Error {
    Error::Kernel("The decomposition did not converge.".into())
}

/// Eigenvectors count as right vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Right,
    Left,
}

/// The values, with the largest first.
pub struct Spectrum {
    pub values: Vec<f64>,
    /// The column of the vectors that belongs to each value.
    pub order: Vec<usize>,
    /// The right vectors and then the left ones, as far as they were asked for.
    pub vectors: Vec<View>,
}

/// Merges all blocks. `sides` is 1 for the right vectors, or 2 for the left ones too.
pub fn conquer(mut tree: Tree, stream: &Stream, prec: Precision, sides: usize) -> Result<Spectrum> {
    let vectors = merge::all_levels(&mut tree, stream, prec, sides)?;
    let order = match tree.method {
        Method::Bidiagonal => order::by_selection(tree.values.iter().map(|x| -x)),
        // LAPACK puts the smallest eigenvalue first, and R reverses that.
        _ => Vec::from_iter(order::by_selection(tree.values.clone()).into_iter().rev()),
    };
    Ok(Spectrum {
        values: order.iter().map(|&i| tree.values[i]).collect(),
        order,
        vectors,
    })
}
