//! Factorisations, and the solves that stand on them. Each runs on one device, which must hold its
//! matrix in one buffer. Half precision is factored in single.

use super::call::Call;
use super::context::{Context, Options};
use crate::blas::trsm::Solution;
pub use crate::lapack::cholesky::Cholesky;
pub use crate::lapack::lu::{Lu, Norm};
use crate::lapack::{cholesky, lu};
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
