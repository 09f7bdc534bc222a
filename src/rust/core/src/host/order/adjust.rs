//! Adjusts p-values for multiple comparisons.

use std::sync::atomic::Ordering::Relaxed;

use super::super::filled::Filled;
use super::super::team::{Finished, Team, Unfinished};
use super::keys::Sorting;
use super::{count_missing, light_pieces, order_of};
use crate::runtime::Run;

#[derive(Clone, Copy)]
pub enum Adjustment {
    Holm,
    Hochberg,
    Bonferroni,
    BenjaminiHochberg,
    /// With the sum of the reciprocals of the numbers up to any given one.
    BenjaminiYekutieli(fn(f64) -> f64),
}

/// The number of `tests` is by default that of the values that are not missing.
pub fn adjust(
    team: &Team,
    values: Run,
    method: Adjustment,
    tests: Option<f64>,
    out: Filled,
) -> Finished<()> {
    let present = values.len() - count_missing(team, &[values])?;
    let tests = tests.unwrap_or(present as f64);
    if tests < present as f64 || present < 2 {
        return Err(Unfinished::Undecided("there are too few tests"));
    }
    team.over(light_pieces(values.len()), |range| {
        for place in range {
            match values.at(place) {
                p if p.is_nan() => out.set(place, p),
                p if p.is_sign_negative() => {
                    return Err(Unfinished::Undecided("a p-value is negative"))
                }
                p => out.set(place, (tests * p).min(1.0)),
            }
        }
        Ok(())
    })?;
    let scale = match method {
        Adjustment::Bonferroni => return Ok(()),
        Adjustment::BenjaminiYekutieli(harmonic) => Some(harmonic(tests) * tests),
        Adjustment::BenjaminiHochberg => Some(tests),
        Adjustment::Holm | Adjustment::Hochberg => None,
    };
    let places = order_of(team, values, Sorting::UPWARD)?;
    // Holm's method steps from the least value with a running maximum, and the others from the
    // greatest with a running minimum.
    let rises = matches!(method, Adjustment::Holm);
    let step = |n: usize| {
        let at = if rises { n } else { present - 1 - n };
        let (place, rank) = (places[at].load(Relaxed) as usize, (at + 1) as i64 as f64);
        let factor = scale.map_or(tests + 1.0 - rank, |scale| scale / rank);
        (place, factor * values.at(place))
    };
    let join = |a: f64, b: f64| if (b > a) == rises { b } else { a };
    let (pieces, start) = (
        light_pieces(present),
        if rises { 0.0 } else { f64::INFINITY },
    );
    let totals = team.map(pieces.count() - 1, |n| {
        Ok(pieces.get(n).map(|n| step(n).1).fold(start, join))
    })?;
    team.each(pieces.count(), &|n| {
        let mut running = totals[..n].iter().copied().fold(start, join);
        for (place, value) in pieces.get(n).map(step) {
            running = join(running, value);
            out.set(place, running.min(1.0));
        }
        Ok(())
    })
}
