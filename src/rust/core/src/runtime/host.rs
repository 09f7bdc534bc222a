//! Matrices in the caller's memory, which worker threads may touch only while a lease lasts.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, PoisonError, RwLock};

use super::{parallel, prefer_huge_pages, require_host_memory, try_collect};
use crate::plan::{cuts, overlap};
use crate::precision::NA_REAL;
use crate::threads::lock;
use crate::{Error, Result};

/// Permission to touch borrowed memory. Revoking it waits only for the copies under way, so an
/// interrupt never waits for a device.
#[derive(Clone, Default)]
pub struct Lease(Arc<RwLock<bool>>);

impl Lease {
    pub fn revoke(&self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = true;
    }

    fn hold<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let revoked = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if *revoked {
            return Err(Error::cancelled());
        }
        work()
    }
}

#[derive(Clone, Copy)]
enum Start {
    Real(*const f64),
    Integer(*const i32),
}

/// Consecutive cells of a host matrix.
#[derive(Clone, Copy)]
pub enum Run<'a> {
    Real(&'a [f64]),
    /// Integers or logicals, where the smallest value stands for `NA`.
    Integer(&'a [i32]),
}

impl Run<'_> {
    #[inline(always)]
    pub fn len(self) -> usize {
        match self {
            Run::Real(cells) => cells.len(),
            Run::Integer(cells) => cells.len(),
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// One cell, as a double.
    #[inline(always)]
    pub fn at(self, place: usize) -> f64 {
        match self {
            Run::Real(cells) => cells[place],
            Run::Integer(cells) if cells[place] == i32::MIN => NA_REAL,
            Run::Integer(cells) => cells[place].into(),
        }
    }

    pub fn part(self, places: std::ops::Range<usize>) -> Self {
        match self {
            Run::Real(cells) => Run::Real(&cells[places]),
            Run::Integer(cells) => Run::Integer(&cells[places]),
        }
    }

    /// Calls `visit` with each cell, as a double, and the matching item of `with`.
    #[inline(always)]
    pub fn zip<T>(self, with: impl Iterator<Item = T>, mut visit: impl FnMut(f64, T)) {
        match self {
            Run::Real(cells) => cells.iter().zip(with).for_each(|(&x, item)| visit(x, item)),
            Run::Integer(cells) => cells.iter().zip(with).for_each(|(&x, item)| {
                visit(if x == i32::MIN { NA_REAL } else { f64::from(x) }, item);
            }),
        }
    }
}

/// A column-major matrix to be read. Its fields bound what unsafe code touches, so they are
/// private to this file.
#[derive(Clone)]
pub struct HostMatrix {
    start: Start,
    /// The row and column of the whole matrix at which this window starts.
    origin: [usize; 2],
    rows: usize,
    cols: usize,
    ld: usize,
    lease: Lease,
    owned: Option<Arc<Vec<f64>>>,
}

// SAFETY: the memory is only read, and only while it is owned or leased.
unsafe impl Send for HostMatrix {}
// SAFETY: as above.
unsafe impl Sync for HostMatrix {}

/// Access to a [`HostMatrix`] while its lease is held.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(&'a HostMatrix);

impl<'a> Reader<'a> {
    /// `len` cells from `(row, col)` on. They may span columns only if there are no gaps.
    #[inline]
    pub fn run(self, row: usize, col: usize, len: usize) -> Run<'a> {
        self.slice(self.0.checked_index(row, col, len), len)
    }

    /// The whole matrix with the gaps between its columns, and its leading dimension.
    pub fn strided(self) -> (Run<'a>, usize) {
        let matrix = self.0;
        match span([matrix.rows, matrix.cols], matrix.ld) {
            0 => (Run::Real(&[]), matrix.ld),
            len => (self.slice(matrix.checked_index(0, 0, 1), len), matrix.ld),
        }
    }

    #[inline]
    fn slice(self, first: usize, len: usize) -> Run<'a> {
        // SAFETY: both callers keep within the matrix, and the lease is held.
        unsafe {
            match self.0.start {
                Start::Real(p) => Run::Real(std::slice::from_raw_parts(p.add(first), len)),
                Start::Integer(p) => Run::Integer(std::slice::from_raw_parts(p.add(first), len)),
            }
        }
    }
}

/// The cells from a matrix's first to its last.
fn span([rows, cols]: [usize; 2], ld: usize) -> usize {
    assert!(rows <= ld);
    match rows.min(cols) {
        0 => 0,
        _ => (cols - 1).saturating_mul(ld).saturating_add(rows),
    }
}

impl HostMatrix {
    fn new(start: Start, len: usize, [rows, cols]: [usize; 2], ld: usize, lease: &Lease) -> Self {
        assert!(
            span([rows, cols], ld) <= len,
            "a slice too short for its matrix"
        );
        Self {
            start,
            origin: [0; 2],
            rows,
            cols,
            ld,
            lease: lease.clone(),
            owned: None,
        }
    }

    /// A matrix of this `shape` in the caller's memory, whose columns are `ld` cells apart.
    ///
    /// # Safety
    /// `cells` must stay valid and unchanged until `lease` is revoked.
    pub unsafe fn borrowed(cells: Run<'_>, shape: [usize; 2], ld: usize, lease: &Lease) -> Self {
        let (start, len) = match cells {
            Run::Real(cells) => (Start::Real(cells.as_ptr()), cells.len()),
            Run::Integer(cells) => (Start::Integer(cells.as_ptr()), cells.len()),
        };
        Self::new(start, len, shape, ld, lease)
    }

    /// A matrix that needs no lease, so that nobody has to wait for its upload.
    pub fn owned(cells: Vec<f64>, rows: usize, cols: usize) -> Self {
        let start = Start::Real(cells.as_ptr());
        let borrowed = Self::new(start, cells.len(), [rows, cols], rows, &Lease::default());
        Self {
            owned: Some(Arc::new(cells)),
            ..borrowed
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    pub fn window(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows);
        assert!(cols.start <= cols.end && cols.end <= self.cols);
        Self {
            origin: [self.origin[0] + rows.start, self.origin[1] + cols.start],
            rows: rows.len(),
            cols: cols.len(),
            ..self.clone()
        }
    }

    pub(crate) fn is_dense(&self) -> bool {
        self.ld == self.rows
    }

    /// Whether it needs no lease.
    pub(crate) fn is_owned(&self) -> bool {
        self.owned.is_some()
    }

    pub(crate) fn holds_doubles(&self) -> bool {
        matches!(self.start, Start::Real(_))
    }

    #[inline]
    fn checked_index(&self, row: usize, col: usize, len: usize) -> usize {
        assert!(row <= self.rows && col < self.cols);
        let columns = if self.is_dense() { self.cols - col } else { 1 };
        assert!(len <= columns * self.rows - row);
        self.origin[0] + row + (self.origin[1] + col) * self.ld
    }

    /// Runs `work` with access to the cells. An interrupt waits for it, so keep it short.
    pub(crate) fn read<T>(&self, work: impl FnOnce(Reader<'_>) -> Result<T>) -> Result<T> {
        self.lease.hold(|| work(Reader(self)))
    }

    /// Calls `visit` with each cell, column by column, on this thread alone.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(f64)) -> Result<()> {
        self.read(|reader| {
            for col in 0..self.cols {
                reader
                    .run(0, col, self.rows)
                    .zip(0..self.rows, |x, _| visit(x));
            }
            Ok(())
        })
    }

    /// The cells as doubles, column by column.
    pub fn to_vec(&self) -> Result<Vec<f64>> {
        let mut cells = Vec::new();
        super::reserve(&mut cells, self.rows * self.cols)?;
        self.for_each(|x| cells.push(x)).map(|()| cells)
    }
}

/// The rows and columns of each part of a result that is being written.
#[derive(Default)]
struct Claims {
    held: Mutex<Vec<[Range<usize>; 2]>>,
    released: Condvar,
}

/// One thread's right to write a part of a result.
struct Claim<'a>(&'a Claims, [Range<usize>; 2]);

impl Claims {
    /// Waits until nobody else writes any cell of `part`.
    fn take(&self, part: [Range<usize>; 2]) -> Claim<'_> {
        let meets =
            |other: &[Range<usize>; 2]| (0..2).all(|n| !overlap(&other[n], &part[n]).is_empty());
        let free = self
            .released
            .wait_while(lock(&self.held), |held| held.iter().any(meets));
        free.unwrap_or_else(PoisonError::into_inner)
            .push(part.clone());
        Claim(self, part)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        lock(&self.0.held).retain(|part| *part != self.1);
        self.0.released.notify_all();
    }
}

/// A column-major matrix of doubles to be written. Its contents start out arbitrary. Clones and
/// windows share its cells, and take turns where they overlap.
#[derive(Clone)]
pub struct HostResult {
    cells: HostMatrix,
    claims: Arc<Claims>,
}

/// Access to a claimed part of a [`HostResult`] while its lease is held.
#[derive(Clone, Copy)]
pub(super) struct Writer<'a>(&'a HostMatrix);

impl<'a> Writer<'a> {
    /// `len` cells from `(row, col)` on. They may span columns only if there are no gaps.
    ///
    /// # Safety
    /// They must lie in the claimed part, and no other run that is in use may have any of them.
    #[inline]
    pub unsafe fn run(self, row: usize, col: usize, len: usize) -> &'a mut [MaybeUninit<f64>] {
        let Start::Real(start) = self.0.start else {
            unreachable!("a result holds doubles")
        };
        let first = self.0.checked_index(row, col, len);
        // SAFETY: the run lies in the matrix, the lease is held, and the caller is its only user.
        unsafe { std::slice::from_raw_parts_mut(start.cast_mut().add(first).cast(), len) }
    }
}

/// Copies at the speed of the C library.
#[inline]
pub(super) fn copy_into(to: &mut [MaybeUninit<f64>], from: &[f64]) {
    // SAFETY: the two element types have one layout.
    to.copy_from_slice(unsafe { std::slice::from_raw_parts(from.as_ptr().cast(), from.len()) });
}

impl HostResult {
    /// A matrix of this `shape` in the caller's memory, whose columns are `ld` cells apart. The
    /// cells between its columns are left alone.
    ///
    /// # Safety
    /// `start` must point to such a matrix, which nothing else uses until `lease` is revoked.
    pub unsafe fn borrowed(start: *mut f64, shape: [usize; 2], ld: usize, lease: &Lease) -> Self {
        let len = span(shape, ld);
        prefer_huge_pages(start.cast(), len * size_of::<f64>());
        Self {
            cells: HostMatrix::new(Start::Real(start), len, shape, ld, lease),
            claims: Arc::default(),
        }
    }

    /// A matrix of zeros, whose cells [`HostResult::into_vec`] hands over.
    pub fn owned(rows: usize, cols: usize) -> Result<Self> {
        require_host_memory(rows.saturating_mul(cols).saturating_mul(size_of::<f64>()))?;
        let mut cells = vec![0.0; rows * cols];
        // SAFETY: the result keeps the vector alive, and reads it only after revoking the lease.
        let mut result =
            unsafe { Self::borrowed(cells.as_mut_ptr(), [rows, cols], rows, &Lease::default()) };
        result.cells.owned = Some(Arc::new(cells));
        Ok(result)
    }

    /// All the cells of an owned result, column by column. No clone can write them after this.
    pub fn into_vec(self) -> Result<Vec<f64>> {
        let cells = self
            .cells
            .owned
            .ok_or_else(|| Error::internal("a borrowed result"))?;
        self.cells.lease.revoke();
        Arc::try_unwrap(cells).or_else(|shared| try_collect(shared.iter().copied()))
    }

    pub fn rows(&self) -> usize {
        self.cells.rows
    }

    pub fn cols(&self) -> usize {
        self.cells.cols
    }

    pub fn shape(&self) -> [usize; 2] {
        self.cells.shape()
    }

    pub fn window(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        Self {
            cells: self.cells.window(rows, cols),
            claims: self.claims.clone(),
        }
    }

    pub(super) fn is_dense(&self) -> bool {
        self.cells.is_dense()
    }

    /// Runs `work` with access to these rows and columns. An interrupt waits for it, so keep it
    /// short.
    pub(super) fn write<T>(
        &self,
        rows: &Range<usize>,
        cols: &Range<usize>,
        work: impl FnOnce(Writer<'_>) -> Result<T>,
    ) -> Result<T> {
        let [top, left] = self.cells.origin;
        let _claim = self.claims.take([
            top + rows.start..top + rows.end,
            left + cols.start..left + cols.end,
        ]);
        self.cells.lease.hold(|| work(Writer(&self.cells)))
    }

    /// Gives these columns of a square matrix, below the diagonal, the cells that lie opposite.
    pub(crate) fn mirror(&self, cols: Range<usize>) -> Result<()> {
        const STRIP: usize = 32;
        let order = self.rows();
        let (bytes, strips) = (8 * order * cols.len(), cuts(cols, STRIP).collect());
        self.write(&(0..order), &(0..order), |writer| {
            parallel::for_each(strips, bytes, |strip: Range<usize>| {
                for far in strip.start + 1..order {
                    let near = strip.start..strip.end.min(far);
                    // SAFETY: the whole matrix is claimed, and only this strip uses its rows above
                    // the diagonal.
                    let above = unsafe { writer.run(near.start, far, near.len()) };
                    for (col, cell) in near.zip(above) {
                        // SAFETY: only this strip uses its columns below the diagonal.
                        let below = unsafe { writer.run(far, col, 1) };
                        below[0] = *cell;
                    }
                }
            })
        })
    }

    /// Writes every cell, column by column, on this thread alone.
    pub(crate) fn assign(&self, values: &[f64]) -> Result<()> {
        let [rows, cols] = self.shape();
        assert_eq!(values.len(), rows * cols);
        self.write(&(0..rows), &(0..cols), |writer| {
            for (col, values) in values.chunks(rows.max(1)).enumerate() {
                // SAFETY: the whole matrix is claimed, and the runs are used one at a time.
                copy_into(unsafe { writer.run(0, col, rows) }, values);
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use super::*;

    #[test]
    fn a_revoked_lease_bars_access() {
        let (cells, lease) = ([1.0, 2.0], Lease::default());
        // SAFETY: `cells` outlives the matrix.
        let matrix = unsafe { HostMatrix::borrowed(Run::Real(&cells), [2, 1], 2, &lease) };
        assert_eq!(matrix.read(|_| Ok(7)), Ok(7));
        lease.revoke();
        assert_eq!(matrix.read(|_| Ok(7)), Err(Error::cancelled()));
    }

    #[test]
    #[should_panic = "too short"]
    fn a_matrix_cannot_be_larger_than_its_cells() {
        HostMatrix::owned(vec![0.0; 3], 1 << 33, 1 << 33);
    }

    #[test]
    fn threads_that_write_the_same_cells_take_turns() {
        let result = HostResult::owned(999, 40).unwrap();
        let writing = std::sync::atomic::AtomicBool::new(false);
        std::thread::scope(|scope| {
            for cols in [0..21, 20..40] {
                let (window, writing) = (result.window(0..999, cols), &writing);
                let alone = move |_: Writer<'_>| {
                    assert!(!writing.swap(true, Ordering::SeqCst));
                    std::thread::yield_now();
                    writing.store(false, Ordering::SeqCst);
                    Ok(())
                };
                scope.spawn(move || {
                    (0..2000)
                        .try_for_each(|_| window.write(&(0..999), &(0..window.cols()), alone))
                        .unwrap()
                });
            }
        });
    }

    #[test]
    fn a_result_that_was_handed_over_takes_no_more_writes() {
        let result = HostResult::owned(2, 2).unwrap();
        let late = result.window(1..2, 0..2);
        late.assign(&[1.0, 2.0]).unwrap();
        assert_eq!(result.into_vec(), Ok(vec![0.0, 1.0, 0.0, 2.0]));
        assert_eq!(late.assign(&[3.0, 4.0]), Err(Error::cancelled()));
    }
}
