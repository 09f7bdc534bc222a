//! The eigenvectors of a symmetric tridiagonal matrix, or the singular vectors of an upper bidiagonal
//! one, by divide and conquer. The host's LAPACK solves small blocks, and the device merges them.
//!
//! A bidiagonal matrix is cut at a row, which belongs to neither half. Each block but the last then has
//! one more column than it has rows, and so one more right vector.

mod deflate;
mod merge;

use std::ops::Range;

use crate::dense::{bidiagonal_svd, tridiagonal_eigen, Dense};
use crate::runtime::{Stream, View};
use crate::{Error, Precision, Result};

/// The most rows of a block that the host solves.
const LEAF: usize = 48;

pub fn no_convergence() -> Error {
    Error::Kernel("The decomposition did not converge.".into())
}

/// Eigenvectors count as right vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Right,
    Left,
}

/// A matrix whose leaves have been solved.
pub struct Tree {
    is_svd: bool,
    diagonal: Vec<f64>,
    beside: Vec<f64>,
    /// The blocks at each depth, from the whole matrix down.
    levels: Vec<Vec<Range<usize>>>,
    /// The values of each block, in its own rows and in any order.
    values: Vec<f64>,
    /// For each side, the vectors of each leaf, in its own rows and from the first column on.
    leaves: Vec<Dense>,
}

/// The values, with the largest first.
pub struct Spectrum {
    pub values: Vec<f64>,
    /// The column of the vectors that belongs to each value.
    pub order: Vec<usize>,
    /// The right vectors and then the left ones, as far as they were asked for.
    pub vectors: Vec<View>,
}

impl Tree {
    /// This calls LAPACK, so it must run on the caller's thread.
    pub fn new([diagonal, beside]: [Vec<f64>; 2], is_svd: bool) -> Result<Self> {
        if !diagonal.iter().chain(&beside).all(|x| x.is_finite()) {
            return Err(no_convergence());
        }
        let n = diagonal.len();
        let (values, levels) = (
            diagonal.clone(),
            vec![Vec::from([0; 1].map(|start| start..n))],
        );
        let mut tree = Self {
            is_svd,
            diagonal,
            beside,
            levels,
            values,
            leaves: Vec::new(),
        };
        let mut blocks = tree.levels[0].clone();
        while blocks.iter().any(|block| block.len() > LEAF) {
            blocks = blocks.iter().flat_map(|block| tree.halves(block)).collect();
            tree.levels.push(blocks.clone());
        }
        let width = n.min(LEAF + 1);
        tree.leaves = (0..=usize::from(is_svd))
            .map(|_| Dense::zeros(n, width))
            .collect::<Result<_>>()?;
        blocks
            .into_iter()
            .try_for_each(|block| tree.solve_leaf(block))?;
        Ok(tree)
    }

    fn halves(&self, block: &Range<usize>) -> [Range<usize>; 2] {
        // Products are quickest on halves that start at a multiple of four cells.
        let gap = usize::from(self.is_svd);
        let second = (block.start + block.len() / 2 + 2) / 4 * 4;
        [block.start..second - gap, second..block.end]
    }

    /// The number of a block's vectors on one side, which is also their length.
    fn size(&self, block: &Range<usize>, side: Side) -> usize {
        block.len()
            + usize::from(self.is_svd && side == Side::Right && block.end < self.diagonal.len())
    }

    fn solve_leaf(&mut self, block: Range<usize>) -> Result<()> {
        let mut beside =
            self.beside[block.start..block.start + self.size(&block, Side::Right) - 1].to_vec();
        let values = &mut self.values[block.clone()];
        let vectors = if self.is_svd {
            Vec::from(bidiagonal_svd(values, &mut beside)?)
        } else {
            // Each cut takes a matrix of rank one away.
            let cut = |at: usize| self.beside.get(at.wrapping_sub(1)).map_or(0.0, |x| x.abs());
            values[0] -= cut(block.start);
            values[block.len() - 1] -= cut(block.end);
            vec![tridiagonal_eigen(values, &mut beside)?]
        };
        for (all, own) in self.leaves.iter_mut().zip(vectors) {
            for (to, from) in all.columns_mut().zip(own.columns()) {
                to[block.start..][..own.rows].copy_from_slice(from);
            }
        }
        Ok(())
    }

    /// Merges all blocks. `sides` is 0 for the values alone, 1 for the right vectors too, or 2 for both.
    pub fn merge(mut self, stream: &Stream, prec: Precision, sides: usize) -> Result<Spectrum> {
        let vectors = merge::all_levels(&mut self, stream, prec, sides)?;
        let mut order = Vec::from_iter(0..self.values.len());
        order.sort_by(|&i, &j| self.values[j].total_cmp(&self.values[i]));
        Ok(Spectrum {
            values: order.iter().map(|&i| self.values[i]).collect(),
            order,
            vectors,
        })
    }
}
