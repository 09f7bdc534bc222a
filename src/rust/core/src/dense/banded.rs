//! Small tridiagonal and bidiagonal matrices, by the QR algorithm. With finite entries, these
//! routines never call LAPACK's error handler, and they keep no state.

use std::ffi::c_int;

use super::{converged, int, Dense, Int, Letter};
use crate::Result;

extern "C" {
    fn dsteqr_(
        compz: Letter,
        n: Int,
        d: *mut f64,
        e: *mut f64,
        z: *mut f64,
        ldz: Int,
        work: *mut f64,
        info: *mut c_int,
        compz_len: usize,
    );
    fn dlartg_(f: *const f64, g: *const f64, c: *mut f64, s: *mut f64, r: *mut f64);
    fn dlasdq_(
        uplo: Letter,
        sqre: Int,
        n: Int,
        ncvt: Int,
        nru: Int,
        ncc: Int,
        d: *mut f64,
        e: *mut f64,
        vt: *mut f64,
        ldvt: Int,
        u: *mut f64,
        ldu: Int,
        c: *mut f64,
        ldc: Int,
        work: *mut f64,
        info: *mut c_int,
        uplo_len: usize,
    );
}

/// Overwrites the finite `diagonal` with the eigenvalues, and returns the eigenvectors.
pub fn tridiagonal_eigen(diagonal: &mut [f64], beside: &mut [f64]) -> Result<Dense> {
    let size = diagonal.len();
    assert_eq!(beside.len() + 1, size);
    let (n, mut vectors, mut work, mut info) = (
        int(size)?,
        Dense::zeros(size, size)?,
        vec![0.0; 2 * size],
        0,
    );
    let (d, e, z) = (
        diagonal.as_mut_ptr(),
        beside.as_mut_ptr(),
        vectors.cells.as_mut_ptr(),
    );
    // SAFETY: the arrays have the sizes that dsteqr's manual asks for.
    unsafe {
        dsteqr_(
            c"I".as_ptr(),
            &n,
            d,
            e,
            z,
            &n,
            work.as_mut_ptr(),
            &mut info,
            1,
        )
    };
    converged(info, "dsteqr").map(|()| vectors)
}

/// Overwrites the finite `diagonal` with the singular values, and returns the right vectors and the
/// left ones. If `beside` is as long as `diagonal`, the matrix has one more column than it has rows.
pub fn bidiagonal_svd(diagonal: &mut [f64], beside: &mut [f64]) -> Result<[Dense; 2]> {
    let (rows, cols) = (diagonal.len(), beside.len() + 1);
    assert!(rows > 0 && (rows..=rows + 1).contains(&cols));
    let (m, n, mut work, mut info) = (int(rows)?, int(cols)?, vec![0.0; 4 * cols], 0);
    let (mut u, mut vt) = (Dense::identity(rows)?, Dense::identity(cols)?);
    let (d, e) = (diagonal.as_mut_ptr(), beside.as_mut_ptr());
    let (left, right) = (u.cells.as_mut_ptr(), vt.cells.as_mut_ptr());
    // SAFETY: the arrays have the sizes that dlasdq's manual asks for, and with no columns it does
    // not touch `c`.
    unsafe {
        dlasdq_(
            c"U".as_ptr(),
            &(n - m),
            &m,
            &n,
            &m,
            &0,
            d,
            e,
            right,
            &n,
            left,
            &m,
            left,
            &m,
            work.as_mut_ptr(),
            &mut info,
            1,
        )
    };
    converged(info, "dlasdq")?;
    Ok([vt.transposed()?, u])
}

/// The cosine and the sine that turn `(f, g)` into `(r, 0)`, and `r`. Their signs differ between
/// versions of LAPACK.
pub fn plane_rotation(f: f64, g: f64) -> [f64; 3] {
    let [mut cosine, mut sine, mut r] = [0.0; 3];
    // SAFETY: each argument is one number.
    unsafe { dlartg_(&f, &g, &mut cosine, &mut sine, &mut r) };
    [cosine, sine, r]
}
