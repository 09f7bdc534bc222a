//! A column-major window onto a device buffer.

use std::ops::Range;
use std::sync::Arc;

use super::{Buffer, Device, Memory};
use crate::{Precision, Result};

/// Columns that start at multiples of this can be read with vector loads.
const VECTOR_BYTES: usize = 16;

#[derive(Clone)]
pub struct View {
    pub buffer: Buffer,
    pub prec: Precision,
    pub rows: usize,
    pub cols: usize,
    /// The distance between the starts of two columns, in cells.
    pub ld: usize,
    offset: usize,
    /// Whether the cells between columns belong to nobody, so that a transfer may cover them.
    owns_gaps: bool,
}

impl View {
    /// A new matrix with no gaps, within the memory limit.
    pub fn alloc(memory: Memory<'_>, rows: usize, cols: usize, prec: Precision) -> Result<Self> {
        let bytes = rows.saturating_mul(cols).saturating_mul(prec.bytes());
        Ok(Self::dense(memory.alloc(bytes)?, rows, cols, prec))
    }

    /// A new matrix within the memory limit, with its columns aligned for the fastest products.
    pub fn aligned(memory: Memory<'_>, rows: usize, cols: usize, prec: Precision) -> Result<Self> {
        let whole = Self::alloc(memory, Self::padded_ld(rows, prec), cols, prec)?;
        Ok(Self::padded(whole.buffer, rows, cols, prec))
    }

    /// A new matrix with no gaps: see [`Memory::scratch`].
    pub fn scratch(memory: Memory<'_>, rows: usize, cols: usize, prec: Precision) -> Result<Self> {
        Ok(Self::dense(
            memory.scratch(rows * cols * prec.bytes())?,
            rows,
            cols,
            prec,
        ))
    }

    /// The start of `buffer` as a matrix with no gaps.
    pub fn dense(buffer: Buffer, rows: usize, cols: usize, prec: Precision) -> Self {
        Self {
            buffer,
            prec,
            rows,
            cols,
            ld: rows,
            offset: 0,
            owns_gaps: true,
        }
    }

    /// The start of `buffer` as a matrix whose columns are [`View::padded_ld`] apart.
    pub fn padded(buffer: Buffer, rows: usize, cols: usize, prec: Precision) -> Self {
        Self {
            ld: Self::padded_ld(rows, prec),
            ..Self::dense(buffer, rows, cols, prec)
        }
    }

    /// Aligns columns for vector loads, unless they are so short that the gaps would cost more.
    pub fn padded_ld(rows: usize, prec: Precision) -> usize {
        match rows {
            0..64 => rows,
            _ => rows.next_multiple_of(VECTOR_BYTES / prec.bytes()),
        }
    }

    pub fn device(&self) -> &Arc<Device> {
        self.buffer.device()
    }

    pub fn window(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && cols.end <= self.cols);
        Self {
            buffer: self.buffer.clone(),
            prec: self.prec,
            rows: rows.len(),
            cols: cols.len(),
            ld: self.ld,
            offset: self.offset + rows.start + cols.start * self.ld,
            owns_gaps: self.owns_gaps && rows.len() == self.rows,
        }
    }

    /// The diagonal of a square view, as a row.
    pub fn diagonal(&self) -> Self {
        Self {
            rows: 1,
            ld: self.ld + 1,
            owns_gaps: false,
            ..self.clone()
        }
    }

    /// The same cells in another shape. The view must have no gaps.
    pub fn reshaped(&self, rows: usize, cols: usize) -> Self {
        assert!(self.is_dense() && rows * cols == self.len());
        Self {
            rows,
            cols,
            ld: rows,
            owns_gaps: true,
            ..self.clone()
        }
    }

    pub fn len(&self) -> usize {
        self.rows * self.cols
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is_dense(&self) -> bool {
        self.ld == self.rows || self.cols <= 1
    }

    /// Whether a stream can upload or download the view directly.
    pub fn is_transferable(&self) -> bool {
        self.owns_gaps || self.cols <= 1
    }

    /// Whether every column can be read with vector loads.
    pub fn is_aligned(&self) -> bool {
        self.byte_offset() % VECTOR_BYTES == 0 && Self::aligns([self.ld, self.cols], self.prec)
    }

    /// Whether columns that are `ld` cells apart are all aligned if the first is.
    pub fn aligns([ld, cols]: [usize; 2], prec: Precision) -> bool {
        (ld * prec.bytes()) % VECTOR_BYTES == 0 || cols <= 1
    }

    /// Where the first cell lies in the buffer.
    pub fn byte_offset(&self) -> usize {
        self.offset * self.prec.bytes()
    }

    /// The device address of the first cell.
    pub fn address(&self) -> u64 {
        self.buffer.address() + self.byte_offset() as u64
    }
}
