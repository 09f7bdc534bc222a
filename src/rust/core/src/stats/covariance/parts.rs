//! Splits centred columns into a high part, whose products add up exactly, and a low part.
//!
//! R adds in extended precision, so two sums of the same terms tie whatever their order. Ties decide
//! clusters, ranks and thresholds. With the parts, a device's sums tie too, for three times the
//! arithmetic, or for none more if the cells are whole numbers.

use super::centre::Centred;
use crate::blas::elementwise::Operand;
use crate::blas::reduce::extremes;
use crate::kernels::reduce::Margin;
use crate::matrix::{Resident, Scope};
use crate::precision::{exponent, ldexp};
use crate::stats::steps::{column_norms, crossprod, map, numbers};
use crate::Result;

/// A high part is a whole number of steps, and its column's norm is at most two to this power of
/// them. By Cauchy and Schwarz, no sum of products then passes 2⁵³ steps.
const BITS: i32 = 25;

/// `(a1 - a2) * a3` in whole steps of `a4`, whose reciprocal is `a5`.
const HIGH: &str = "isnan(a1) ? M_0 : r_multiply(roundEven(r_multiply(r_multiply(r_subtract(a1, a2), a3), a5)), a4)";
/// What `a4` leaves of the exact `(a1 - a2) * a3`.
const LOW: &str = "isnan(a1) ? M_0 : r_add(r_subtract(r_multiply(m_sum(a1, -a2).x, a3), a4), r_multiply(m_sum(a1, -a2).y, a3))";

/// The sum of two matrices.
#[derive(Clone)]
pub struct Parts {
    pub high: Resident,
    /// `None` stands for zeros.
    pub low: Option<Resident>,
}

impl From<Resident> for Parts {
    fn from(high: Resident) -> Self {
        Self { high, low: None }
    }
}

impl Parts {
    /// The columns of `x` in their units, each less a number near its mean.
    pub async fn split(scope: &Scope<'_>, x: &Resident, centred: &Centred) -> Result<Self> {
        let step = |norm: f64| match norm.is_normal() {
            true => ldexp(1.0, exponent(norm) + 1 - BITS),
            false => 1.0,
        };
        let steps = Vec::from_iter(
            column_norms(scope, &centred.cells)
                .await?
                .into_iter()
                .map(step),
        );
        // A shift by whole steps leaves no low part in whole numbers.
        let shifts = centred.columns.iter().zip(&steps).map(|(column, step)| {
            let rest = column.mean % (step * column.unit);
            column.mean - if column.is_constant { 0.0 } else { rest }
        });
        let scales = centred.columns.iter().map(|column| 1.0 / column.unit);
        let shared = [numbers(1, shifts), numbers(1, scales)];
        let with = |others: &[Operand]| [&shared, others].concat();
        let grid = [
            numbers(1, steps.clone()),
            numbers(1, steps.iter().map(|x| 1.0 / x)),
        ];
        let high = map(scope, HIGH, x, with(&grid)).await?;
        let low = map(scope, LOW, x, with(&[(&high).into()])).await?;
        let range = extremes(scope, &low, Margin::Whole).await?[0].finite;
        let low = (range != Some([0.0; 2])).then_some(low);
        Ok(Self { high, low })
    }

    /// Each part after the same linear `step`.
    pub async fn each(&self, step: impl AsyncFn(&Resident) -> Result<Resident>) -> Result<Self> {
        let low = match &self.low {
            Some(low) => Some(step(low).await?),
            None => None,
        };
        let high = step(&self.high).await?;
        Ok(Self { high, low })
    }

    /// The square of each cell.
    pub async fn squares(&self, scope: &Scope<'_>) -> Result<Self> {
        const REST: &str = "r_multiply(a1, r_add(a1, r_add(a2, a2)))";
        let low = match &self.low {
            Some(low) => Some(map(scope, REST, low, vec![(&self.high).into()]).await?),
            None => None,
        };
        let high = map(scope, "r_square(a1)", &self.high, vec![]).await?;
        Ok(Self { high, low })
    }

    /// The products of these columns with the `other` ones, or else with each other.
    pub async fn crossprod(&self, scope: &Scope<'_>, other: Option<&Self>) -> Result<Self> {
        let high = crossprod(scope, &self.high, other.map(|other| &other.high)).await?;
        // Each side's low part meets the other's high part, and half of its low part.
        let half = async |own: &Self, other: &Self| -> Result<_> {
            let Some(low) = &own.low else { return Ok(None) };
            let partner = match &other.low {
                Some(rest) => {
                    map(
                        scope,
                        "r_add(a1, M_HALF * a2)",
                        &other.high,
                        vec![rest.into()],
                    )
                    .await?
                }
                None => other.high.clone(),
            };
            crossprod(scope, low, Some(&partner)).await.map(Some)
        };
        let first = half(self, other.unwrap_or(self)).await?;
        let second = match other {
            Some(other) => half(other, self).await?,
            None => first.clone(),
        };
        let second = match second {
            Some(second) => Some(second.transposed(scope).await?),
            None => None,
        };
        let low = match (first, second) {
            (Some(a), Some(b)) => Some(map(scope, "r_add(a1, a2)", &a, vec![(&b).into()]).await?),
            (a, b) => a.or(b),
        };
        Ok(Self { high, low })
    }

    /// The high and the low part, for a kernel.
    pub fn operands(&self) -> [Operand; 2] {
        let low = self
            .low
            .as_ref()
            .map_or_else(|| numbers(1, [0.0]), Operand::from);
        [(&self.high).into(), low]
    }
}
