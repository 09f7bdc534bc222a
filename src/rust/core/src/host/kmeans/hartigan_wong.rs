//! Hartigan and Wong's algorithm: AS 136, Applied Statistics 28 (1979), 100-108.
//!
//! A point moves if that lowers the sum of squares. The *optimal* stage tries it in each cluster,
//! and remembers the second best. The *quick* stage tries only that one, and goes round until
//! nothing moves. Most steps are quick ones, and bounds settle most of those with no distance.

use super::centres::Centres;
use super::distances::{lane_bit, lanes_within, rough, to_lanes, to_pair};
use super::drift::{Drift, Measured};
use super::points::{steps_at_once, Points};
use super::{Ending, Fit};
use crate::host::team::{Finished, Team, Unfinished};
use crate::runtime::{try_collect, with_wide_vectors};

/// R gives up on a quick stage at this many steps for each point.
pub const QUICK_STEPS_PER_POINT: usize = 50;

#[derive(Clone, Copy, Default)]
struct Cluster {
    /// Times a point's squared distance, what the sum of squares loses as that leaves.
    leaving: f64,
    /// The roots of that factor and of the one for joining.
    roots: [f64; 2],
    /// Before this step of the optimal stage, it has changed since the step's point last saw it.
    live_until: usize,
    /// The same for the quick stage.
    fresh_until: usize,
}

struct Search<'a, const W: usize> {
    points: &'a Points<'a>,
    centres: Centres,
    /// For each *block* of `W` centres, each coordinate. A lane with no centre is infinitely far.
    blocks: Vec<[f64; W]>,
    clusters: Vec<Cluster>,
    /// Times a point's squared distance, what the sum of squares gains as that joins, by blocks.
    joining: Vec<[f64; W]>,
    /// Each point's own cluster and its second.
    choices: Vec<[u32; 2]>,
    measured: Vec<Measured>,
    drift: Drift,
    /// The steps of the optimal stage since any point moved.
    calm_steps: usize,
}

pub(super) fn hartigan_wong<const W: usize>(
    team: &Team,
    points: &Points,
    mut centres: Centres,
    most_iterations: usize,
) -> Finished<Fit> {
    let mut choices = points.no_choices()?;
    centres.assign(team, points, &mut choices)?;
    centres.average(team, points, &choices)?;
    if centres.sizes.contains(&0) {
        return Err(Unfinished::Undecided("a cluster is empty"));
    }
    let live = Cluster {
        live_until: points.count + 1,
        ..Cluster::default()
    };
    let block_count = centres.count().div_ceil(W);
    let far = std::iter::repeat_n([f64::INFINITY; W], block_count * points.width);
    let mut search = Search {
        points,
        blocks: try_collect(far)?,
        clusters: vec![live; centres.count()],
        joining: vec![[1.0; W]; block_count],
        choices,
        measured: try_collect(std::iter::repeat_n(Measured::NOT, points.count))?,
        drift: Drift::new(&centres)?,
        centres,
        calm_steps: 0,
    };
    (0..search.clusters.len()).for_each(|cluster| search.weigh(cluster));
    let end = search.run(team, most_iterations)?;
    search.fit(team, end)
}

impl<const W: usize> Search<'_, W> {
    fn run(&mut self, team: &Team, most_iterations: usize) -> Finished<(Ending, usize)> {
        for iteration in 1..=most_iterations {
            if self.optimal_stage(team)? {
                return Ok((Ending::Converged, iteration));
            } else if !self.quick_stage(team)? {
                return Ok((Ending::OutOfQuickSteps, iteration));
            } else if self.clusters.len() == 2 {
                // The quick stage has tried all that there is.
                return Ok((Ending::Converged, iteration));
            }
        }
        Ok((Ending::OutOfIterations, most_iterations + 1))
    }

    /// Sets the factors that follow from a cluster's size.
    #[inline(always)]
    fn weigh(&mut self, cluster: usize) {
        let size = self.centres.sizes[cluster] as f64;
        // The last point of a cluster never leaves.
        let leaving = if size > 1.0 { size / (size - 1.0) } else { 0.0 };
        let joining = size / (size + 1.0);
        self.joining[cluster / W][cluster % W] = joining;
        self.clusters[cluster].leaving = leaving;
        self.clusters[cluster].roots = [leaving.sqrt(), joining.sqrt()];
    }

    #[inline(always)]
    fn copy_to_block(&mut self, cluster: usize) {
        let block = &mut self.blocks[cluster / W * self.points.width..];
        for (lanes, &value) in block.iter_mut().zip(self.centres.get(cluster)) {
            lanes[cluster % W] = value;
        }
    }

    #[inline(always)]
    fn joining(&self, cluster: usize) -> f64 {
        self.joining[cluster / W][cluster % W]
    }

    #[inline(always)]
    fn choice(&self, n: usize) -> [usize; 2] {
        [self.choices[n][0] as usize, self.choices[n][1] as usize]
    }

    #[inline(always)]
    fn rows(&self, pair: [usize; 2]) -> [&[f64]; 2] {
        [self.centres.get(pair[0]), self.centres.get(pair[1])]
    }

    #[inline(always)]
    fn transfer(&mut self, n: usize, [from, to]: [usize; 2]) {
        let (x, centres) = (self.points.get(n), &mut self.centres);
        let (old, new) = (centres.sizes[from] as f64, centres.sizes[to] as f64);
        centres.shift(from, x, |own, x| (own * old - x) / (old - 1.0));
        centres.shift(to, x, |own, x| (own * new + x) / (new + 1.0));
        centres.sizes[from] -= 1;
        centres.sizes[to] += 1;
        for cluster in [from, to] {
            self.weigh(cluster);
            self.drift.follow(cluster, self.centres.get(cluster));
        }
        self.choices[n] = [to as u32, from as u32];
        self.measured[n] = Measured::NOT;
        self.calm_steps = 0;
    }

    /// Returns whether every point has now stayed where it was.
    fn optimal_stage(&mut self, team: &Team) -> Finished<bool> {
        let count = self.points.count;
        self.drift.mark(&self.centres);
        for cluster in 0..self.clusters.len() {
            self.clusters[cluster].fresh_until = 0;
            self.copy_to_block(cluster);
        }
        let at_once = steps_at_once(self.centres.rows.len());
        for first in (0..count).step_by(at_once) {
            team.look()?;
            with_wide_vectors(
                #[inline(always)]
                || {
                    for n in first..count.min(first + at_once) {
                        if self.calm_steps == count {
                            break;
                        }
                        self.calm_steps += 1;
                        self.optimal_step(n);
                    }
                },
            );
            if self.calm_steps == count {
                return Ok(true);
            }
        }
        for cluster in &mut self.clusters {
            cluster.live_until = cluster.live_until.saturating_sub(count);
        }
        Ok(false)
    }

    #[inline(always)]
    fn optimal_step(&mut self, n: usize) {
        let (x, step, [own, second]) = (self.points.get(n), n + 1, self.choice(n));
        if self.centres.sizes[own] == 1 {
            return;
        }
        let is_live = |cluster: &Cluster| step < cluster.live_until;
        let tries_all = is_live(&self.clusters[own]);
        let only_block = match self.joining.len() {
            1 => Some(to_lanes(x, &self.blocks, |_| false)),
            _ => None,
        };
        let mut squares = match &only_block {
            Some(all) => [all[own], all[second]],
            None => to_pair(x, self.rows([own, second])),
        };
        let (mut best, mut cost) = (second, squares[1] * self.joining(second));
        for (block, (clusters, joining)) in self.clusters.chunks(W).zip(&self.joining).enumerate() {
            if !tries_all && !clusters.iter().any(is_live) {
                continue;
            }
            // This lets through all that the exact test does, and needs no division.
            let limit = cost * (1.0 + 1e-12) + 1e-300;
            let near = |sums: &[f64; W]| lanes_within(sums, joining, limit);
            let sums = match only_block {
                Some(all) => all,
                None => to_lanes(x, &self.blocks[block * x.len()..], |sums| near(sums) == 0),
            };
            let bit_of = |cluster: usize| u64::from(cluster / W == block) * lane_bit(cluster % W);
            let mut lanes = near(&sums) & !bit_of(own) & !bit_of(second);
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize - 1;
                lanes &= lanes - 1;
                if (tries_all || is_live(&clusters[lane])) && sums[lane] < cost / joining[lane] {
                    (best, cost) = (block * W + lane, sums[lane] * joining[lane]);
                    squares[1] = sums[lane];
                }
            }
        }
        if cost >= squares[0] * self.clusters[own].leaving {
            self.choices[n][1] = best as u32;
            self.measured[n] = self.drift.measured([own, best], squares);
            return;
        }
        self.transfer(n, [own, best]);
        for cluster in [own, best] {
            self.clusters[cluster].live_until = self.points.count + step;
            self.clusters[cluster].fresh_until = step;
            self.copy_to_block(cluster);
        }
    }

    /// Returns whether the points came to rest within R's limit.
    fn quick_stage(&mut self, team: &Team) -> Finished<bool> {
        let (count, at_once) = (self.points.count, steps_at_once(self.points.width));
        let last_step = QUICK_STEPS_PER_POINT * count - 1;
        // It ends a whole round after the last move.
        let (mut done, mut end) = (0, count);
        while done < end.min(last_step) {
            team.look()?;
            let first = done % count;
            if first == 0 {
                self.drift.mark(&self.centres);
            }
            let length = at_once.min(count - first).min(end.min(last_step) - done);
            with_wide_vectors(
                #[inline(always)]
                || {
                    for (n, step) in (first..first + length).zip(done + 1..) {
                        if self.may_move(n, step) && self.quick_step(n, step) {
                            end = step + count;
                        }
                    }
                },
            );
            done += length;
        }
        Ok(end <= last_step)
    }

    /// Whether either of a point's clusters has changed, and the bounds allow a move.
    #[inline(always)]
    fn may_move(&self, n: usize, step: usize) -> bool {
        let pair = self.choice(n);
        let (own, second) = (&self.clusters[pair[0]], &self.clusters[pair[1]]);
        let [most, least] = self.drift.bounds(pair, self.measured[n]);
        let stays = least * second.roots[1] > most * own.roots[0];
        !stays & (step < own.fresh_until.max(second.fresh_until))
    }

    /// Returns whether the point has moved.
    #[inline(always)]
    fn quick_step(&mut self, n: usize, step: usize) -> bool {
        let (x, pair @ [own, second]) = (self.points.get(n), self.choice(n));
        let rows = self.rows(pair);
        let squares = [rough(x, rows[0]), rough(x, rows[1])];
        self.measured[n] = self.drift.measured(pair, squares);
        if self.centres.sizes[own] == 1 || !self.may_move(n, step) {
            return false;
        }
        let squares = to_pair(x, self.rows(pair));
        if squares[1] >= squares[0] * self.clusters[own].leaving / self.joining(second) {
            return false;
        }
        self.transfer(n, pair);
        for cluster in pair {
            self.clusters[cluster].live_until = self.points.count + 1;
            self.clusters[cluster].fresh_until = self.points.count + step;
        }
        true
    }

    /// The centres are taken afresh, and a cluster's squares are added a coordinate at a time.
    fn fit(mut self, team: &Team, end: (Ending, usize)) -> Finished<Fit> {
        let (points, at_once) = (self.points, steps_at_once(0));
        self.centres.average(team, points, &self.choices)?;
        let mut within = vec![0.0; self.clusters.len()];
        let mut coordinates = within.clone();
        for (j, column) in points.columns.chunks_exact(points.count).enumerate() {
            for (cluster, coordinate) in coordinates.iter_mut().enumerate() {
                *coordinate = self.centres.get(cluster)[j];
            }
            for (cells, choices) in column.chunks(at_once).zip(self.choices.chunks(at_once)) {
                team.look()?;
                for (x, &[own, _]) in cells.iter().zip(choices) {
                    let difference = x - coordinates[own as usize];
                    within[own as usize] += difference * difference;
                }
            }
        }
        Fit::new(self.centres, &self.choices, within, end)
    }
}
