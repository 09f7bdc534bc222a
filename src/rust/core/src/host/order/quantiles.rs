//! Hyndman and Fan's nine sample quantiles, rounded as R rounds them.

use super::super::filled::Filled;
use super::super::team::{Finished, Team, Unfinished};
use super::select::Selection;
use crate::runtime::Run;

const FUZZ: f64 = 4.0 * f64::EPSILON;

#[derive(Clone, Copy)]
pub struct Quantiles<'a> {
    /// Each from 0 to 1.
    pub levels: Run<'a>,
    /// From 1 to 9.
    pub kind: u8,
    pub skips_missing: bool,
    /// Whether the allowance for rounding is relative, and holds for the first three kinds too, as
    /// it does from R 4.5 on.
    pub is_fuzz_relative: bool,
}

impl Quantiles<'_> {
    /// The rank just below a level among `n` values, and the weight of the next.
    fn position(self, n: f64, level: f64) -> (f64, f64) {
        if self.kind <= 3 {
            let at = n * level - if self.kind == 3 { 0.5 } else { 0.0 };
            let below = (at
                * if self.is_fuzz_relative {
                    1.0 + FUZZ
                } else {
                    1.0
                })
            .floor();
            let weight = match self.kind {
                1 => f64::from(at > below),
                2 => (f64::from(at > below) + 1.0) / 2.0,
                _ => f64::from(at != below || below % 2.0 != 0.0),
            };
            return (below, weight);
        }
        let (alpha, beta) = match self.kind {
            4 => (0.0, 1.0),
            5 => (0.5, 0.5),
            6 => (0.0, 0.0),
            7 => {
                let at = 1.0 + (n - 1.0) * level;
                return (at.floor(), at - at.floor());
            }
            8 => (1.0 / 3.0, 1.0 / 3.0),
            _ => (0.375, 0.375),
        };
        let at = alpha + level * (n + 1.0 - alpha - beta);
        let below = (if self.is_fuzz_relative {
            at * (1.0 + FUZZ)
        } else {
            at + FUZZ
        })
        .floor();
        (
            below,
            if (at - below).abs() < FUZZ {
                0.0
            } else {
                at - below
            },
        )
    }

    /// Returns whether any lies between two values.
    pub(in crate::host) fn of(self, team: &Team, values: Run, out: Filled) -> Finished<bool> {
        let mut selection = Selection::new(team, values, None)?;
        if selection.count == 0 || selection.has_missing() && !self.skips_missing {
            return Err(Unfinished::Undecided("values are missing"));
        }
        let n = selection.count as f64;
        let levels = (0..self.levels.len()).map(|at| self.levels.at(at));
        let positions: Vec<_> = levels.map(|level| self.position(n, level)).collect();
        let beside = |&(below, weight): &(f64, f64)| {
            let ranks = [
                below + f64::from(weight == 1.0),
                below + f64::from(weight > 0.0),
            ];
            ranks.map(|rank| rank.clamp(1.0, n) as usize - 1)
        };
        let found = selection.at(team, &positions.iter().flat_map(beside).collect::<Vec<_>>())?;
        let (mut is_between, mut zero) = (false, None);
        for (at, (pair, (_, weight))) in found.chunks(2).zip(positions).enumerate() {
            is_between |= pair[0] != pair[1];
            let value = match pair[0] {
                low if low != pair[1] => (1.0 - weight) * low + weight * pair[1],
                0.0 => *zero.insert(zero.map_or_else(|| selection.signed(0.0), Ok)?),
                low => low,
            };
            out.set(at, value);
        }
        Ok(is_between)
    }
}
