//! Finds where the generator stands at the start of each piece of a result.

use std::ops::Range;

use super::super::team::{Finished, Pieces, Team};
use super::draws::{Draws, FOREIGN};
use super::laws::Fate;
use super::twister::Twister;

pub(super) const LEAST_PIECE: usize = 1 << 14;
/// With fewer, counting the draws of a law whose words vary takes longer than it spares.
const THREADS_TO_COUNT: usize = 3;
/// The draws from which their mean number of words is estimated.
const TRIAL_DRAWS: usize = 2048;
/// The first draws of a stretch, of which one all but surely starts where a true one does.
const LEADING_DRAWS: usize = 64;

/// Where the generator stands for some places of the result.
pub(super) type Start = (Twister, Range<usize>);

/// There are none if one thread would make all the `count` draws as soon.
pub(super) fn starts(
    team: &Team,
    draws: Draws,
    first: &Twister,
    count: usize,
) -> Finished<Option<Vec<Start>>> {
    if count <= LEAST_PIECE {
        return Ok(None);
    }
    match (draws.common_fate(), team.threads()?) {
        (_, 1) | (Some(Fate::Varying), ..THREADS_TO_COUNT) => Ok(None),
        (Some(Fate::Varying), _) => by_counting(team, draws, first, count).map(Some),
        _ => by_stepping(team, draws, first, Pieces::new(count, LEAST_PIECE)),
    }
}

/// One thread skips the words of the fixed draws, and makes those that vary if they are few.
fn by_stepping(
    team: &Team,
    draws: Draws,
    first: &Twister,
    pieces: Pieces,
) -> Finished<Option<Vec<Start>>> {
    let (law, length) = (draws.law, |n| pieces.get(n).len());
    let tally = |n| {
        let (mut fixed, mut varying, mut is_foreign) = (0, 0, false);
        draws.recycled(pieces.get(n), |_, a, b| {
            let fate = law.fate(a, b);
            fixed += usize::from(fate == Fate::Fixed);
            varying += usize::from(fate == Fate::Varying);
            is_foreign |= fate == Fate::Foreign;
        });
        (!is_foreign).then_some([fixed, varying]).ok_or(FOREIGN)
    };
    let tallies = match draws.common_fate() {
        Some(Fate::Fixed) => (0..pieces.count()).map(|n| [length(n), 0]).collect(),
        _ => team.map(pieces.count(), tally)?,
    };
    let total = |kind: usize| tallies.iter().map(|own| own[kind]).sum::<usize>();
    if total(1) > total(0) / 2 {
        return Ok(None);
    }
    let mut twister = first.clone();
    let start = |(n, [mut fixed, varying]): (usize, [usize; 2])| {
        team.look()?;
        let own = twister.clone();
        if varying > 0 {
            fixed = 0;
            draws.recycled(pieces.get(n), |_, a, b| match law.fate(a, b) {
                Fate::Varying => {
                    twister.skip(std::mem::take(&mut fixed) * law.words());
                    law.one(&mut twister, a, b);
                }
                fate => fixed += usize::from(fate == Fate::Fixed),
            });
        }
        twister.skip(fixed * law.words());
        Ok((own, pieces.get(n)))
    };
    let starts = tallies.into_iter().enumerate().map(start);
    starts.collect::<Finished<_>>().map(Some)
}

/// The draws in a stretch of words, if one started at its first.
struct Guess {
    /// The positions at which the first ones start.
    leading: Vec<usize>,
    count: usize,
    end: Twister,
}

/// For draws that all have the same parameters, and whose words vary. Each thread counts those in a
/// stretch of words, as if one started at its first. The true draws soon fall into step with those,
/// and are the same from there on.
fn by_counting(team: &Team, draws: Draws, first: &Twister, count: usize) -> Finished<Vec<Start>> {
    let [a, b] = draws.parameters.map(|values| values.at(0));
    let step = |twister: &mut Twister| _ = draws.law.one(twister, a, b);
    let mut trial = first.clone();
    (0..TRIAL_DRAWS).for_each(|_| step(&mut trial));
    // What the stretches do not cover is left to one thread, so they cover a little too much.
    let mean_words = 1.04 * (trial.position() - first.position()) as f64 / TRIAL_DRAWS as f64;
    let stretches = Pieces::new((count as f64 * mean_words) as usize, 2 * LEAST_PIECE);
    let mut marks = vec![first.clone()];
    for n in 1..stretches.count() {
        team.look()?;
        let mut next = marks[n - 1].clone();
        // The draws of some laws take pairs of words, and would never fall into step with odd ones.
        next.skip(stretches.get(0).len() & !1);
        marks.push(next);
    }
    let guesses = team.map(marks.len() - 1, |n| {
        let (mut end, mut leading, mut count) = (marks[n].clone(), Vec::new(), 0);
        while end.position() < marks[n + 1].position() {
            leading.extend((count < LEADING_DRAWS).then(|| end.position()));
            step(&mut end);
            count += 1;
        }
        Ok(Guess {
            leading,
            count,
            end,
        })
    })?;
    let (mut twister, mut done, mut starts) = (first.clone(), 0, Vec::new());
    for (guess, next) in guesses.into_iter().zip(&marks[1..]) {
        let (own, start) = (twister.clone(), done);
        while twister.position() < next.position() {
            if let Ok(before) = guess.leading.binary_search(&twister.position()) {
                (twister, done) = (guess.end, done + guess.count - before);
                break;
            }
            step(&mut twister);
            done += 1;
        }
        starts.push((own, start..done.min(count)));
    }
    starts.push((twister, done..count));
    starts.retain(|start| !start.1.is_empty());
    Ok(starts)
}

#[cfg(test)]
mod tests {
    use super::super::super::filled::Filled;
    use super::super::super::team::testing::Patient;
    use super::super::laws::Law;
    use super::*;
    use crate::runtime::Run;

    /// The threads of a machine with few cores never count draws ahead, so this does it by hand.
    #[test]
    fn pieces_of_varying_draws_start_where_one_thread_would_stand() {
        let seed: Vec<i32> = (0..625).map(|n| 7 + 3_000_017 * n).collect();
        let (first, count) = (Twister::from_seed(&seed).unwrap(), 300_001);
        let quantile = |level: f64| (level / (1.0 - level)).ln() / 1.7;
        let cases = [
            (Law::Exponential, 2.0),
            (Law::Index(5), 0.0),
            (Law::Index(70_000), 0.0),
            (Law::Gamma(quantile), 0.3),
            (Law::Gamma(quantile), 40.0),
            (Law::Student(quantile), 5.0),
            (Law::Beta, 3.0),
            (Law::Poisson(quantile), 1e6),
        ];
        for (law, parameter) in cases {
            let parameters = [Run::Real(&[parameter]), Run::Real(&[2.0])];
            let draws = Draws { law, parameters };
            let (mut whole, mut in_pieces) = (vec![0.0; count], vec![0.0; count]);
            let (mut alone, mut last) = (first.clone(), None);
            draws
                .fill(&mut alone, 0..count, Filled::reals(&mut whole))
                .unwrap();
            let starts = by_counting(&Team::new(&Patient(2)), draws, &first, count).unwrap();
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
