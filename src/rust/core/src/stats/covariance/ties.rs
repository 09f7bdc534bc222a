//! Decides whether covariances may tie, so that their sums are worth the cost of their parts.

use super::sides::Sides;
use crate::kernels::pick::Axis;
use crate::matrix::assemble::select;
use crate::matrix::{Resident, Scope};
use crate::runtime::HostResult;
use crate::Result;

/// With up to this many terms in all, a card takes longer over its launches than over the parts.
const FEW_TERMS: usize = 1 << 30;
const SAMPLED_ROWS: usize = 16;
/// A number has few digits if this many of its last bits are 0.
const SPARE_BITS: u32 = 24;

/// Whether a column seems to have a few levels, or whole numbers.
fn is_discrete(sample: &[f64]) -> bool {
    let is_short = |x: &f64| x.is_nan() || x.to_bits().trailing_zeros() >= SPARE_BITS;
    let repeats = |at: usize| sample[..at].contains(&sample[at]);
    sample.iter().all(is_short) || (1..sample.len()).any(repeats)
}

/// A few rows of each side, on their way to the host. Small work needs none.
pub struct Samples(Option<Vec<(HostResult, usize)>>);

impl Samples {
    /// This does not wait, so the rows arrive with the next figures that are needed anyway.
    pub async fn take(scope: &Scope<'_>, sides: &Sides<Resident>) -> Result<Self> {
        let [x, y] = sides.both();
        if (x.rows * x.cols).saturating_mul(y.cols) <= FEW_TERMS {
            return Ok(Self(None));
        }
        let count = x.rows.min(SAMPLED_ROWS);
        let rows = Axis::List((0..count).map(|n| (n * x.rows / count) as u32).collect());
        let mut samples = Vec::new();
        for side in sides.iter() {
            let axes = [rows.clone(), Axis::From(0)];
            let sample = select(scope, side, axes, [count, side.cols]).await?;
            let cells = HostResult::owned(count, side.cols)?;
            sample.download(&cells, scope.token);
            samples.push((cells, count));
        }
        Ok(Self(Some(samples)))
    }

    /// Columns that are multiples of each other tie too, but only their correlation shows that.
    pub async fn suggest_ties(self, scope: &Scope<'_>) -> Result<bool> {
        let Some(samples) = self.0 else {
            return Ok(true);
        };
        scope.finish().await;
        let mut discrete = 0;
        for (cells, count) in samples {
            let cells = cells.into_vec()?;
            discrete += cells.chunks(count).filter(|x| is_discrete(x)).count();
        }
        Ok(discrete > 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_and_whole_numbers_are_discrete() {
        assert!(is_discrete(&[0.1, 0.7, 0.1]) && is_discrete(&[3.0, f64::NAN, 1e6 + 0.5]));
        assert!(!is_discrete(&[0.1, 0.7, 2.0, f64::NAN, f64::NAN]));
    }
}
