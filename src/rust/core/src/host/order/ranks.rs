//! Ranks, with each of R's rules for ties that needs no random numbers.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::super::filled::Filled;
use super::super::team::{Finished, Team};
use super::keys::{MissingAt, Sorting};
use super::{light_pieces, order_of};
use crate::precision::NA_REAL;
use crate::runtime::Run;

#[derive(Clone, Copy, PartialEq)]
pub enum Ties {
    Average,
    First,
    Last,
    Max,
    Min,
}

/// Missing values are ranked as they come. If they are to be `Nowhere`, their ranks are missing.
pub fn rank(team: &Team, values: Run, ties: Ties, missing: MissingAt, out: Filled) -> Finished<()> {
    let sorting = Sorting {
        missing,
        ..Sorting::UPWARD
    };
    let places = order_of(team, values, sorting)?;
    let key = |place: &AtomicU32| sorting.key(values, place.load(Relaxed) as usize);
    team.over(light_pieces(places.len()), |range| {
        let keys: Vec<_> = places[range.clone()].iter().map(key).collect();
        let mut at = range.start;
        for run in keys.chunk_by(|a, b| a == b) {
            let (own, shared) = (at..at + run.len(), run[0]);
            at = own.end;
            // Ties may go on in the pieces beside this one.
            let start = match own.start == range.start {
                true => places.partition_point(|place| key(place) < shared),
                false => own.start,
            };
            let end = match own.end == range.end {
                true => places.partition_point(|place| key(place) <= shared),
                false => own.end,
            };
            let is_missing = shared == 0 || shared == u64::MAX;
            for n in own {
                let rank = match ties {
                    _ if is_missing && missing == MissingAt::Nowhere => NA_REAL,
                    _ if is_missing => (n + 1) as i64 as f64,
                    Ties::Average => (start + end + 1) as i64 as f64 / 2.0,
                    Ties::First => (n + 1) as i64 as f64,
                    Ties::Last => (start + end - n) as i64 as f64,
                    Ties::Max => end as i64 as f64,
                    Ties::Min => (start + 1) as i64 as f64,
                };
                out.set(places[n].load(Relaxed) as usize, rank);
            }
        }
        Ok(())
    })
}
