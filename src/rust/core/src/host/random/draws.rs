//! Makes the draws for consecutive places of a result, on one thread.

use std::ops::Range;

use super::super::filled::Filled;
use super::super::team::{Finished, Unfinished};
use super::laws::{Fate, Law, BLOCK};
use super::twister::Twister;
use crate::runtime::{with_wide_vectors, Run};

pub(super) const FOREIGN: Unfinished =
    Unfinished::Undecided("R draws in another way for such parameters");

/// Fewer are quicker one at a time.
const LEAST_BLOCK: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Draws<'a> {
    pub law: Law,
    pub parameters: [Run<'a>; 2],
}

impl Draws<'_> {
    /// That of every place, if all have the same parameters.
    pub fn common_fate(self) -> Option<Fate> {
        let [a, b] = self.parameters;
        (a.len() == 1 && b.len() == 1).then(|| self.law.fate(a.at(0), b.at(0)))
    }

    /// Each place with its parameters.
    #[inline(always)]
    pub fn recycled(self, places: Range<usize>, mut visit: impl FnMut(usize, f64, f64)) {
        let [a, b] = self.parameters;
        let (mut i, mut j) = (places.start % a.len(), places.start % b.len());
        for place in places {
            visit(place, a.at(i), b.at(j));
            i = if i + 1 == a.len() { 0 } else { i + 1 };
            j = if j + 1 == b.len() { 0 } else { j + 1 };
        }
    }

    pub fn fill(self, twister: &mut Twister, places: Range<usize>, out: Filled) -> Finished<()> {
        let is_drawn = match self.common_fate() {
            Some(Fate::Varying) => {
                let [a, b] = self.parameters.map(|values| values.at(0));
                let mut draw = |place| self.law.one(twister, a, b).map(|to| out.set(place, to));
                places.into_iter().all(|place| draw(place).is_some())
            }
            _ if places.len() < LEAST_BLOCK => self.one_by_one(twister, places, out),
            _ => self.in_blocks(twister, places, out),
        };
        is_drawn.then_some(()).ok_or(FOREIGN)
    }

    fn one_by_one(self, twister: &mut Twister, places: Range<usize>, out: Filled) -> bool {
        let mut is_drawn = true;
        self.recycled(places, |place, a, b| {
            let found = match self.law.fate(a, b) {
                Fate::Certain(value) => Some(value),
                Fate::Foreign => None,
                _ => self.law.one(twister, a, b),
            };
            is_drawn &= found.map(|value| out.set(place, value)).is_some();
        });
        is_drawn
    }

    fn in_blocks(self, twister: &mut Twister, places: Range<usize>, out: Filled) -> bool {
        let is_even = self.common_fate() == Some(Fate::Fixed);
        let [mut a, mut b] = self.parameters.map(|values| [values.at(0); BLOCK]);
        let mut draws = [0.0; BLOCK];
        let mut steps = std::array::from_fn::<_, BLOCK, _>(|n| n as u8);
        places.clone().step_by(BLOCK).all(|start| {
            let block = start..places.end.min(start + BLOCK);
            let (mut count, mut is_fixed) = (if is_even { block.len() } else { 0 }, true);
            if !is_even {
                self.recycled(block.clone(), |place, first, second| {
                    match self.law.fate(first, second) {
                        Fate::Fixed => {
                            (a[count], b[count]) = (first, second);
                            steps[count] = (place - start) as u8;
                            count += 1;
                        }
                        Fate::Certain(value) => out.set(place, value),
                        _ => is_fixed = false,
                    }
                });
            }
            if !is_fixed {
                return self.one_by_one(twister, block, out);
            }
            let is_drawn = count == 0
                || with_wide_vectors(
                    #[inline(always)]
                    || self.law.block(twister, [&a, &b], &mut draws[..count]),
                );
            let mut is_number = true;
            for (&step, &value) in steps.iter().zip(&draws[..count]) {
                out.set(start + usize::from(step), value);
                is_number &= !value.is_nan();
            }
            is_drawn && is_number
        })
    }
}
