//! Lloyd's and MacQueen's algorithms, in which each point goes to its nearest centre.

use super::centres::Centres;
use super::points::{steps_at_once, Points, TILE};
use super::{Ending, Fit};
use crate::host::team::{Finished, Team};
use crate::runtime::with_wide_vectors;

/// The centres move after each pass over the points.
pub(super) fn lloyd(
    team: &Team,
    points: &Points,
    mut centres: Centres,
    most_passes: usize,
) -> Finished<Fit> {
    let mut choices = points.no_choices()?;
    for pass in 1..=most_passes {
        if !centres.assign(team, points, &mut choices)? {
            return fit(team, points, centres, &choices, (Ending::Converged, pass));
        }
        centres.average(team, points, &choices)?;
    }
    let end = (Ending::OutOfIterations, most_passes + 1);
    fit(team, points, centres, &choices, end)
}

/// Two centres move with each point that does.
pub(super) fn macqueen(
    team: &Team,
    points: &Points,
    mut centres: Centres,
    most_passes: usize,
) -> Finished<Fit> {
    let mut choices = points.no_choices()?;
    centres.assign(team, points, &mut choices)?;
    centres.average(team, points, &choices)?;
    for pass in 1..=most_passes {
        if !macqueen_pass(team, points, &mut centres, &mut choices)? {
            return fit(team, points, centres, &choices, (Ending::Converged, pass));
        }
    }
    let end = (Ending::OutOfIterations, most_passes + 1);
    fit(team, points, centres, &choices, end)
}

/// Returns whether any point has moved. A tile's nearest centres hold up to its first point that
/// does, so the next tile begins after that one.
fn macqueen_pass(
    team: &Team,
    points: &Points,
    centres: &mut Centres,
    choices: &mut [[u32; 1]],
) -> Finished<bool> {
    let (mut tile, mut next, mut has_moved) = (points.new_tile()?, 0, false);
    while next < points.count {
        team.look()?;
        let end = points.count.min(next + steps_at_once(centres.rows.len()));
        with_wide_vectors(
            #[inline(always)]
            || {
                while next < end {
                    points.copy_tile(next, &mut tile);
                    let [nearest] = centres.nearest(&tile);
                    let mut pairs = choices[next..].iter().zip(&nearest);
                    let Some(lane) = pairs.position(|(own, &new)| own[0] != new as u32) else {
                        next += TILE;
                        continue;
                    };
                    let (n, to) = (next + lane, nearest[lane] as usize);
                    let from = choices[n][0] as usize;
                    (choices[n], next, has_moved) = ([to as u32], n + 1, true);
                    centres.sizes[from] -= 1;
                    centres.sizes[to] += 1;
                    let (left, joined) = (centres.sizes[from] as f64, centres.sizes[to] as f64);
                    centres.shift(from, points.get(n), |own, x| own + (own - x) / left);
                    centres.shift(to, points.get(n), |own, x| own + (x - own) / joined);
                }
            },
        );
    }
    Ok(has_moved)
}

/// A cluster's squares are added a point at a time.
fn fit(
    team: &Team,
    points: &Points,
    centres: Centres,
    choices: &[[u32; 1]],
    end: (Ending, usize),
) -> Finished<Fit> {
    let (mut within, at_once) = (vec![0.0; centres.count()], steps_at_once(points.width));
    for (first, some) in (0..).step_by(at_once).zip(choices.chunks(at_once)) {
        team.look()?;
        for (n, &[own]) in (first..).zip(some) {
            let pairs = points.get(n).iter().zip(centres.get(own as usize));
            let sum = &mut within[own as usize];
            *sum = pairs.fold(*sum, |sum, (x, c)| sum + (x - c) * (x - c));
        }
    }
    Fit::new(centres, choices, within, end)
}
