//! R's random numbers, bit for bit.
//!
//! Stepping the generator takes far less time than making draws of its words. So one thread finds
//! the state at which each piece of the result starts, and all then draw their pieces.

mod laws;
mod twister;

use std::ops::Range;

pub use laws::Law;
pub use twister::Twister;

use super::filled::Filled;
use super::team::{Finished, Pieces, Team, Unfinished};
use crate::runtime::{with_wide_vectors, Run};
use laws::{Fate, BLOCK};

const LEAST_PIECE: usize = 1 << 14;
/// With fewer, counting the draws of a law whose words vary takes longer than it spares.
const THREADS_TO_COUNT: usize = 3;

const FOREIGN: Unfinished = Unfinished::Undecided("R draws in another way for such parameters");

/// Fills `out` with draws for two recycled `parameters`, neither of them empty. The generator is
/// of no use after a failure.
pub fn draw(
    team: &Team,
    law: Law,
    parameters: [Run; 2],
    twister: &mut Twister,
    out: Filled,
) -> Finished<()> {
    let draws = Draws { law, parameters };
    let pieces = Pieces::new(out.len(), LEAST_PIECE);
    if pieces.count() == 1 || law.words().is_none() && team.threads()? < THREADS_TO_COUNT {
        return (0..pieces.count()).try_for_each(|n| {
            (n > 0).then(|| team.look()).transpose()?;
            draws.fill(twister, pieces.get(n), out)
        });
    }
    let starts = match law.words() {
        Some(words) => draws.fixed_starts(team, twister, pieces, words)?,
        None => varying_starts(team, law, twister, out.len())?,
    };
    let mut ends = team.map(starts.len(), |n| {
        let (mut own, places) = starts[n].clone();
        draws.fill(&mut own, places, out).map(|()| own)
    })?;
    ends.pop().into_iter().for_each(|end| *twister = end);
    Ok(())
}

/// Where the generator stands for some places of the result.
type Start = (Twister, Range<usize>);

/// Counts the draws in each of some stretches of words, of which the last has all that are left.
fn varying_starts(team: &Team, law: Law, first: &Twister, count: usize) -> Finished<Vec<Start>> {
    let stretches = Pieces::new((count as f64 * law.mean_words()) as usize, 2 * LEAST_PIECE);
    let mut marks = vec![first.clone()];
    for n in 1..stretches.count() {
        team.look()?;
        let mut next = marks[n - 1].clone();
        next.skip(stretches.get(0).len() & !1);
        law.align(&mut next);
        marks.push(next);
    }
    let counts = team.map(marks.len() - 1, |n| {
        Ok(law.draws_until(marks[n].clone(), marks[n + 1].position()))
    })?;
    let mut done = 0;
    let starts = marks.into_iter().zip(counts.into_iter().chain([count]));
    let starts = starts.map(|(mark, draws)| {
        let start = done;
        done = count.min(done + draws);
        (mark, start..done)
    });
    Ok(starts.filter(|start| !start.1.is_empty()).collect())
}

#[derive(Clone, Copy)]
struct Draws<'a> {
    law: Law,
    parameters: [Run<'a>; 2],
}

impl Draws<'_> {
    /// Whether every place has the same parameters, and takes a draw.
    fn is_even(self) -> bool {
        let [a, b] = self.parameters;
        a.len() == 1 && b.len() == 1 && self.law.fate(a.at(0), b.at(0)) == Fate::Drawn
    }

    /// Each place with its parameters.
    #[inline(always)]
    fn recycled(self, places: Range<usize>, mut visit: impl FnMut(usize, f64, f64)) {
        let [a, b] = self.parameters;
        let (mut i, mut j) = (places.start % a.len(), places.start % b.len());
        for place in places {
            visit(place, a.at(i), b.at(j));
            i = if i + 1 == a.len() { 0 } else { i + 1 };
            j = if j + 1 == b.len() { 0 } else { j + 1 };
        }
    }

    fn fixed_starts(
        self,
        team: &Team,
        first: &Twister,
        pieces: Pieces,
        words: usize,
    ) -> Finished<Vec<Start>> {
        let count = |n| {
            let (mut draws, mut is_foreign) = (0, false);
            self.recycled(pieces.get(n), |_, a, b| {
                let fate = self.law.fate(a, b);
                draws += usize::from(fate == Fate::Drawn);
                is_foreign |= fate == Fate::Foreign;
            });
            (!is_foreign).then_some(draws).ok_or(FOREIGN)
        };
        let counts = match self.is_even() {
            true => (0..pieces.count()).map(|n| pieces.get(n).len()).collect(),
            false => team.map(pieces.count(), count)?,
        };
        let mut twister = first.clone();
        let start = |(n, draws)| {
            team.look()?;
            let own = twister.clone();
            twister.skip(draws * words);
            Ok((own, pieces.get(n)))
        };
        counts.into_iter().enumerate().map(start).collect()
    }

    fn fill(self, twister: &mut Twister, places: Range<usize>, out: Filled) -> Finished<()> {
        let is_even = self.is_even();
        let [mut a, mut b] = self.parameters.map(|values| [values.at(0); BLOCK]);
        let (mut draws, mut steps) = (
            [0.0; BLOCK],
            std::array::from_fn::<_, BLOCK, _>(|n| n as u8),
        );
        for start in places.clone().step_by(BLOCK) {
            let block = start..places.end.min(start + BLOCK);
            let (mut count, mut is_foreign) = (if is_even { block.len() } else { 0 }, false);
            if !is_even {
                self.recycled(block, |place, first, second| {
                    match self.law.fate(first, second) {
                        Fate::Drawn => {
                            (a[count], b[count], steps[count]) =
                                (first, second, (place - start) as u8);
                            count += 1;
                        }
                        Fate::Certain(value) => out.set(place, value),
                        Fate::Foreign => is_foreign = true,
                    }
                });
            }
            let is_drawn = !is_foreign
                && with_wide_vectors(
                    #[inline(always)]
                    || self.law.draw(twister, [&a, &b], &mut draws[..count]),
                );
            is_drawn.then_some(()).ok_or(FOREIGN)?;
            for (&step, &value) in steps.iter().zip(&draws[..count]) {
                out.set(start + usize::from(step), value);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::team::testing::Patient;
    use super::*;

    /// The threads of a machine with few cores never count draws ahead, so this does it by hand.
    #[test]
    fn pieces_of_varying_draws_start_where_one_thread_would_stand() {
        let seed: Vec<i32> = (0..625).map(|n| 7 + 3_000_017 * n).collect();
        let (first, count) = (Twister::from_seed(&seed).unwrap(), 300_001);
        for law in [Law::Exponential, Law::Index(5), Law::Index(70_000)] {
            let draws = Draws {
                law,
                parameters: [Run::Real(&[2.0]); 2],
            };
            let (mut whole, mut in_pieces) = (vec![0.0; count], vec![0.0; count]);
            let (mut alone, mut last) = (first.clone(), None);
            draws
                .fill(&mut alone, 0..count, Filled::reals(&mut whole))
                .unwrap();
            let starts = varying_starts(&Team::new(&Patient(2)), law, &first, count).unwrap();
            assert!(starts.len() > 10);
            for (mut own, places) in starts {
                draws
                    .fill(&mut own, places, Filled::reals(&mut in_pieces))
                    .unwrap();
                last = Some(own.position());
            }
            assert!(whole == in_pieces && last == Some(alone.position()));
        }
    }
}
