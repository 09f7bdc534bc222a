//! Makes covariances from sums that are kept in two parts.

use super::centre::Column;
use super::parts::Parts;
use super::sides::{Goal, Sides};
use crate::blas::elementwise::Operand;
use crate::matrix::{Resident, Scope};
use crate::stats::steps::{column_sums, crossprod, kernel, numbers};
use crate::Result;

/// What each pair of columns adds up over its rows. Sums come for each side, and in two parts.
struct Moments {
    counts: Operand,
    sums: [[Operand; 2]; 2],
    squares: [[Operand; 2]; 2],
}

/// A value for each column, laid along the rows of the result for side 0, and else its columns.
fn along(side: usize, values: Vec<f64>) -> Operand {
    numbers([values.len(), 1][side], values)
}

impl Moments {
    async fn over_all_rows(scope: &Scope<'_>, parts: &Sides<Parts>) -> Result<Self> {
        let totals = async |terms: &Parts| {
            let low = match &terms.low {
                Some(low) => column_sums(scope, low).await?,
                None => vec![0.0],
            };
            Ok([column_sums(scope, &terms.high).await?, low])
        };
        let laid = |totals: Sides<[Vec<f64>; 2]>| {
            [0, 1].map(|side| totals.both()[side].clone().map(|part| along(side, part)))
        };
        let squares = async |side: &Parts| totals(&side.squares(scope).await?).await;
        Ok(Self {
            counts: numbers(1, [parts.x.high.rows as f64]),
            sums: laid(parts.map(&totals).await?),
            squares: laid(parts.map(squares).await?),
        })
    }

    /// Sums over shared rows are products with the `masks`.
    async fn over_shared_rows(
        scope: &Scope<'_>,
        parts: &Sides<Parts>,
        masks: &Sides<Resident>,
    ) -> Result<Self> {
        let shared = async |terms: &Sides<Parts>| -> Result<_> {
            let left = async |x: &Resident| crossprod(scope, x, Some(masks.both()[1])).await;
            let left = terms.x.each(left).await?;
            let right = match &terms.y {
                Some(y) => {
                    y.each(async |y| crossprod(scope, &masks.x, Some(y)).await)
                        .await?
                }
                None => left.each(async |x| x.transposed(scope).await).await?,
            };
            Ok([left.operands(), right.operands()])
        };
        Ok(Self {
            counts: (&crossprod(scope, &masks.x, masks.y.as_ref()).await?).into(),
            sums: shared(parts).await?,
            squares: shared(&parts.map(async |x| x.squares(scope).await).await?).await?,
        })
    }
}

/// Over the rows that have a 1 in both `masks`, or else over all. With masks, a pair whose sums
/// cancel gives `NaN`.
pub async fn from_parts(
    scope: &Scope<'_>,
    goal: Goal,
    (parts, columns): (&Sides<Parts>, [&[Column]; 2]),
    masks: Option<&Sides<Resident>>,
) -> Result<Resident> {
    let moments = match masks {
        Some(masks) => Moments::over_shared_rows(scope, parts, masks).await?,
        None => Moments::over_all_rows(scope, parts).await?,
    };
    let products = parts.x.crossprod(scope, parts.y.as_ref()).await?;
    let unit = |column: &Column| match masks.is_none() && goal.is_na(column) {
        true => f64::NAN,
        false => column.unit,
    };
    let [unit_x, unit_y] = [0, 1].map(|side| along(side, columns[side].iter().map(unit).collect()));
    let [_, low] = products.operands();
    let mut operands = vec![
        ("x_low", low),
        ("counts", moments.counts),
        ("unit_x", unit_x),
        ("unit_y", unit_y),
        ("has_gaps", Operand::Scalar(masks.is_some().into())),
        ("is_pairwise", Operand::Scalar(goal.is_pairwise.into())),
    ];
    let names = [
        "sum_x",
        "sum_x_low",
        "sum_y",
        "sum_y_low",
        "square_x",
        "square_x_low",
        "square_y",
        "square_y_low",
    ];
    let sums = moments.sums.into_iter().chain(moments.squares).flatten();
    operands.extend(names.into_iter().zip(sums).chain(goal.operands()));
    let code = concat!(include_str!("moments.glsl"), include_str!("perfect.glsl"));
    kernel(scope, code, goal.prec, &products.high, operands).await
}
