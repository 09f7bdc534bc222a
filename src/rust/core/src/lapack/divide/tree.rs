//! Cuts a matrix into blocks, and has the host solve the smallest.
//!
//! A vector gets its sign from the last merge that changes it. So it has LAPACK's sign only if the
//! cuts and the deflation are LAPACK's.

use std::ops::Range;

use super::{no_convergence, Side};
use crate::dense::{bidiagonal_svd, tridiagonal_eigen, Dense};
use crate::runtime::parallel;
use crate::{Precision, Result};

/// The most rows of a block that LAPACK does not cut.
const LAPACK_LEAF: usize = 25;
/// The same where the cuts are ours to choose.
const LEAF: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Eigenvectors, where a small value keeps its digits beside large ones, as in `dstemr`.
    Graded,
    /// Eigenvectors, as `dstedc` finds them.
    Tridiagonal,
    /// Singular vectors, as `dbdsdc` finds them.
    Bidiagonal,
}

/// Which matrix has a block's vectors. They are in the block's own columns of it.
#[derive(Clone, Copy)]
pub enum Store {
    Leaves,
    /// That for the blocks at odd depths.
    Odd,
    /// The result, from this row on.
    Even {
        top: usize,
    },
}

#[derive(Clone)]
pub struct Block {
    pub rows: Range<usize>,
    pub store: Store,
}

/// A block that is merged from its halves.
#[derive(Clone)]
pub struct Fork {
    pub whole: Block,
    pub halves: [Block; 2],
    /// The largest entry in its part of the matrix.
    pub scale: f64,
}

/// A matrix whose leaves have been solved.
pub struct Tree {
    pub(super) method: Method,
    pub(super) diagonal: Vec<f64>,
    /// It is 0 between two parts.
    pub(super) beside: Vec<f64>,
    /// The parts into which negligible entries split the matrix.
    pub(super) parts: Vec<Block>,
    /// The merges at each depth, from the whole parts down.
    pub(super) levels: Vec<Vec<Fork>>,
    /// The values of each block, in its own rows and in any order.
    pub(super) values: Vec<f64>,
    /// The vectors of the leaves, for each side.
    pub(super) leaves: Vec<Dense>,
}

impl Tree {
    pub fn new([diagonal, beside]: [Vec<f64>; 2], method: Method) -> Result<Self> {
        if !diagonal.iter().chain(&beside).all(|x| x.is_finite()) {
            return Err(no_convergence());
        }
        let n = diagonal.len();
        let sides = 1 + usize::from(method == Method::Bidiagonal);
        // Products are quickest on columns that start at a multiple of four cells.
        let height = n.min(LEAF).next_multiple_of(4);
        let leaves = (0..sides).map(|_| Dense::zeros(height, n));
        let mut tree = Self {
            method,
            values: diagonal.clone(),
            diagonal,
            beside,
            parts: Vec::new(),
            levels: Vec::new(),
            leaves: leaves.collect::<Result<_>>()?,
        };
        let mut leaves = Vec::new();
        for part in tree.split() {
            let (depth, scale) = (tree.depth(part.len()), tree.largest(&part));
            tree.levels.resize(depth.max(tree.levels.len()), Vec::new());
            let block = tree.grow(part.clone(), 0..depth, (part.start, scale), &mut leaves);
            tree.parts.push(block);
        }
        tree.solve_leaves(&leaves).map(|()| tree)
    }

    fn largest(&self, rows: &Range<usize>) -> f64 {
        let entries = self.diagonal[rows.clone()].iter();
        let entries = entries.chain(&self.beside[rows.start..rows.end - 1]);
        entries.fold(0.0, |most, x| x.abs().max(most))
    }

    /// Drops the negligible entries beside the diagonal, and returns the rows between them.
    fn split(&mut self) -> Vec<Range<usize>> {
        let (n, roundoff) = (self.diagonal.len(), Precision::F64.roundoff());
        let (largest, mut ends) = (self.largest(&(0..n)), vec![0]);
        for (at, link) in self.beside.iter_mut().enumerate() {
            let root = |at: usize| self.diagonal[at].abs().sqrt();
            let size = match self.method {
                Method::Bidiagonal if n <= LAPACK_LEAF => break,
                Method::Bidiagonal => 0.9 * largest,
                _ => root(at) * root(at + 1),
            };
            if link.abs() <= roundoff * size {
                *link = 0.0;
                ends.push(at + 1);
            }
        }
        ends.push(n);
        ends.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// How many times a part with this many rows is halved.
    fn depth(&self, rows: usize) -> usize {
        let leaves = match self.method {
            Method::Graded => rows.div_ceil(LEAF),
            Method::Tridiagonal => rows.div_ceil(LAPACK_LEAF),
            Method::Bidiagonal => (rows + 1).div_ceil(LAPACK_LEAF + 1),
        };
        leaves.next_power_of_two().ilog2() as usize
    }

    /// Cuts `rows` once for each of the `depths`, down to the `leaves`. `part` has the first row and
    /// the scale of theirs.
    fn grow(
        &mut self,
        rows: Range<usize>,
        depths: Range<usize>,
        part @ (top, scale): (usize, f64),
        leaves: &mut Vec<Range<usize>>,
    ) -> Block {
        if depths.is_empty() {
            leaves.push(rows.clone());
            let store = Store::Leaves;
            return Block { rows, store };
        }
        let middle = rows.start + rows.len() / 2;
        let second = middle + usize::from(self.method == Method::Bidiagonal);
        let below = depths.start + 1..depths.end;
        let halves = [
            self.grow(rows.start..middle, below.clone(), part, leaves),
            self.grow(second..rows.end, below, part, leaves),
        ];
        let store = [Store::Even { top }, Store::Odd][depths.start % 2];
        let whole = Block { rows, store };
        self.levels[depths.start].push(Fork {
            whole: whole.clone(),
            halves,
            scale,
        });
        whole
    }

    /// The number of a block's vectors on one side, which is also their length.
    pub(super) fn size(&self, rows: &Range<usize>, side: Side) -> usize {
        let is_linked = self.beside.get(rows.end - 1).is_some_and(|&x| x != 0.0);
        let is_wide = self.method == Method::Bidiagonal && is_linked;
        rows.len() + usize::from(is_wide && side == Side::Right)
    }

    /// A cut of a tridiagonal matrix takes a matrix of rank one away. These are the two entries on
    /// its diagonal, for the cut before `row`.
    pub(super) fn shares(&self, row: usize) -> [f64; 2] {
        let Some(link) = self.beside.get(row.wrapping_sub(1)).map(|x| x.abs()) else {
            return [0.0; 2];
        };
        // Where the diagonal falls steeply, equal shares would drown its small entry.
        let [before, after] = [row - 1, row].map(|at| self.diagonal[at].abs());
        let tilt = |large: f64, small: f64| (large / link).min(link / small).clamp(1.0, 1e30);
        match self.method == Method::Graded && link > 0.0 {
            true if before > after => [link * tilt(before, after), link / tilt(before, after)],
            true => [link / tilt(after, before), link * tilt(after, before)],
            false => [link; 2],
        }
    }

    /// The pool's threads share them.
    fn solve_leaves(&mut self, leaves: &[Range<usize>]) -> Result<()> {
        let mut solved = Vec::from_iter(leaves.iter().map(|_| None));
        // A leaf takes as long as a copy of this many bytes for each cell of its vectors.
        let bytes = 512 * leaves.iter().map(|rows| rows.len().pow(2)).sum::<usize>();
        parallel::for_each(
            leaves.iter().zip(&mut solved).collect(),
            bytes,
            |(rows, to)| {
                *to = Some(self.solve_leaf(rows));
            },
        )?;
        for (rows, found) in leaves.iter().zip(solved.into_iter().flatten()) {
            let (values, vectors) = found?;
            self.values[rows.clone()].copy_from_slice(&values);
            for (all, own) in self.leaves.iter_mut().zip(vectors) {
                let cells = all.cells[rows.start * all.rows..].chunks_mut(all.rows);
                for (to, from) in cells.zip(own.columns()) {
                    to[..own.rows].copy_from_slice(from);
                }
            }
        }
        Ok(())
    }

    /// Its values, and its vectors for each side.
    fn solve_leaf(&self, rows: &Range<usize>) -> Result<(Vec<f64>, Vec<Dense>)> {
        let mut values = self.diagonal[rows.clone()].to_vec();
        let mut beside = self.beside[rows.start..][..self.size(rows, Side::Right) - 1].to_vec();
        let vectors = if self.method == Method::Bidiagonal {
            let mut sides = bidiagonal_svd(&mut values, &mut beside)?;
            // A lone last entry gives its sign to the left vector, and any other to the right one.
            if rows.start + 1 == self.values.len() {
                sides.reverse();
            }
            Vec::from(sides)
        } else {
            values[0] -= self.shares(rows.start)[1];
            values[rows.len() - 1] -= self.shares(rows.end)[0];
            vec![tridiagonal_eigen(&mut values, &mut beside)?]
        };
        Ok((values, vectors))
    }
}
