//! The sizes of a search, and the layout in which its kernel reads rows.

use std::ops::Range;

use crate::runtime::parallel;
use crate::{Precision, Result};

/// The terms that a workgroup fetches at a time.
pub const SLICE: usize = 8;
/// Views of this precision hold the tables of 32-bit integers.
pub const WHOLE: Precision = Precision::F32;

/// Writes the cells of the row with some number.
pub type Rows<'a> = &'a (dyn Fn(usize, &mut [f64]) + Sync);

/// Rows as tiles, each column by column. Zeros fill the last tile and the last slice.
pub struct Tiles {
    pub(super) count: usize,
    pub(super) bytes: Vec<u8>,
}

/// What is added up over the columns of a query and a point. Numbered as the kernel numbers them.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Score {
    Products,
    /// Of the differences.
    Squares,
    /// Absolute differences.
    Gaps,
    /// As `Squares`, with the square root of the sum.
    Roots,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub score: Score,
    /// In double precision, scores round as the host's do and a tie goes to the lower index. In
    /// single precision it may go either way.
    pub prec: Precision,
    pub points: usize,
    pub columns: usize,
    /// The entries of a list, which are no more than the points.
    pub length: usize,
}

impl Shape {
    /// The side of a workgroup's tile of pairs.
    pub(super) fn tile(self) -> usize {
        512 / self.prec.bytes()
    }

    pub(super) fn depth(self) -> usize {
        self.columns.next_multiple_of(SLICE)
    }

    /// The candidates that a query can keep in one stage: eight standard deviations above their
    /// mean, and enough for the first stage, in which every point is one.
    pub(super) fn room(self) -> usize {
        (self.length + 8 * (2 * self.length).isqrt() + 16).next_multiple_of(self.tile())
    }

    /// The device's memory that each query of a batch takes.
    pub fn query_bytes(self) -> usize {
        let bytes = self.prec.bytes();
        self.depth() * bytes + (self.length + self.room() + 1) * (bytes + WHOLE.bytes())
    }

    /// The tiles of points in each stage.
    pub(super) fn stages(self) -> impl Iterator<Item = Range<usize>> {
        let all = self.points.div_ceil(self.tile());
        std::iter::successors(Some(0..self.length.div_ceil(self.tile())), move |last| {
            (last.end < all).then(|| last.end..all.min(2 * last.end))
        })
    }

    pub fn pack(self, count: usize, rows: Rows<'_>) -> Result<Tiles> {
        let (tile, column_bytes) = (self.tile(), self.tile() * self.prec.bytes());
        let tile_bytes = column_bytes * self.depth();
        let all_bytes = count.div_ceil(tile) * tile_bytes;
        let mut bytes = vec![0; all_bytes];
        let pieces = bytes.chunks_mut(tile_bytes).enumerate().collect();
        parallel::for_each(pieces, all_bytes, |(number, bytes)| {
            let mut cells = vec![0.0; self.columns];
            for (lane, row) in (number * tile..count).take(tile).enumerate() {
                rows(row, &mut cells);
                for (column, &x) in bytes.chunks_mut(column_bytes).zip(&cells) {
                    match self.prec {
                        Precision::F64 => column[8 * lane..][..8].copy_from_slice(&x.to_le_bytes()),
                        _ => column[4 * lane..][..4].copy_from_slice(&(x as f32).to_le_bytes()),
                    }
                }
            }
        })?;
        Ok(Tiles { count, bytes })
    }
}
