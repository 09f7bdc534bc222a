//! Products and truncated decompositions that keep a sparse matrix sparse.

use super::call::Call;
use super::context::{Context, Options};
pub use crate::blas::sparse::{Multiplied, Stored};
use crate::matrix::MatrixMut;
pub use crate::matrix::Sparse;
use crate::runtime::{HostMatrix, HostResult};
pub use crate::stats::svd::{Restarted, Restarts, Standardised};
use crate::stats::svd::{TruncatedSvd, Truncation};
use crate::{blas, stats};

/// `to = op(a) * op(b)` in double precision, where one factor or both are sparse. With no
/// devices, it runs on the host's threads.
pub fn sparse_product(
    context: &Context,
    factors: [Stored; 2],
    transposed: [bool; 2],
    to: HostResult,
    options: &Options,
) -> Call<Multiplied> {
    context.call(options, async move |scope| {
        blas::sparse::multiply(scope, factors, transposed, &to).await
    })
}

/// As [`truncated_svd`](super::truncated_svd), in double precision and on one device at most.
pub fn sparse_svd(
    context: &Context,
    x: Sparse,
    wanted: Truncation,
    u: MatrixMut,
    v: MatrixMut,
    options: &Options,
) -> Call<TruncatedSvd> {
    context.call(options, async move |scope| {
        stats::svd::sparse_svd(scope, x, wanted, [&u, &v]).await
    })
}

/// The largest singular values of a dense or sparse matrix, and their left and right `vectors`, by
/// Baglama and Reichel's method from the right vector `start`. It runs on one device.
pub fn restarted_svd(
    context: &Context,
    matrix: Standardised,
    start: HostMatrix,
    wanted: Restarts,
    vectors: [MatrixMut; 2],
    options: &Options,
) -> Call<Restarted> {
    context.call(options, async move |scope| {
        stats::svd::restarted_svd(scope, &matrix, &start, wanted, vectors).await
    })
}
