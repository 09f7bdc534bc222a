//! Ranks within columns, with ties averaged.

use crate::blas::elementwise::Operand;
use crate::matrix::{Placement, Resident, Scope};
use crate::stats::steps::kernel;
use crate::Result;

/// The ranks of a matrix with at least two rows. Missing values are kept, and the others are ranked
/// among themselves.
pub async fn column_ranks(scope: &Scope<'_>, x: &Resident) -> Result<Resident> {
    // Every step reads whole columns, so the bands meet on one device first.
    let whole = x.moved(
        &Placement::single(&x.placement.devices[0]),
        x.prec,
        scope.token,
    )?;
    let mut sorted = whole.clone();
    for pass in 0..x.rows.next_power_of_two().ilog2() {
        let width = vec![("width", Operand::Scalar(f64::from(1 << pass)))];
        sorted = kernel(scope, include_str!("merge.glsl"), x.prec, &sorted, width).await?;
        // A queued pass holds on to the one before it.
        scope.finish().await;
    }
    let sorted = vec![("sorted", (&sorted).into())];
    let ranks = kernel(scope, include_str!("rank.glsl"), x.prec, &whole, sorted).await?;
    ranks.moved(&x.placement, x.prec, scope.token)
}

/// Replaces the numbers in a column on the host by their ranks, and keeps the missing values.
pub fn rank(column: &mut [f64]) {
    let mut sorted: Vec<_> = column.iter().copied().filter(|x| !x.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    for x in column.iter_mut().filter(|x| !x.is_nan()) {
        let (below, through) = (
            sorted.partition_point(|y| y < x),
            sorted.partition_point(|y| y <= x),
        );
        *x = (below + through + 1) as f64 / 2.0;
    }
}
