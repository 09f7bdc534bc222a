//! Factorisations, and the solves that stand on them. Each runs on one device, which must hold its
//! matrix in one buffer. Half precision is factored in single.

use super::call::Call;
use super::context::{Context, Options};
use crate::blas::trsm::Solution;
pub use crate::dense::{Driver, Routine};
pub use crate::lapack::cholesky::Cholesky;
pub use crate::lapack::eigen::Values;
pub use crate::lapack::lu::{Lu, Norm};
pub use crate::lapack::qr::{Pivoting, Projection, Qr};
pub use crate::lapack::svd::Vectors;
use crate::lapack::{cholesky, eigen, lu, qr, svd};
use crate::matrix::{MatrixMut, MatrixRef};

/// Factors `a` as `U'U` into `u`. Only the upper triangle of `a` counts.
pub fn potrf(context: &Context, a: MatrixRef, u: MatrixMut, options: &Options) -> Call<Cholesky> {
    context.call(options, async move |scope| {
        cholesky::potrf(scope, &a, u).await
    })
}

/// The inverse of `U'U`, from the first `n` rows and columns of the upper triangle of `u`.
pub fn potri(
    context: &Context,
    u: MatrixRef,
    n: usize,
    inverse: MatrixMut,
    options: &Options,
) -> Call<Solution> {
    context.call(options, async move |scope| {
        cholesky::potri(scope, &u, n, inverse).await
    })
}

/// Factors a square `a` as `P'LU` with partial pivoting. `lu` gets both triangles, if it is given.
pub fn getrf(
    context: &Context,
    a: MatrixRef,
    lu: Option<MatrixMut>,
    options: &Options,
) -> Call<Lu> {
    context.call(options, async move |scope| lu::getrf(scope, &a, lu).await)
}

/// Solves `a * x = b`, or inverts `a` if there is no `b`. If `tol` is positive, a reciprocal
/// condition number below it ends the solve.
pub fn gesv(
    context: &Context,
    a: MatrixRef,
    b: Option<MatrixRef>,
    tol: f64,
    x: MatrixMut,
    options: &Options,
) -> Call<Solution> {
    context.call(options, async move |scope| {
        lu::gesv(scope, &a, b.as_ref(), tol, x).await
    })
}

/// LAPACK's estimate of the reciprocal condition number of a square `a`, whose `norm` is `a_norm`.
/// There is none if `a` has a missing or infinite value.
pub fn gecon(
    context: &Context,
    a: MatrixRef,
    norm: Norm,
    a_norm: f64,
    options: &Options,
) -> Call<Option<f64>> {
    context.call(options, async move |scope| {
        lu::gecon(scope, &a, norm, a_norm).await
    })
}

/// The eigenvalues of a symmetric matrix, of which only the lower triangle counts, with its
/// eigenvectors as the columns of `vectors`. They have the signs of R's `eigen()`.
pub fn syevd(
    context: &Context,
    a: MatrixRef,
    vectors: Option<MatrixMut>,
    options: &Options,
) -> Call<Values> {
    syev_like(context, Driver::R, a, vectors, options)
}

/// As [`syevd`], with the signs and the accuracy of another of LAPACK's drivers. It is still the
/// lower triangle of `a` that counts.
pub fn syev_like(
    context: &Context,
    driver: Driver,
    a: MatrixRef,
    vectors: Option<MatrixMut>,
    options: &Options,
) -> Call<Values> {
    context.call(options, async move |scope| {
        eigen::syevd(scope, driver, &a, vectors).await
    })
}

/// The singular values of `a`, and some of its left vectors `u` and right vectors `v`. They have the
/// signs that the host's `dgesdd` gives.
pub fn gesdd(
    context: &Context,
    a: MatrixRef,
    u: Option<Vectors>,
    v: Option<Vectors>,
    options: &Options,
) -> Call<Values> {
    context.call(options, async move |scope| {
        svd::gesdd(scope, &a, [u, v]).await
    })
}

/// Factors `a` with its columns reordered into `qr`: `R`, and below it the reflectors of `Q`. A `fit`
/// is to as many of those columns as the rank says.
pub fn geqp(
    context: &Context,
    a: MatrixRef,
    pivoting: Pivoting,
    qr: MatrixMut,
    fit: Option<Projection>,
    options: &Options,
) -> Call<Qr> {
    context.call(options, async move |scope| {
        qr::geqp(scope, &a, pivoting, qr, fit).await
    })
}

/// Multiplies `y`, or else the first `cols` columns of the identity, by the first reflectors of `qr`.
/// `heads` has the entry on the diagonal of each, which is 0 for one that does nothing.
pub fn ormqr(
    context: &Context,
    qr: MatrixRef,
    heads: Vec<f64>,
    y: Option<MatrixRef>,
    cols: usize,
    to: MatrixMut,
    options: &Options,
) -> Call<Solution> {
    context.call(options, async move |scope| {
        qr::ormqr(scope, &qr, &heads, y.as_ref(), cols, to).await
    })
}

/// A least-squares fit to as many columns of `qr` as it has `heads` for: see [`ormqr`].
pub fn project(
    context: &Context,
    qr: MatrixRef,
    heads: Vec<f64>,
    fit: Projection,
    options: &Options,
) -> Call<Solution> {
    context.call(options, async move |scope| {
        qr::project(scope, &qr, &heads, fit).await
    })
}
