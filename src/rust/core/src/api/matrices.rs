//! Moves and rearranges matrices.

use std::ops::Range;

use super::call::Call;
use super::context::{Context, Options};
pub use crate::kernels::pick::{Axis, Choice};
pub use crate::matrix::assemble::Selection;
pub use crate::matrix::link_test::LinkTest;
use crate::matrix::{self, MatrixMut, MatrixRef, Resident, Scope};
pub use crate::plan::bands::{bands, coarse as coarse_bands};
use crate::{Error, Result};

fn deliver(scope: &Scope<'_>, made: Resident, to: &MatrixMut) -> Result<()> {
    made.note(scope.token);
    to.deliver(made, scope.token)
}

/// Copies these rows of `from`: an upload, a download, or a move to other devices or another
/// precision. A host value that overflows the precision is an error.
pub fn copy(
    context: &Context,
    from: MatrixRef,
    rows: Range<usize>,
    to: MatrixMut,
    options: &Options,
) -> Call<()> {
    context.call(options, async move |scope| {
        matrix::copy(scope, &from, rows, &to)
    })
}

pub fn transpose(context: &Context, x: MatrixRef, to: MatrixMut, options: &Options) -> Call<()> {
    context.call(options, async move |scope| {
        let x = x.on_devices(&scope.placement([&x])?, scope.precision([&x]), scope.token)?;
        deliver(scope, x.transposed(scope).await?, &to)
    })
}

/// The same cells, column by column, in another shape.
pub fn reshape(
    context: &Context,
    x: Resident,
    [rows, cols]: [usize; 2],
    to: MatrixMut,
    options: &Options,
) -> Call<()> {
    context.call(options, async move |scope| {
        if rows.checked_mul(cols) != Some(x.rows * x.cols) {
            return Err(Error::Input(
                "The new shape must have as many cells as the old.".into(),
            ));
        }
        deliver(scope, x.reshaped(rows, cols, scope.token)?, &to)
    })
}

/// A matrix whose cells the `selections` cover between them, a later one over an earlier. By
/// default it has the devices and the precision of `like`.
pub fn assemble(
    context: &Context,
    like: Resident,
    shape: [usize; 2],
    selections: Vec<Selection>,
    to: MatrixMut,
    options: &Options,
) -> Call<()> {
    context.call(options, async move |scope| {
        let like = MatrixRef::Resident(like);
        let (placement, prec) = (scope.placement([&like])?, scope.precision([&like]));
        deliver(
            scope,
            matrix::assemble::assemble(scope, shape, prec, &placement, &selections).await?,
            &to,
        )
    })
}

/// Checks and times `copies` copies of `words` 4-byte words between the two devices of the options.
pub fn link_test(
    context: &Context,
    words: usize,
    copies: usize,
    options: &Options,
) -> Call<LinkTest> {
    context.call(options, async move |scope| {
        match &scope.placement([])?.devices[..] {
            [from, to] => matrix::link_test::link_test(scope, [from, to], words, copies).await,
            _ => Err(Error::Input("A link has two devices.".into())),
        }
    })
}
