//! Matrices in the caller's memory, and the copies between them.

use std::sync::atomic::{AtomicU64, Ordering};

use ggmlvk_core::api::{host, HostMatrix, HostResult, Lease, MatrixMut, MatrixRef, Result, Run};

/// The edge of the tiles that are copied, which keeps a transposition within the cache.
const TILE: usize = 64;

/// A column-major matrix whose columns are `ld` cells apart.
#[derive(Clone, Copy)]
pub struct Matrix {
    start: *mut f64,
    pub shape: [usize; 2],
    ld: usize,
}

// SAFETY: threads write different columns, and read only a matrix that none writes.
unsafe impl Send for Matrix {}
// SAFETY: as above.
unsafe impl Sync for Matrix {}

/// The cells that a copy writes. A triangle has its diagonal.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Triangle { upper: bool },
}

impl Matrix {
    /// # Safety
    /// The cells must outlive the matrix and the leases that it is lent under.
    pub unsafe fn new(start: *mut f64, shape: [usize; 2], ld: usize) -> Self {
        assert!(shape[0] <= ld && !shape.contains(&0));
        Self { start, shape, ld }
    }

    pub fn first_columns(self, cols: usize) -> Self {
        assert!((1..=self.shape[1]).contains(&cols));
        let shape = [self.shape[0], cols];
        Self { shape, ..self }
    }

    fn cell(self, row: usize, col: usize) -> *mut f64 {
        assert!(row < self.shape[0] && col < self.shape[1]);
        self.start.wrapping_add(row + col * self.ld)
    }

    pub fn at(self, row: usize, col: usize) -> f64 {
        // SAFETY: the cell lies in the matrix.
        unsafe { self.cell(row, col).read() }
    }

    /// As [`Matrix::at`], of the transpose if `flipped`.
    pub fn at_flipped(self, flipped: bool, row: usize, col: usize) -> f64 {
        match flipped {
            true => self.at(col, row),
            false => self.at(row, col),
        }
    }

    /// Sets each cell of `part` to `value(row, col)`, which may read that one cell of this matrix.
    pub fn fill(self, part: Part, value: impl Fn(usize, usize) -> f64 + Sync) {
        let [rows, cols] = self.shape;
        let fill_columns = |left: usize| {
            for top in (0..rows).step_by(TILE) {
                for col in left..cols.min(left + TILE) {
                    let (first, end) = match part {
                        Part::Whole => (0, rows),
                        Part::Triangle { upper: true } => (0, col + 1),
                        Part::Triangle { upper: false } => (col, rows),
                    };
                    for row in first.max(top)..end.min(rows).min(top + TILE) {
                        // SAFETY: the cell lies in the matrix, and in this thread's columns.
                        unsafe { self.cell(row, col).write(value(row, col)) };
                    }
                }
            }
        };
        self.for_each_strip(fill_columns);
    }

    /// Calls `work` with the first column of each strip of tiles, on several threads.
    fn for_each_strip(self, work: impl Fn(usize) + Sync) {
        let [rows, cols] = self.shape;
        let lefts = || (0..cols).step_by(TILE);
        // It fails only if it cannot start its threads, and has then done nothing.
        if host::for_each(lefts().collect(), 8 * rows * cols, &work).is_err() {
            lefts().for_each(work);
        }
    }

    /// The largest finite magnitude, or 0.
    pub fn largest(self) -> f64 {
        // The bits of magnitudes are ordered as those are.
        let ([rows, cols], found) = (self.shape, AtomicU64::new(0));
        self.for_each_strip(|left| {
            for col in left..cols.min(left + TILE) {
                let sizes = (0..rows).map(|row| self.at(row, col).abs());
                let most = sizes.filter(|x| x.is_finite()).map(f64::to_bits).max();
                found.fetch_max(most.unwrap_or(0), Ordering::Relaxed);
            }
        });
        f64::from_bits(found.into_inner())
    }

    pub fn copy_from(self, from: Self) {
        self.fill(Part::Whole, |row, col| from.at(row, col));
    }

    pub fn operand(self, lease: &Lease) -> MatrixRef {
        let span = (self.shape[1] - 1) * self.ld + self.shape[0];
        // SAFETY: see `Matrix::new`. A routine writes no operand while a call reads it.
        MatrixRef::Host(unsafe {
            let cells = Run::Real(std::slice::from_raw_parts(self.start, span));
            HostMatrix::borrowed(cells, self.shape, self.ld, lease)
        })
    }

    pub fn result(self, lease: &Lease) -> MatrixMut {
        // SAFETY: see `Matrix::new`. A routine reads no result until its call has finished.
        MatrixMut::Host(unsafe { HostResult::borrowed(self.start, self.shape, self.ld, lease) })
    }
}

/// Memory for a matrix of zeros.
pub fn zeros([rows, cols]: [usize; 2]) -> Result<Vec<f64>> {
    HostResult::owned(rows, cols)?.into_vec()
}
