//! Covariances over the rows that each pair of columns shares.

use std::collections::BTreeSet;

use super::centre::{centre, Column};
use super::moments::from_parts;
use super::parts::Parts;
use super::sides::{Goal, Pairs, Sides};
use crate::blas::reduce::which;
use crate::kernels::pick::{Axis, Choice};
use crate::matrix::assemble::select;
use crate::matrix::{Placement, Resident, Scope};
use crate::precision::NA_REAL;
use crate::runtime::HostMatrix;
use crate::stats::steps::{column_norms, column_sums, map};
use crate::Result;

/// The pairs that are recomputed at once have this many cells in each of their two matrices.
const RECOMPUTED_CELLS: usize = 1 << 23;

/// A pair whose sums cancel is recomputed.
pub async fn pairwise(
    scope: &Scope<'_>,
    goal: Goal,
    sides: &Sides<Resident>,
    centred: (&Sides<Parts>, [&[Column]; 2]),
) -> Result<Pairs> {
    let masks = sides
        .map(async |x| map(scope, "r_not(r_is_na(a1))", x, vec![]).await)
        .await?;
    let result = from_parts(scope, goal, centred, Some(&masks)).await?;
    drop(masks);
    let cancelled = which(
        scope,
        &map(scope, "r_is_nan(a1)", &result, vec![]).await?,
        false,
    )
    .await?;
    let pair = |cell: usize| match [cell % result.rows, cell / result.rows] {
        [i, j] if goal.symmetric && i > j => [j, i],
        pair => pair,
    };
    let pairs = Vec::from_iter(cancelled.into_iter().map(pair).collect::<BTreeSet<_>>());
    let (mut cells, mut zero_deviation) = (Vec::new(), false);
    for batch in pairs.chunks((RECOMPUTED_CELLS / sides.x.rows).max(1)) {
        for (&[i, j], value) in batch
            .iter()
            .zip(recompute(scope, goal, sides, batch).await?)
        {
            zero_deviation |= value.is_none();
            cells.push(([i, j], value.unwrap_or(NA_REAL)));
            if goal.symmetric && i != j {
                cells.push(([j, i], value.unwrap_or(NA_REAL)));
            }
        }
    }
    overwrite(scope, &result, &cells)?;
    Ok(Pairs {
        result,
        zero_deviation,
    })
}

/// Centres each of the `pairs` on its shared rows. `None` is a correlation with a constant column.
async fn recompute(
    scope: &Scope<'_>,
    goal: Goal,
    sides: &Sides<Resident>,
    pairs: &[[usize; 2]],
) -> Result<Vec<Option<f64>>> {
    let columns = async |side: usize| {
        let chosen = Axis::List(pairs.iter().map(|pair| pair[side] as u32).collect());
        select(
            scope,
            sides.both()[side],
            [Axis::From(0), chosen],
            [sides.x.rows, pairs.len()],
        )
        .await
    };
    let centre_shared = async |own: &Resident, other: &Resident| {
        centre(
            scope,
            &map(
                scope,
                "r_ifelse(r_is_na(a2), a2, a1)",
                own,
                vec![other.into()],
            )
            .await?,
        )
        .await
    };
    let (left, right) = (columns(0).await?, columns(1).await?);
    let (x, y) = (
        centre_shared(&left, &right).await?,
        centre_shared(&right, &left).await?,
    );
    let products = map(
        scope,
        "r_multiply(a1, a2)",
        &x.cells,
        vec![(&y.cells).into()],
    )
    .await?;
    let joint = column_sums(scope, &products).await?;
    let columns = x.columns.iter().zip(&y.columns).enumerate();
    if !goal.correlates {
        return Ok(columns
            .map(|(n, (x, y))| Some(joint[n] / (x.count - 1.0) * x.unit * y.unit))
            .collect());
    }
    let norms = [
        column_norms(scope, &x.cells).await?,
        column_norms(scope, &y.cells).await?,
    ];
    let correlation = |n: usize| match joint[n] / (norms[0][n] * norms[1][n]) {
        r if r.abs() >= goal.perfect() => r.signum(),
        r => r,
    };
    Ok(columns
        .map(|(n, (x, y))| (!x.is_constant && !y.is_constant).then(|| correlation(n)))
        .collect())
}

/// Writes these cells into a result that nobody else has seen yet.
fn overwrite(scope: &Scope<'_>, result: &Resident, cells: &[([usize; 2], f64)]) -> Result<()> {
    let values = HostMatrix::owned(cells.iter().map(|cell| cell.1).collect(), cells.len(), 1);
    let placement = Placement::single(&result.placement.devices[0]);
    let values = Resident::upload(&values, result.prec.accumulator(), &placement, scope.token)?;
    let places = |side: usize| Axis::List(cells.iter().map(|cell| cell.0[side] as u32).collect());
    let choice = Choice {
        rows: [Axis::From(0), places(0)],
        cols: [Axis::Repeat(0), places(1)],
        height: cells.len(),
        width: None,
    };
    result.put(
        &values.moved(&placement, result.prec, scope.token)?,
        &choice,
        scope.token,
    )
}
