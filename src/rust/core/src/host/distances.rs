//! `dist()`. Each pair's terms are added in R's order, and neighbouring pairs share the vector units.

use super::copies::packed_before;
use super::filled::Filled;
use super::table::{Table, NOT_FINITE};
use super::team::{Finished, Team};

/// This many points at a time meet a stretch of the others, so that all their sums stay in the cache.
const POINTS: usize = 8;
const STRETCH: usize = 256;

#[derive(Clone, Copy)]
pub enum Norm {
    Euclidean,
    Maximum,
    Manhattan,
}

/// Packs the distances between the rows of `x` as a `dist` object has them.
pub fn row_distances(team: &Team, x: &Table, norm: Norm, out: Filled) -> Finished<()> {
    x.all(team, f64::is_finite)?
        .then_some(())
        .ok_or(NOT_FINITE)?;
    let larger = |most: f64, gap: f64| if gap.abs() > most { gap.abs() } else { most };
    team.each(x.rows().div_ceil(POINTS), &|group| {
        let first = group * POINTS;
        match norm {
            Norm::Euclidean => from_points(x, first, out, |sum, gap| sum + gap * gap, f64::sqrt),
            Norm::Maximum => from_points(x, first, out, larger, |most| most),
            Norm::Manhattan => from_points(x, first, out, |sum, gap| sum + gap.abs(), |sum| sum),
        }
        Ok(())
    })
}

/// The distances from the points of the group that begins at `first` to all later ones.
fn from_points(
    x: &Table,
    first: usize,
    out: Filled,
    add: impl Fn(f64, f64) -> f64,
    finish: impl Fn(f64) -> f64,
) {
    let order = x.rows();
    let points = first..order.min(first + POINTS);
    for start in (first + 1..order).step_by(STRETCH) {
        let others = start..order.min(start + STRETCH);
        let mut sums = [[0.0; STRETCH]; POINTS];
        for column in (0..x.cols()).map(|col| x.column(col)) {
            for (sums, &own) in sums.iter_mut().zip(&column[points.clone()]) {
                for (sum, &other) in sums.iter_mut().zip(&column[others.clone()]) {
                    *sum = add(*sum, other - own);
                }
            }
        }
        for (sums, point) in sums.iter().zip(points.clone()) {
            let before = packed_before(point, order);
            for other in start.max(point + 1)..others.end {
                out.set(before + other - point - 1, finish(sums[other - start]));
            }
        }
    }
}
