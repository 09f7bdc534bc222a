//! Covariances over the rows that each pair of columns shares.

use std::collections::BTreeSet;

use super::centre::{centre, Centred};
use super::sides::{Goal, Pairs, Sides};
use crate::blas::reduce::which;
use crate::kernels::pick::{Axis, Choice};
use crate::matrix::assemble::select;
use crate::matrix::{Placement, Resident, Scope};
use crate::precision::NA_REAL;
use crate::runtime::HostMatrix;
use crate::stats::steps::{column_norms, column_sums, crossprod, kernel, map, numbers};
use crate::Result;

/// The pairs that are recomputed at once have this many cells in each of their two matrices.
const RECOMPUTED_CELLS: usize = 1 << 23;

/// Sums over shared rows are products with masks. A pair for which they cancel is recomputed.
pub async fn pairwise(
    scope: &Scope<'_>,
    goal: Goal,
    sides: &Sides<Resident>,
    centred: &Sides<Centred>,
) -> Result<Pairs> {
    let result = from_masks(scope, goal, sides, centred).await?;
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

async fn from_masks(
    scope: &Scope<'_>,
    goal: Goal,
    sides: &Sides<Resident>,
    centred: &Sides<Centred>,
) -> Result<Resident> {
    let masks = sides
        .map(async |x| map(scope, "r_not(r_is_na(a1))", x, vec![]).await)
        .await?;
    let cells = centred.map(async |side| Ok(side.cells.clone())).await?;
    let squares = cells
        .map(async |x| map(scope, "r_square(a1)", x, vec![]).await)
        .await?;
    // The sums of each side's terms over the rows in which the other side is present.
    let shared = async |terms: &Sides<Resident>| -> Result<[Resident; 2]> {
        let left = crossprod(scope, &terms.x, Some(masks.both()[1])).await?;
        let right = match &terms.y {
            Some(y) => crossprod(scope, &masks.x, Some(y)).await?,
            None => left.transposed(scope).await?,
        };
        Ok([left, right])
    };
    let counts = crossprod(scope, &masks.x, masks.y.as_ref()).await?;
    let products = crossprod(scope, &cells.x, cells.y.as_ref()).await?;
    let ([sum_x, sum_y], [square_x, square_y]) = (shared(&cells).await?, shared(&squares).await?);
    drop((masks, squares));
    let [unit_x, unit_y] = centred.both().map(|side| {
        numbers(
            side.columns.len(),
            side.columns.iter().map(|column| column.unit),
        )
    });
    let mut operands = vec![
        ("products", (&products).into()),
        ("sum_x", (&sum_x).into()),
        ("sum_y", (&sum_y).into()),
        ("square_x", (&square_x).into()),
        ("square_y", (&square_y).into()),
        ("unit_x", unit_x),
        ("unit_y", unit_y),
    ];
    operands.extend(goal.flags());
    kernel(
        scope,
        include_str!("pairwise.glsl"),
        goal.prec,
        &counts,
        operands,
    )
    .await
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
    let correlation = |n: usize| (joint[n] / (norms[0][n] * norms[1][n])).clamp(-1.0, 1.0);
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
