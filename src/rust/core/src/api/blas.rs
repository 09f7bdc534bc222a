//! Products, triangular solves, elementwise operations and reductions.

use super::call::Call;
use super::context::{Context, Options};
use crate::blas;
pub use crate::blas::elementwise::{Elementwise, Operand};
pub use crate::blas::gemm::{Product, Split};
pub use crate::blas::reduce::{Extremes, Summary, Sums};
pub use crate::blas::trsm::Solution;
use crate::kernels::elementwise::Access;
pub use crate::kernels::elementwise::{Flags, Formula};
pub use crate::kernels::factor::triangular::Form;
pub use crate::kernels::math::bounds::{Bounds, Forecast};
pub use crate::kernels::reduce::Margin;
use crate::matrix::{MatrixMut, MatrixRef, Resident, Scope};
use crate::runtime::HostResult;
use crate::{Precision, Result};

/// GEMM, and with it GEMV and SYRK. Host matrices need not fit on a device, unless `beta` is not 0.
pub fn gemm(context: &Context, product: Product, to: MatrixMut, options: &Options) -> Call<()> {
    context.call(options, async move |scope| {
        blas::gemm::gemm(scope, &product, &to).await
    })
}

/// Solves `op(a) * x = b` for a triangle `a`, with the first `n` rows of `a` and `b`.
pub fn trsm(
    context: &Context,
    a: MatrixRef,
    form: Form,
    n: usize,
    b: MatrixRef,
    x: MatrixMut,
    options: &Options,
) -> Call<Solution> {
    context.call(options, async move |scope| {
        blas::trsm::trsm(scope, &a, form, n, &b, x).await
    })
}

pub fn elementwise(
    context: &Context,
    job: Elementwise,
    to: MatrixMut,
    options: &Options,
) -> Call<()> {
    context.call(options, async move |scope| {
        let result = blas::elementwise::elementwise(scope, &job).await?;
        result.note(scope.token);
        to.deliver(result, scope.token)
    })
}

/// As [`elementwise`], with a resident result and the flags that the formula raised. If it can
/// raise any, the call has its value only once the work has run.
pub fn elementwise_flagging(
    context: &Context,
    job: Elementwise,
    options: &Options,
) -> Call<(Resident, Flags)> {
    context.call(options, async move |scope| {
        let (result, flags) = blas::elementwise::flagging(scope, &job).await?;
        result.note(scope.token);
        Ok((result, flags))
    })
}

/// Compiles a user's formula with no device, for the sake of its errors, whose line numbers count
/// from the start of its code. `is_matrix` says which operands are not scalars.
pub fn check_formula(formula: &Formula, is_matrix: &[bool], prec: Precision) -> Result<()> {
    let access = |&is_matrix: &bool| match is_matrix {
        true => Access::Whole(prec.accumulator()),
        false => Access::Scalar,
    };
    formula.check(prec, &is_matrix.iter().map(access).collect::<Vec<_>>())
}

/// A call of `reduce` on `x`, which is uploaded first if it is on the host. It must have cells.
pub(super) fn reduction<T>(
    context: &Context,
    x: MatrixRef,
    options: &Options,
    reduce: impl AsyncFnOnce(&Scope<'_>, &Resident) -> Result<T> + 'static,
) -> Call<T> {
    context.call(options, async move |scope| {
        let x = x.on_devices(&scope.placement([&x])?, scope.precision([&x]), scope.token)?;
        x.note(scope.token);
        reduce(scope, &x).await
    })
}

/// Writes a column of sums into `to`, and the number of terms of each into `counts`.
pub fn sums(
    context: &Context,
    x: MatrixRef,
    sums: Sums,
    to: HostResult,
    counts: Option<HostResult>,
    options: &Options,
) -> Call<()> {
    reduction(context, x, options, async move |scope, x| {
        blas::reduce::sums(scope, x, sums, &to, counts.as_ref()).await
    })
}

/// The extremes of each row, each column or the whole.
pub fn extremes(
    context: &Context,
    x: MatrixRef,
    margin: Margin,
    options: &Options,
) -> Call<Vec<Extremes>> {
    reduction(context, x, options, async move |scope, x| {
        blas::reduce::extremes(scope, x, margin).await
    })
}

/// A few numbers with the product of all cells. None overflows unless that is far out of range.
pub fn product_factors(
    context: &Context,
    x: MatrixRef,
    skip_na: bool,
    options: &Options,
) -> Call<Vec<f64>> {
    reduction(context, x, options, async move |scope, x| {
        blas::reduce::product_factors(scope, x, skip_na).await
    })
}

/// The positions of the cells that are true, or else missing, counted from 0 down the columns.
pub fn which(
    context: &Context,
    x: MatrixRef,
    find_na: bool,
    options: &Options,
) -> Call<Vec<usize>> {
    reduction(context, x, options, async move |scope, x| {
        blas::reduce::which(scope, x, find_na).await
    })
}
