//! Small matrices for the tests that a kernel must pass before it is trusted. Each test stands
//! beside its kernel's launcher, and runs the very variant that is about to be used.

use crate::log::{self, Level};
use crate::precision::is_na;
use crate::runtime::{HostMatrix, Scales, Stream, View};
use crate::{Precision, Result};

/// A column-major matrix on the host.
pub struct Sample {
    pub rows: usize,
    pub cols: usize,
    pub cells: Vec<f64>,
}

impl Sample {
    pub fn from_fn(rows: usize, cols: usize, cell: impl Fn(usize, usize) -> f64) -> Self {
        let mut cells = Vec::with_capacity(rows * cols);
        (0..cols).for_each(|j| cells.extend((0..rows).map(|i| cell(i, j))));
        Self { rows, cols, cells }
    }

    /// Numbers between -1 and 1 that use all the digits of `prec`.
    pub fn random(rows: usize, cols: usize, prec: Precision, seed: u64) -> Self {
        Self::from_fn(rows, cols, |i, j| {
            let index = (seed << 32) + (i + j * rows + 1) as u64;
            let mixed = index.wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let mixed = (mixed ^ (mixed >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            prec.round(mixed as i64 as f64 / i64::MAX as f64)
        })
    }

    pub fn at(&self, i: usize, j: usize) -> f64 {
        self.cells[i + j * self.rows]
    }

    pub fn transposed_if(&self, transposed: bool) -> Self {
        match transposed {
            true => Self::from_fn(self.cols, self.rows, |i, j| self.at(j, i)),
            false => Self::from_fn(self.rows, self.cols, |i, j| self.at(i, j)),
        }
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = Self::from_fn(self.rows, other.cols, |_, _| 0.0);
        for (j, sums) in product.cells.chunks_mut(self.rows).enumerate() {
            for (k, column) in self.cells.chunks(self.rows).enumerate() {
                let factor = other.at(k, j);
                sums.iter_mut()
                    .zip(column)
                    .for_each(|(sum, x)| *sum += x * factor);
            }
        }
        product
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::from_fn(self.rows, self.cols, |i, j| self.at(i, j) + other.at(i, j))
    }

    /// Whether each cell is within `roundoffs` of `prec` of the other's.
    pub fn is_near(&self, other: &Self, prec: Precision, roundoffs: f64) -> bool {
        let mut pairs = self.cells.iter().zip(&other.cells);
        pairs.all(|(x, y)| (x - y).abs() <= roundoffs * prec.roundoff())
    }

    /// A copy in scratch memory.
    pub fn upload(&self, stream: &Stream, prec: Precision) -> Result<View> {
        let view = View::scratch(stream.memory(), self.rows, self.cols, prec)?;
        let from = HostMatrix::owned(self.cells.clone(), self.rows, self.cols);
        stream
            .upload(&from, &Scales::default(), &view)
            .map(|()| view)
    }

    /// Whether `found` has these cells, to within `roundoffs` of its precision. With none, it must
    /// have them as that precision rounds them.
    pub fn is_in(&self, stream: &Stream, found: &View, roundoffs: f64) -> Result<bool> {
        let prec = found.prec;
        let agrees = |(found, &expected): (f64, &f64)| match expected.is_finite() {
            true if roundoffs > 0.0 => {
                (found - expected).abs() <= roundoffs * prec.roundoff() * expected.abs().max(1.0)
            }
            false if expected.is_nan() => found.is_nan() && is_na(found) == is_na(expected),
            _ => found == prec.round(expected),
        };
        let cells = stream.read(found)?.into_iter().zip(&self.cells);
        let wrong = cells.enumerate().find(|(_, pair)| !agrees(*pair));
        if let Some((at, (found, expected))) = wrong {
            log::write(Level::Info, || {
                let (row, col) = (at % self.rows, at / self.rows);
                format!("known-answer test: cell ({row}, {col}) is {found:e}, not {expected:e}")
            });
        }
        Ok(wrong.is_none())
    }
}
