//! Finds the values at a few places of the sorted order, without sorting.

use super::super::team::{Finished, Team, Unfinished};
use super::buckets::{Buckets, FEW_KEYS};
use super::keys::{key_of, value_of};
use crate::runtime::{require_host_memory, Run};

/// With fewer, finding each value's bucket takes longer than one thread's search.
const THREADS_FOR_BUCKETS: usize = 3;
/// But that search cannot be interrupted, and needs a copy of the values.
const MOST_FOR_ONE_THREAD: usize = 1 << 22;

pub struct Selection<'a> {
    values: Run<'a>,
    centre: Option<f64>,
    /// How many are not missing.
    pub count: usize,
    found: Found,
}

enum Found {
    Keys(Vec<u64>),
    Buckets(Buckets),
}

#[inline(always)]
fn key(value: f64, centre: Option<f64>) -> u64 {
    let value = centre.map_or(value, |centre| (value - centre).abs());
    match value.is_nan() {
        true => u64::MAX,
        false => key_of(value),
    }
}

/// Puts the keys at these rising `places` where they belong. `keys` starts at the place `first`.
fn settle(keys: &mut [u64], first: usize, places: &[usize]) {
    let (before, rest) = places.split_at(places.len() / 2);
    if let Some((&middle, after)) = rest.split_first() {
        let (below, _, above) = keys.select_nth_unstable(middle - first);
        settle(below, first, before);
        settle(above, middle + 1, after);
    }
}

impl<'a> Selection<'a> {
    /// Among the `values`, or their distances from a `centre`.
    pub fn new(team: &Team, values: Run<'a>, centre: Option<f64>) -> Finished<Self> {
        let length = values.len();
        let is_long = length > MOST_FOR_ONE_THREAD
            || length > 2 * FEW_KEYS && team.threads()? >= THREADS_FOR_BUCKETS;
        let (count, found) = if is_long {
            let buckets = Buckets::new(team, length, 64, |at| key(values.at(at), centre))?;
            (
                buckets.range(buckets.count() - 1).start,
                Found::Buckets(buckets),
            )
        } else {
            let mut keys = crate::runtime::try_collect(std::iter::repeat_n(0, length))?;
            let mut count = 0;
            values.zip(std::iter::repeat(()), |value, ()| {
                keys[count] = key(value, centre);
                count += usize::from(keys[count] != u64::MAX);
            });
            keys.truncate(count);
            (count, Found::Keys(keys))
        };
        Ok(Self {
            values,
            centre,
            count,
            found,
        })
    }

    pub fn has_missing(&self) -> bool {
        self.count < self.values.len()
    }

    /// The values at these places, counted from 0. A zero among them is positive.
    pub fn at(&mut self, team: &Team, places: &[usize]) -> Finished<Vec<f64>> {
        let mut rising = places.to_vec();
        rising.sort_unstable();
        rising.dedup();
        let keys = match &mut self.found {
            Found::Keys(keys) => {
                settle(keys, 0, &rising);
                rising.iter().map(|&place| keys[place]).collect()
            }
            Found::Buckets(buckets) => {
                let (values, centre) = (self.values, self.centre);
                in_buckets(team, buckets, &rising, |at| key(values.at(at), centre))?
            }
        };
        let value = |&place: &usize| value_of(keys[rising.partition_point(|&at| at < place)]);
        Ok(places.iter().map(value).collect())
    }

    /// One of those values with its sign. If the data has both zeros, R's own search picks one.
    pub fn signed(&self, value: f64) -> Finished<f64> {
        let mut seen = [false; 2];
        if let (true, None, Run::Real(cells)) = (value == 0.0, self.centre, self.values) {
            let has = |zero: f64| cells.iter().any(|cell| cell.to_bits() == zero.to_bits());
            seen = [has(-0.0), has(0.0)];
        }
        match seen {
            [true, true] => Err(Unfinished::Undecided("the result is a zero of either sign")),
            [true, false] => Ok(-0.0),
            [false, _] => Ok(value),
        }
    }
}

/// The keys at these rising `places`.
fn in_buckets(
    team: &Team,
    buckets: &Buckets,
    places: &[usize],
    key: impl Fn(usize) -> u64 + Sync,
) -> Finished<Vec<u64>> {
    let groups: Vec<_> = places
        .chunk_by(|&a, &b| buckets.at(a) == buckets.at(b))
        .collect();
    let (mut wanted, mut total) = (vec![None; buckets.count()], 0);
    for (n, group) in groups.iter().enumerate() {
        let bucket = buckets.at(group[0]);
        if buckets.tie(bucket).is_none() {
            wanted[bucket] = Some(n);
            total += buckets.range(bucket).len();
        }
    }
    require_host_memory(2 * total * size_of::<u64>())?;
    let members = team.map(buckets.pieces.count(), |piece| {
        let mut members = vec![Vec::new(); groups.len()];
        for place in buckets.pieces.get(piece) {
            if let Some(group) = wanted[buckets.of(place)] {
                members[group].push(key(place));
            }
        }
        members.iter_mut().for_each(Vec::shrink_to_fit);
        Ok(members)
    })?;
    let found = team.map(groups.len(), |n| {
        let (group, bucket) = (groups[n], buckets.at(groups[n][0]));
        if let Some(key) = buckets.tie(bucket) {
            return Ok(vec![key; group.len()]);
        }
        let parts: Vec<_> = members.iter().map(|piece| piece[n].as_slice()).collect();
        let (mut keys, first) = (parts.concat(), buckets.range(bucket).start);
        settle(&mut keys, first, group);
        Ok(group.iter().map(|place| keys[place - first]).collect())
    })?;
    Ok(found.concat())
}

#[cfg(test)]
mod tests {
    use super::super::super::team::testing::Patient;
    use super::*;

    #[test]
    fn buckets_give_the_values_that_sorting_does() {
        let spread = |n: usize| match n % 7 {
            0 => f64::NAN,
            1 | 2 => 3.0,
            _ => (n as f64 * 0.37).sin() * 10.0,
        };
        let values: Vec<_> = (0..MOST_FOR_ONE_THREAD + 1).map(spread).collect();
        let mut sorted: Vec<_> = values.iter().copied().filter(|x| !x.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let team = Team::new(&Patient(2));
        let mut selection = Selection::new(&team, Run::Real(&values), None).unwrap();
        assert!(selection.count == sorted.len() && matches!(selection.found, Found::Buckets(_)));
        let places: Vec<_> = (0..=40)
            .rev()
            .map(|n| n * (sorted.len() - 1) / 40)
            .collect();
        let expected: Vec<_> = places.iter().map(|&place| sorted[place]).collect();
        assert_eq!(selection.at(&team, &places), Ok(expected));
    }
}
