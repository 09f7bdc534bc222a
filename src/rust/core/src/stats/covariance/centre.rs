//! Centres columns before they are multiplied, so that a large mean costs no digits.

use crate::blas::reduce::{extremes, Extremes, Summary};
use crate::kernels::reduce::Margin;
use crate::matrix::{Resident, Scope};
use crate::precision::ldexp;
use crate::stats::steps::{column_summaries, column_sums, map, numbers};
use crate::{Precision, Result};

/// `(a1 - a2) * a3 - a4`, or 0 where `a1` is missing.
const CENTRED: &str =
    "r_ifelse(r_is_na(a1), M_0, r_subtract(r_multiply(r_subtract(a1, a2), a3), a4))";

pub struct Column {
    pub mean: f64,
    /// A power of two near the column's range, which keeps its squares from overflowing.
    pub unit: f64,
    /// How many cells are not missing.
    pub count: f64,
    pub has_missing: bool,
    pub has_infinite: bool,
    pub is_constant: bool,
}

/// What decides whether a column has correlations.
pub struct Kind {
    pub has_missing: bool,
    pub is_constant: bool,
}

impl Column {
    pub fn kind(&self) -> Kind {
        Kind {
            has_missing: self.has_missing,
            is_constant: self.is_constant,
        }
    }
}

pub struct Centred {
    /// The cells less their column's mean, in their column's unit, with 0 for a missing one.
    pub cells: Resident,
    pub columns: Vec<Column>,
}

fn describe(range: &Extremes, [mean, count]: [f64; 2], prec: Precision) -> Column {
    let limit = if prec == Precision::F64 {
        1000.0
    } else {
        120.0
    };
    let width = range
        .finite
        .map_or(0.0, |[least, greatest]| greatest - least);
    let has_infinite = range.infinity || range.negative_infinity;
    // A mean need not come out as exactly the value that it averages.
    let constant = range.finite.filter(|_| width == 0.0 && !has_infinite);
    Column {
        mean: constant.map_or(mean, |[value, _]| value),
        unit: ldexp(
            1.0,
            width.log2().round_ties_even().clamp(-limit, limit) as i32,
        ),
        count,
        has_missing: range.na || range.nan,
        has_infinite,
        is_constant: constant.is_some(),
    }
}

pub async fn centre(scope: &Scope<'_>, x: &Resident) -> Result<Centred> {
    let ranges = extremes(scope, x, Margin::Columns).await?;
    let [means, counts] = column_summaries(scope, x, Summary::Mean, true).await?;
    let column = |j: usize| describe(&ranges[j], [means[j], counts[j]], x.prec);
    let columns: Vec<_> = (0..x.cols).map(column).collect();
    let less = async |drifts: Vec<f64>| {
        let scales = numbers(1, columns.iter().map(|column| 1.0 / column.unit));
        map(
            scope,
            CENTRED,
            x,
            vec![
                numbers(1, columns.iter().map(|column| column.mean)),
                scales,
                numbers(1, drifts),
            ],
        )
        .await
    };
    let mut cells = less(vec![0.0; x.cols]).await?;

    // What rounding took from a mean matters only if that mean is far larger than the spread.
    let sums = column_sums(scope, &cells).await?;
    let drifts: Vec<_> = sums
        .iter()
        .zip(&counts)
        .map(|(sum, count)| sum / count)
        .collect();
    let matters = |(drift, count): (&f64, &f64)| count * drift * drift > 2.0 * x.prec.roundoff();
    if drifts.iter().zip(&counts).any(matters) {
        drop(cells);
        cells = less(drifts).await?;
    }
    Ok(Centred { cells, columns })
}
