//! Small dense steps on the host, by the BLAS and LAPACK that the program is linked with. They run
//! on the caller's thread, since a LAPACK's error handler may belong to the caller. Only those for
//! banded matrices may run on any.

mod banded;
mod symmetric;

use std::ffi::{c_char, c_int};

pub use banded::{bidiagonal_svd, plane_rotation, tridiagonal_eigen};
pub use symmetric::{Driver, Routine};

use crate::runtime::{require_host_memory, HostMatrix};
use crate::{Error, Result};

type Int = *const c_int;
type Letter = *const c_char;

// Fortran passes the length of each string after the other arguments.
#[cfg_attr(test, link(name = "lapack"), link(name = "blas"))]
extern "C" {
    fn dgemm_(
        transa: Letter,
        transb: Letter,
        m: Int,
        n: Int,
        k: Int,
        alpha: *const f64,
        a: *const f64,
        lda: Int,
        b: *const f64,
        ldb: Int,
        beta: *const f64,
        c: *mut f64,
        ldc: Int,
        transa_len: usize,
        transb_len: usize,
    );
    fn dgemv_(
        trans: Letter,
        m: Int,
        n: Int,
        alpha: *const f64,
        a: *const f64,
        lda: Int,
        x: *const f64,
        incx: Int,
        beta: *const f64,
        y: *mut f64,
        incy: Int,
        trans_len: usize,
    );
    fn dpotrf_(uplo: Letter, n: Int, a: *mut f64, lda: Int, info: *mut c_int, uplo_len: usize);
    fn dgesdd_(
        jobz: Letter,
        m: Int,
        n: Int,
        a: *mut f64,
        lda: Int,
        s: *mut f64,
        u: *mut f64,
        ldu: Int,
        vt: *mut f64,
        ldvt: Int,
        work: *mut f64,
        lwork: Int,
        iwork: *mut c_int,
        info: *mut c_int,
        jobz_len: usize,
    );
}

/// A column-major matrix with no gaps.
#[derive(Clone, Debug)]
pub struct Dense {
    pub rows: usize,
    pub cols: usize,
    pub cells: Vec<f64>,
}

/// A column-major matrix whose columns are `ld` cells apart.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub shape: [usize; 2],
    pub ld: usize,
    pub cells: &'a [f64],
}

/// `u * diag(values) * vt`, with the largest value first.
pub struct Svd {
    pub values: Vec<f64>,
    pub u: Dense,
    pub vt: Dense,
}

fn int(count: usize) -> Result<c_int> {
    c_int::try_from(count)
        .map_err(|_| Error::Input("A matrix is too large for the host's BLAS.".into()))
}

fn converged(info: c_int, routine: &str) -> Result<()> {
    match info {
        0 => Ok(()),
        _ => Err(Error::Kernel(
            format!("LAPACK's {routine} failed with the code {info}.").into(),
        )),
    }
}

/// Calls a `routine` with its `work`, `lwork` and `info`: first as a query, and then with the
/// workspace that it asks for. That sets the size of its blocks, and with that the last bits.
fn with_workspace(routine: &str, mut call: impl FnMut(*mut f64, Int, *mut c_int)) -> Result<()> {
    let (mut best, mut info) = (0.0, 0);
    call(&mut best, &-1, &mut info);
    converged(info, routine)?;
    let mut work = Dense::zeros(best as usize, 1)?;
    call(work.cells.as_mut_ptr(), &int(work.rows)?, &mut info);
    converged(info, routine)
}

impl Strided<'_> {
    /// The leading dimension, once it is known that the BLAS will stay within the cells.
    fn checked_ld(self) -> Result<c_int> {
        let [rows, cols] = self.shape;
        assert!(
            rows <= self.ld
                && (rows.min(cols) == 0 || (cols - 1) * self.ld + rows <= self.cells.len())
        );
        int(self.ld.max(1))
    }
}

impl Dense {
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        require_host_memory(rows.saturating_mul(cols).saturating_mul(size_of::<f64>()))?;
        Ok(Self {
            rows,
            cols,
            cells: vec![0.0; rows * cols],
        })
    }

    pub fn from_fn(rows: usize, cols: usize, cell: impl Fn(usize, usize) -> f64) -> Result<Self> {
        let mut matrix = Self::zeros(rows, cols)?;
        for (j, column) in matrix.cells.chunks_mut(rows.max(1)).enumerate() {
            column
                .iter_mut()
                .enumerate()
                .for_each(|(i, x)| *x = cell(i, j));
        }
        Ok(matrix)
    }

    pub fn identity(n: usize) -> Result<Self> {
        Self::from_fn(n, n, |i, j| f64::from(i == j))
    }

    /// Numbers spread evenly over (-1, 1), which depend on `seed` alone. This is SplitMix64.
    pub fn noise(rows: usize, cols: usize, seed: u64) -> Result<Self> {
        Self::from_fn(rows, cols, |i, j| {
            let mut z =
                ((seed << 40) + (i + j * rows) as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
            (z ^ (z >> 31)) as i64 as f64 / i64::MAX as f64
        })
    }

    pub fn copy_of(matrix: &HostMatrix) -> Result<Self> {
        Ok(Self {
            rows: matrix.rows(),
            cols: matrix.cols(),
            cells: matrix.to_vec()?,
        })
    }

    pub fn into_host(self) -> HostMatrix {
        HostMatrix::owned(self.cells, self.rows, self.cols)
    }

    pub fn at(&self, i: usize, j: usize) -> f64 {
        self.cells[i + j * self.rows]
    }

    pub fn columns(&self) -> impl Iterator<Item = &[f64]> {
        self.cells.chunks(self.rows.max(1))
    }

    pub fn columns_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        self.cells.chunks_mut(self.rows.max(1))
    }

    /// A positive definite matrix with its Cholesky factor in place of its upper triangle.
    pub fn cholesky(mut self) -> Result<Self> {
        assert!(self.rows > 0 && self.cells.len() == self.rows * self.rows);
        let (order, mut info) = (int(self.rows)?, 0);
        let cells = self.cells.as_mut_ptr();
        // SAFETY: the matrix is square, and has these cells.
        unsafe { dpotrf_(c"U".as_ptr(), &order, cells, &order, &mut info, 1) };
        converged(info, "dpotrf").map(|()| self)
    }

    pub fn first_columns(&self, cols: usize) -> Result<Self> {
        Self::from_fn(self.rows, cols, |i, j| self.at(i, j))
    }

    pub fn append_columns(&mut self, other: &Self) -> Result<()> {
        assert_eq!(self.rows, other.rows);
        crate::runtime::reserve(&mut self.cells, other.cells.len())?;
        self.cells.extend(&other.cells);
        self.cols += other.cols;
        Ok(())
    }

    pub fn strided(&self) -> Strided<'_> {
        Strided {
            shape: [self.rows, self.cols],
            ld: self.rows,
            cells: &self.cells,
        }
    }

    /// `op(self) * op(other)`.
    pub fn times(&self, other: &Self, transposed: [bool; 2]) -> Result<Self> {
        let rows = if transposed[0] { self.cols } else { self.rows };
        let mut product = Self::zeros(
            rows,
            if transposed[1] {
                other.rows
            } else {
                other.cols
            },
        )?;
        product.gemm(1.0, [self.strided(), other.strided()], transposed, 0.0)?;
        Ok(product)
    }

    /// `self = alpha * op(a) * op(b) + beta * self`.
    pub fn gemm(
        &mut self,
        alpha: f64,
        [a, b]: [Strided<'_>; 2],
        transposed: [bool; 2],
        beta: f64,
    ) -> Result<()> {
        let [ta, tb] = transposed.map(usize::from);
        let depth = a.shape[1 - ta];
        assert_eq!(
            [a.shape[ta], b.shape[1 - tb], b.shape[tb]],
            [self.rows, self.cols, depth]
        );
        let (lda, ldb, ldc) = (
            a.checked_ld()?,
            b.checked_ld()?,
            self.strided().checked_ld()?,
        );
        let [m, n, k] = [int(self.rows)?, int(self.cols)?, int(depth)?];
        let [transa, transb] = [ta, tb].map(|t| [c"N", c"T"][t].as_ptr());
        let (x, y, c) = (a.cells.as_ptr(), b.cells.as_ptr(), self.cells.as_mut_ptr());
        // SAFETY: the shapes conform, and each matrix lies within its cells.
        unsafe {
            if n == 1 && k > 0 && transposed == [false; 2] {
                dgemv_(transa, &m, &k, &alpha, x, &lda, y, &1, &beta, c, &1, 1);
            } else {
                dgemm_(
                    transa, transb, &m, &n, &k, &alpha, x, &lda, y, &ldb, &beta, c, &ldc, 1, 1,
                );
            }
        }
        Ok(())
    }

    /// The rows and columns of a matrix that has cells, all of them finite.
    fn finite_shape(&self) -> Result<[c_int; 2]> {
        assert!(!self.cells.is_empty() && self.cells.len() == self.rows * self.cols);
        match self.cells.iter().all(|x| x.is_finite()) {
            true => Ok([int(self.rows)?, int(self.cols)?]),
            false => Err(Error::Kernel(
                "An intermediate result is not finite.".into(),
            )),
        }
    }

    pub fn transposed(&self) -> Result<Self> {
        Self::from_fn(self.cols, self.rows, |i, j| self.at(j, i))
    }

    /// The singular value decomposition. If it is `complete`, both factors are square.
    pub fn svd(mut self, complete: bool) -> Result<Svd> {
        let ([m, n], least) = (self.finite_shape()?, self.rows.min(self.cols));
        let (job, counts) = match complete {
            true => (c"A", [self.rows, self.cols]),
            false => (c"S", [least; 2]),
        };
        let (mut u, mut vt) = (
            Self::zeros(self.rows, counts[0])?,
            Self::zeros(counts[1], self.cols)?,
        );
        let (mut values, mut iwork, ldvt) = (vec![0.0; least], vec![0; 8 * least], int(vt.rows)?);
        // SAFETY: the arrays have the sizes that dgesdd's manual asks for.
        with_workspace("dgesdd", |work, lwork, info| unsafe {
            dgesdd_(
                job.as_ptr(),
                &m,
                &n,
                self.cells.as_mut_ptr(),
                &m,
                values.as_mut_ptr(),
                u.cells.as_mut_ptr(),
                &m,
                vt.cells.as_mut_ptr(),
                &ldvt,
                work,
                lwork,
                iwork.as_mut_ptr(),
                info,
                1,
            );
        })?;
        Ok(Svd { values, u, vt })
    }
}
