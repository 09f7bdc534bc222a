//! The product of two sparse matrices, by Gustavson's method on the host's threads.
//!
//! Each cell adds its terms in their order, so the product of a matrix with its own transpose is
//! exactly symmetric.

use std::ops::Range;

use super::host::{check, PIECES_PER_TURN, PIECE_TERMS};
use super::panel::try_each;
use crate::dense::Dense;
use crate::matrix::{Scope, Sparse};
use crate::plan::cuts;
use crate::runtime::{try_collect, HostResult};
use crate::Result;

/// The columns of a factor as it enters the product.
pub struct Columns {
    starts: Vec<u32>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Columns {
    pub async fn new(scope: &Scope<'_>, x: &Sparse, transposed: bool) -> Result<Self> {
        let turns = cuts(0..x.entries(), 8 * PIECE_TERMS);
        let mut starts = try_collect(x.starts().iter().copied())?;
        if transposed {
            starts = try_collect(std::iter::repeat_n(0, x.shape()[0] + 1))?;
            for turn in turns.clone() {
                x.read_indices(|all| {
                    all[turn]
                        .iter()
                        .for_each(|&row| starts[row as usize + 1] += 1);
                    Ok(())
                })?;
                scope.finish().await;
            }
            (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        }
        let mut next = try_collect(starts.iter().copied())?;
        let mut indices = try_collect(std::iter::repeat_n(0, x.entries()))?;
        let (mut values, mut col) = (Dense::zeros(x.entries(), 1)?.cells, 0);
        for turn in turns {
            x.read_indices(|rows| {
                x.read_values(|given| {
                    for entry in turn {
                        while x.column(col).end <= entry {
                            col += 1;
                        }
                        let row = rows[entry] as usize;
                        let (line, index) = if transposed { (row, col) } else { (col, row) };
                        let place = next[line] as usize;
                        (indices[place], values[place]) = (index as u32, given[entry]);
                        next[line] += 1;
                    }
                    Ok(())
                })
            })?;
            scope.finish().await;
        }
        Ok(Self {
            starts,
            indices,
            values,
        })
    }

    fn column(&self, col: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + '_ {
        self.entries(self.starts[col] as usize..self.starts[col + 1] as usize)
    }

    /// The entries of a column that lie in these `rows`.
    pub fn within(
        &self,
        col: usize,
        rows: &Range<usize>,
    ) -> impl Iterator<Item = (usize, f64)> + '_ {
        let first = self.starts[col] as usize;
        let own = &self.indices[first..self.starts[col + 1] as usize];
        let place = |bound: usize| first + own.partition_point(|&row| (row as usize) < bound);
        self.entries(place(rows.start)..place(rows.end))
    }

    fn entries(&self, entries: Range<usize>) -> impl ExactSizeIterator<Item = (usize, f64)> + '_ {
        let pairs = self.indices[entries.clone()]
            .iter()
            .zip(&self.values[entries]);
        pairs.map(|(&index, &value)| (index as usize, value))
    }
}

/// `to = op(a) * op(b)`.
pub async fn multiply(
    scope: &Scope<'_>,
    [a, b]: [&Sparse; 2],
    transposed: [bool; 2],
    to: &HostResult,
) -> Result<()> {
    check(scope, a).await?;
    check(scope, b).await?;
    let [rows, cols] = to.shape();
    if rows == 0 {
        return Ok(());
    }
    let a = Columns::new(scope, a, transposed[0]).await?;
    let b = Columns::new(scope, b, transposed[1]).await?;
    let piece = |own: Range<usize>| {
        let mut sums = Dense::zeros(rows, own.len())?;
        for (col, sums) in own.clone().zip(sums.columns_mut()) {
            for (k, factor) in b.column(col) {
                a.column(k)
                    .for_each(|(row, value)| sums[row] += value * factor);
            }
        }
        to.window(0..rows, own).assign(&sums.cells)
    };
    let (mut pieces, mut first, mut terms) = (Vec::new(), 0, 0);
    for col in 0..cols {
        terms += rows
            + b.column(col)
                .map(|(k, _)| 1 + a.column(k).len())
                .sum::<usize>();
        let is_last = col + 1 == cols;
        if terms >= PIECE_TERMS || is_last {
            pieces.push(first..col + 1);
            (first, terms) = (col + 1, 0);
        }
        if pieces.len() == PIECES_PER_TURN || is_last {
            let bytes = (pieces.len() - 1) * 8 * PIECE_TERMS;
            try_each(std::mem::take(&mut pieces), bytes, piece)?;
            scope.finish().await;
        }
    }
    Ok(())
}
