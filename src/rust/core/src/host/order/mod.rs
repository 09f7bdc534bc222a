//! The stable order of fewer than 2^31 numbers, and what follows from it.

mod adjust;
mod buckets;
mod keys;
mod quantiles;
mod radix;
mod ranks;
mod select;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub(super) use adjust::adjust;
pub use adjust::Adjustment;
pub use keys::{MissingAt, Sorting};
pub use quantiles::Quantiles;
pub(super) use ranks::rank;
pub use ranks::Ties;
pub(super) use select::Selection;

use super::filled::{scratch, Filled};
use super::team::{Finished, Pieces, Team};
use crate::runtime::{require_host_memory, Run};
use buckets::{Buckets, FEW_KEYS};

/// For a pass that does little with each item.
fn light_pieces(count: usize) -> Pieces {
    Pieces::new(count, FEW_KEYS)
}

/// The places at which any of the `columns` is missing. They have one length.
pub fn count_missing(team: &Team, columns: &[Run]) -> Finished<usize> {
    let pieces = Pieces::new(columns[0].len(), 1 << 17);
    let counts = team.map(pieces.count(), |n| {
        Ok(match columns {
            [only] => {
                let mut count = 0;
                let note = |value: f64, ()| count += usize::from(value.is_nan());
                only.part(pieces.get(n)).zip(std::iter::repeat(()), note);
                count
            }
            _ => pieces.get(n).filter(|&at| has_gap(columns, at)).count(),
        })
    })?;
    Ok(counts.into_iter().sum())
}

fn has_gap(columns: &[Run], place: usize) -> bool {
    columns.iter().any(|values| values.at(place).is_nan())
}

/// Fills `places` with those of the keys, from the least to the greatest.
fn arrange(team: &Team, places: &[AtomicU32], key: impl Fn(usize) -> u64 + Sync) -> Finished<()> {
    let count = places.len();
    let sort = |places: &[AtomicU32]| {
        if places.len() > FEW_KEYS {
            require_host_memory(2 * places.len() * size_of::<radix::Entry>())?;
        }
        let from = places.iter().map(|place| place.load(Relaxed));
        let mut entries: Vec<_> = from.map(|place| (key(place as usize), place)).collect();
        radix::sort(&mut entries);
        let sorted = places.iter().zip(entries);
        sorted.for_each(|(to, entry)| to.store(entry.1, Relaxed));
        Ok(())
    };
    let is_sorted = (1..count).all(|place| key(place - 1) <= key(place));
    if is_sorted || count <= FEW_KEYS {
        team.over(light_pieces(count), |range| {
            range.for_each(|place| places[place].store(place as u32, Relaxed));
            Ok(())
        })?;
        return if is_sorted { Ok(()) } else { sort(places) };
    }
    let many = (count / 4096).next_power_of_two().clamp(16, 1024);
    let buckets = Buckets::new(team, count, many, &key)?;
    team.each(buckets.pieces.count(), &|piece| {
        buckets.group(piece, |from, to| places[to].store(from as u32, Relaxed));
        Ok(())
    })?;
    team.each(buckets.count() / 2, &|n| {
        sort(&places[buckets.range(2 * n)])
    })
}

/// Fills `places`, counting from 0.
fn order_into(team: &Team, values: Run, sorting: Sorting, places: &[AtomicU32]) -> Finished<()> {
    arrange(team, places, |place| sorting.key(values, place))
}

fn order_of(team: &Team, values: Run, sorting: Sorting) -> Finished<Vec<AtomicU32>> {
    let places = scratch(team, values.len())?;
    order_into(team, values, sorting, &places).map(|()| places)
}

/// The first places, counted from 1, in the order of the first of the `columns` and then of the
/// others. They have one length.
pub fn order_by(team: &Team, columns: &[Run], sorting: Sorting, out: Filled) -> Finished<()> {
    let count = columns[0].len();
    let spare;
    let places = match out {
        Filled::Integer(cells) if cells.len() == count => cells,
        _ => {
            spare = scratch(team, count)?;
            &spare
        }
    };
    let (earlier, last) = columns.split_at(columns.len() - 1);
    order_into(team, last[0], sorting, places)?;
    // Each further sort is stable, so it leaves ties in the order of those before it.
    let further = scratch::<AtomicU32>(team, if earlier.is_empty() { 0 } else { count })?;
    for (n, &values) in earlier.iter().enumerate().rev() {
        let drops = n == 0 && out.len() < count;
        arrange(team, &further, |at| {
            let place = places[at].load(Relaxed) as usize;
            match drops && has_gap(columns, place) {
                true => u64::MAX,
                false => sorting.key(values, place),
            }
        })?;
        team.over(light_pieces(count), |range| {
            let through = |at: &AtomicU32| places[at.load(Relaxed) as usize].load(Relaxed);
            further[range]
                .iter()
                .for_each(|at| at.store(through(at), Relaxed));
            Ok(())
        })?;
        team.over(light_pieces(count), |range| {
            range.for_each(|at| places[at].store(further[at].load(Relaxed), Relaxed));
            Ok(())
        })?;
    }
    team.over(light_pieces(out.len()), |range| {
        range.for_each(|at| out.set(at, f64::from(places[at].load(Relaxed) + 1)));
        Ok(())
    })
}

/// The first values in their order.
pub(super) fn sort(team: &Team, values: Run, sorting: Sorting, out: Filled) -> Finished<()> {
    let places = order_of(team, values, sorting)?;
    team.over(light_pieces(out.len()), |range| {
        range.for_each(|at| out.set(at, values.at(places[at].load(Relaxed) as usize)));
        Ok(())
    })
}
