//! The one or two matrices whose columns are paired, and what is made of them.

use super::centre::{Column, Kind};
use crate::blas::elementwise::Operand;
use crate::matrix::Resident;
use crate::{Precision, Result};

/// Without `y`, the columns of `x` are paired with each other.
pub struct Sides<T> {
    pub x: T,
    pub y: Option<T>,
}

impl<T> Sides<T> {
    pub fn both(&self) -> [&T; 2] {
        [&self.x, self.y.as_ref().unwrap_or(&self.x)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.x].into_iter().chain(&self.y)
    }

    pub async fn map<U>(&self, make: impl AsyncFn(&T) -> Result<U>) -> Result<Sides<U>> {
        let x = make(&self.x).await?;
        let y = match &self.y {
            Some(y) => Some(make(y).await?),
            None => None,
        };
        Ok(Sides { x, y })
    }
}

/// Whether R would divide by a constant column's deviation. It passes over the diagonal, and over
/// the pairs with a missing value, except in one matrix where that is in the earlier column.
pub fn meets_constant(kinds: &Sides<Vec<Kind>>) -> bool {
    let has_whole = |columns: &[Kind]| columns.iter().any(|column| !column.has_missing);
    let mut columns = kinds.iter().flatten();
    columns.any(|column| column.is_constant && !column.has_missing)
        && match &kinds.y {
            Some(y) => has_whole(&kinds.x) && has_whole(y),
            None => has_whole(&kinds.x[1..]),
        }
}

/// What is wanted of each pair.
#[derive(Clone, Copy)]
pub struct Goal {
    pub correlates: bool,
    pub symmetric: bool,
    /// Whether R would round as it does for pairwise rows.
    pub is_pairwise: bool,
    /// Whether to mark a correlation that may be perfect as infinite, since its sums are too rough.
    pub doubts: bool,
    /// The precision of the result.
    pub prec: Precision,
}

impl Goal {
    /// From here on, only the roundings of its last steps keep a correlation from 1.
    pub fn perfect(self) -> f64 {
        1.0 - 4.0 * self.prec.accumulator().roundoff()
    }

    /// Whether all results for a column are `NA`, if each pair uses all rows.
    pub fn is_na(self, column: &Column) -> bool {
        column.has_missing || (self.correlates && column.is_constant)
    }

    /// The operands by which the last kernel knows of this.
    pub fn operands(self) -> [(&'static str, Operand); 4] {
        let doubtful = if self.doubts {
            1.0 - 1e-10
        } else {
            f64::INFINITY
        };
        [
            ("correlates", self.correlates.into()),
            ("symmetric", self.symmetric.into()),
            ("perfect", self.perfect()),
            ("doubtful", doubtful),
        ]
        .map(|(name, value)| (name, Operand::Scalar(value)))
    }
}

pub struct Pairs {
    pub result: Resident,
    /// Whether some correlation is `NA` because a column is constant.
    pub zero_deviation: bool,
}
