//! Covariances, distances, distribution functions, the places of maxima and the truncated singular
//! value decomposition.

use super::blas::reduction;
use super::call::Call;
use super::context::{Context, Options};
use crate::dense::Dense;
pub use crate::kernels::community::Index;
pub use crate::kernels::distance::Metric;
pub use crate::kernels::distribution::Distribution;
use crate::matrix::{MatrixMut, MatrixRef};
use crate::runtime::HostMatrix;
pub use crate::stats::argmax::{Ties, MAX_ARGMAX_COLUMNS};
pub use crate::stats::covariance::{Covariance, Covariances, Method, Missing};
pub use crate::stats::distance::{Distances, Terms};
pub use crate::stats::distribution::{Evaluation, Probabilities};
pub use crate::stats::svd::{TruncatedSvd, Truncation};
use crate::{stats, Result};

pub fn covariance(
    context: &Context,
    job: Covariance,
    to: MatrixMut,
    options: &Options,
) -> Call<Covariances> {
    context.call(options, async move |scope| {
        stats::covariance::covariance(scope, job, &to).await
    })
}

pub fn distances(
    context: &Context,
    job: Distances,
    to: MatrixMut,
    options: &Options,
) -> Call<Terms> {
    context.call(options, async move |scope| {
        stats::distance::distances(scope, &job, &to).await
    })
}

/// A distribution function or a quantile function of each cell. It is computed in double precision,
/// and a resident result is stored as a resident argument is.
pub fn distribution(
    context: &Context,
    job: Probabilities,
    to: MatrixMut,
    options: &Options,
) -> Call<Evaluation> {
    context.call(options, async move |scope| {
        stats::distribution::distribution(scope, job, &to).await
    })
}

/// The full matrix of order `n` whose cells below the diagonal are the column `packed`.
pub fn square_form(
    context: &Context,
    packed: HostMatrix,
    n: usize,
    to: MatrixMut,
    options: &Options,
) -> Call<()> {
    context.call(options, async move |scope| {
        stats::square_form::square_form(scope, packed, n, to).await
    })
}

/// Writes a column with the place of each row's largest value, counted from 1, or `NA` for a row
/// with a missing value.
pub fn row_argmax(
    context: &Context,
    x: MatrixRef,
    ties: Ties,
    to: MatrixMut,
    options: &Options,
) -> Call<()> {
    reduction(context, x, options, async move |scope, x| {
        stats::argmax::row_argmax(scope, x, ties, &to).await
    })
}

/// The largest singular values of `x`, with their left and right vectors as the columns of `u` and
/// `v`. In each pair, the largest entry of the shorter vector is positive.
///
/// With a host matrix and no devices, it runs on the host's BLAS, in a forked child too.
pub fn truncated_svd(
    context: &Context,
    x: MatrixRef,
    wanted: Truncation,
    u: MatrixMut,
    v: MatrixMut,
    options: &Options,
) -> Call<TruncatedSvd> {
    context.call(options, async move |scope| {
        stats::svd::truncated_svd(scope, &x, wanted, [&u, &v]).await
    })
}

/// Numbers spread evenly over (-1, 1), which depend on `seed` alone.
pub fn noise(count: usize, seed: u64) -> Result<Vec<f64>> {
    Dense::noise(count, 1, seed).map(|column| column.cells)
}
