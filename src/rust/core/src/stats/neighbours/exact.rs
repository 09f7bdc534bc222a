//! The distances that define the answer, on the host. Each adds its terms in the order of the
//! columns and fuses nothing, as `dist()` does.

use std::cmp::Ordering;

use super::points::Points;
use super::Measure;
use crate::runtime::with_wide_vectors;

/// The queries that share the vector instructions of a scan.
pub const LANES: usize = 16;
/// The points of a list whose sums grow side by side.
const CHAINS: usize = 4;

#[derive(Clone, Copy)]
pub struct Neighbour {
    pub index: usize,
    pub sum: f64,
    pub distance: f64,
}

impl Neighbour {
    fn new(measure: Measure, index: usize, sum: f64) -> Self {
        let distance = match measure {
            Measure::Euclidean => sum.sqrt(),
            Measure::Manhattan => sum,
            // Between vectors of length 1 this is 1 less the cosine, and it does not cancel.
            Measure::Cosine | Measure::Correlation => 0.5 * sum,
        };
        Self {
            index,
            sum,
            distance,
        }
    }

    fn order(&self, other: &Self) -> Ordering {
        let by_distance = self.distance.total_cmp(&other.distance);
        by_distance.then(self.index.cmp(&other.index))
    }
}

/// Leaves the nearest `count`, with the furthest of them last.
fn trim(found: &mut Vec<Neighbour>, count: usize) {
    found.select_nth_unstable_by(count - 1, Neighbour::order);
    found.truncate(count);
}

#[inline(always)]
fn term<const SQUARES: bool>(gap: f64) -> f64 {
    match SQUARES {
        true => gap * gap,
        false => gap.abs(),
    }
}

/// The `count` points of `list` that are nearest to `query`, in order.
pub fn rank(
    points: &Points,
    measure: Measure,
    query: &[f64],
    list: &[usize],
    count: usize,
) -> Vec<Neighbour> {
    let mut found = Vec::with_capacity(list.len());
    for group in list.chunks(CHAINS) {
        let rows = std::array::from_fn(|n| points.row(group[n.min(group.len() - 1)]));
        let sums = match measure {
            Measure::Manhattan => sums_to::<false>(query, rows),
            _ => sums_to::<true>(query, rows),
        };
        let pairs = group.iter().zip(sums);
        found.extend(pairs.map(|(&index, sum)| Neighbour::new(measure, index, sum)));
    }
    found.sort_unstable_by(Neighbour::order);
    found.truncate(count);
    found
}

fn sums_to<const SQUARES: bool>(query: &[f64], rows: [&[f64]; CHAINS]) -> [f64; CHAINS] {
    let (rows, mut sums) = (rows.map(|row| &row[..query.len()]), [0.0; CHAINS]);
    for (col, &u) in query.iter().enumerate() {
        for n in 0..CHAINS {
            sums[n] += term::<SQUARES>(u - rows[n][col]);
        }
    }
    sums
}

/// For each of the `queries`, the nearest `count` of all points, in order.
pub fn scan(
    points: &Points,
    measure: Measure,
    queries: &[&[f64]],
    count: usize,
) -> Vec<Vec<Neighbour>> {
    let groups = queries.len().div_ceil(LANES);
    let mut columns = vec![[0.0; LANES]; groups * points.columns];
    // No sum is below the limit of a lane that has no query.
    let mut limits = vec![[0.0; LANES]; groups];
    for (n, query) in queries.iter().enumerate() {
        let own = columns[n / LANES * points.columns..].iter_mut();
        own.zip(*query).for_each(|(to, &x)| to[n % LANES] = x);
        limits[n / LANES][n % LANES] = f64::INFINITY;
    }
    let mut found = vec![Vec::new(); queries.len()];
    with_wide_vectors(
        #[inline(always)]
        || {
            for index in 0..points.count() {
                let point = points.row(index);
                for (group, limits) in limits.iter_mut().enumerate() {
                    let columns = &columns[group * points.columns..];
                    let sums = match measure {
                        Measure::Manhattan => lane_sums::<false>(columns, point),
                        _ => lane_sums::<true>(columns, point),
                    };
                    // A point comes after all that it could tie with, so it has to be nearer.
                    if !(0..LANES).fold(false, |any, n| any | (sums[n] < limits[n])) {
                        continue;
                    }
                    for (n, found) in found[group * LANES..].iter_mut().take(LANES).enumerate() {
                        if sums[n] < limits[n] {
                            found.push(Neighbour::new(measure, index, sums[n]));
                        }
                        if found.len() == 2 * count {
                            trim(found, count);
                            limits[n] = found[count - 1].sum;
                        }
                    }
                }
            }
        },
    );
    for found in &mut found {
        trim(found, count);
        found.sort_unstable_by(Neighbour::order);
    }
    found
}

#[inline(always)]
fn lane_sums<const SQUARES: bool>(columns: &[[f64; LANES]], point: &[f64]) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for (column, &v) in columns.iter().zip(point) {
        for n in 0..LANES {
            sums[n] += term::<SQUARES>(column[n] - v);
        }
    }
    sums
}
