//! Lloyd's and MacQueen's algorithms, in which each point goes to its nearest centre.

use super::centres::Centres;
use super::points::Points;
use super::{Ending, Fit};
use crate::host::team::{Finished, Team};

/// The centres move after each pass over the points.
pub(super) fn lloyd<const W: usize>(
    team: &Team,
    points: &Points,
    mut centres: Centres<W>,
    most_passes: usize,
) -> Finished<Fit> {
    let mut clusters = Vec::new();
    for pass in 1..=most_passes {
        let nearest = centres.assign(team, points)?;
        if nearest == clusters {
            return fit(team, points, &centres, clusters, (Ending::Converged, pass));
        }
        clusters = nearest;
        centres.average(team, points, &clusters)?;
    }
    let end = (Ending::OutOfIterations, most_passes + 1);
    fit(team, points, &centres, clusters, end)
}

/// Two centres move with each point that does.
pub(super) fn macqueen<const W: usize>(
    team: &Team,
    points: &Points,
    mut centres: Centres<W>,
    most_passes: usize,
) -> Finished<Fit> {
    let mut clusters = centres.assign(team, points)?;
    centres.average(team, points, &clusters)?;
    for pass in 1..=most_passes {
        let mut has_moved = false;
        points.sweep(
            team,
            centres.terms(),
            #[inline(always)]
            |n| {
                let x = points.get(n);
                let nearest: [u32; 1] = centres.nearest(x);
                let (from, to) = (clusters[n][0] as usize, nearest[0] as usize);
                if from != to {
                    (clusters[n], has_moved) = (nearest, true);
                    centres.sizes[from] -= 1;
                    centres.sizes[to] += 1;
                    let (left, joined) = (centres.sizes[from] as f64, centres.sizes[to] as f64);
                    centres.shift(from, x, |own, x| own + (own - x) / left);
                    centres.shift(to, x, |own, x| own + (x - own) / joined);
                }
                false
            },
        )?;
        if !has_moved {
            return fit(team, points, &centres, clusters, (Ending::Converged, pass));
        }
    }
    let end = (Ending::OutOfIterations, most_passes + 1);
    fit(team, points, &centres, clusters, end)
}

/// A cluster's squares are added a point at a time.
fn fit<const W: usize>(
    team: &Team,
    points: &Points,
    centres: &Centres<W>,
    clusters: Vec<[u32; 1]>,
    end: (Ending, usize),
) -> Finished<Fit> {
    let mut within = vec![0.0; centres.count()];
    points.sweep(
        team,
        4 * points.width,
        #[inline(always)]
        |n| {
            let own = clusters[n][0] as usize;
            let pairs = points.get(n).iter().zip(centres.get(own));
            within[own] = pairs.fold(within[own], |sum, (x, c)| sum + (x - c) * (x - c));
            false
        },
    )?;
    Fit::new(centres, &clusters, within, end)
}
