//! Small symmetric eigenproblems, by any of LAPACK's drivers.

use std::ffi::c_int;

use super::{int, with_workspace, Dense, Int, Letter};
use crate::Result;

extern "C" {
    fn dsyev_(
        jobz: Letter,
        uplo: Letter,
        n: Int,
        a: *mut f64,
        lda: Int,
        w: *mut f64,
        work: *mut f64,
        lwork: Int,
        info: *mut c_int,
        jobz_len: usize,
        uplo_len: usize,
    );
    fn dsyevd_(
        jobz: Letter,
        uplo: Letter,
        n: Int,
        a: *mut f64,
        lda: Int,
        w: *mut f64,
        work: *mut f64,
        lwork: Int,
        iwork: *mut c_int,
        liwork: Int,
        info: *mut c_int,
        jobz_len: usize,
        uplo_len: usize,
    );
    fn dsyevr_(
        jobz: Letter,
        range: Letter,
        uplo: Letter,
        n: Int,
        a: *mut f64,
        lda: Int,
        vl: *const f64,
        vu: *const f64,
        il: Int,
        iu: Int,
        abstol: *const f64,
        m: *mut c_int,
        w: *mut f64,
        z: *mut f64,
        ldz: Int,
        isuppz: *mut c_int,
        work: *mut f64,
        lwork: Int,
        iwork: *mut c_int,
        liwork: Int,
        info: *mut c_int,
        jobz_len: usize,
        range_len: usize,
        uplo_len: usize,
    );
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Dsyev,
    Dsyevd,
    Dsyevr,
}

/// A way to call LAPACK for eigenvectors. Each gives other signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Driver {
    pub routine: Routine,
    /// Whether it is given the upper triangle.
    pub upper: bool,
}

impl Driver {
    /// That of R's `eigen()`.
    pub const R: Self = Self {
        routine: Routine::Dsyevr,
        upper: false,
    };
    /// The one whose vectors are nearest to orthogonal.
    pub const DIVIDE_AND_CONQUER: Self = Self {
        routine: Routine::Dsyevd,
        upper: false,
    };
}

impl Dense {
    /// The eigenvalues of a symmetric matrix in rising order, and its eigenvectors.
    pub fn eigen(mut self, driver: Driver) -> Result<(Vec<f64>, Self)> {
        let (size, [n, cols]) = (self.rows, self.finite_shape()?);
        assert_eq!(n, cols);
        let apart = usize::from(driver.routine == Routine::Dsyevr);
        let (mut values, mut vectors) = (vec![0.0; size], Self::zeros(size, apart * size)?);
        let (mut support, mut iwork) = (vec![0; 2 * size], vec![0; 3 + 10 * size]);
        let (jobz, uplo) = (
            c"V".as_ptr(),
            [c"L", c"U"][usize::from(driver.upper)].as_ptr(),
        );
        let (a, w, z) = (
            self.cells.as_mut_ptr(),
            values.as_mut_ptr(),
            vectors.cells.as_mut_ptr(),
        );
        let (liwork, iwork, isuppz) = (int(iwork.len())?, iwork.as_mut_ptr(), support.as_mut_ptr());
        // SAFETY: the arrays have the sizes that the manuals ask for.
        with_workspace("eigensolver", |work, lwork, info| unsafe {
            match driver.routine {
                Routine::Dsyev => dsyev_(jobz, uplo, &n, a, &n, w, work, lwork, info, 1, 1),
                Routine::Dsyevd => dsyevd_(
                    jobz, uplo, &n, a, &n, w, work, lwork, iwork, &liwork, info, 1, 1,
                ),
                Routine::Dsyevr => dsyevr_(
                    jobz,
                    c"A".as_ptr(),
                    uplo,
                    &n,
                    a,
                    &n,
                    &0.0,
                    &0.0,
                    &0,
                    &0,
                    &0.0,
                    &mut 0,
                    w,
                    z,
                    &n,
                    isuppz,
                    work,
                    lwork,
                    iwork,
                    &liwork,
                    info,
                    1,
                    1,
                    1,
                ),
            }
        })?;
        Ok((values, if apart > 0 { vectors } else { self }))
    }
}
