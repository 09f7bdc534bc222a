//! The known-answer test of the search and the merge.

use super::{Score, Search, Shape};
use crate::kernels::known_answers::Sample;
use crate::runtime::{Family, Stream, View};
use crate::{Precision, Result};

const POINTS: usize = 301;
const DISTINCT_POINTS: usize = 200;
const QUERIES: usize = 131;
const COLUMNS: usize = 19;
const LENGTH: usize = 6;

/// Tests several stages, tiles and slices, with points that tie.
pub fn prove(stream: &Stream, score: Score, prec: Precision) -> Result<()> {
    stream.prove((Family::Distances, prec), ("neighbours", score), || {
        let is_exact = prec == Precision::F64;
        let mut x = Sample::random(DISTINCT_POINTS + QUERIES, COLUMNS, prec, 1);
        if !is_exact {
            // Singles hold every sum of these, however it is rounded.
            x.cells.iter_mut().for_each(|x| *x = (*x * 256.0).round());
        }
        let point = |n: usize, k: usize| x.at(n % DISTINCT_POINTS, k);
        let query = |n: usize, k: usize| x.at(DISTINCT_POINTS + n, k);
        let shape = Shape {
            score,
            prec,
            points: POINTS,
            columns: COLUMNS,
            length: LENGTH,
        };
        let search = Search::new(shape, QUERIES, |rows, cols, prec| {
            View::scratch(stream.memory(), rows, cols, prec)
        })?;
        let order: Vec<_> = (0..POINTS).map(|n| (n * 115 % POINTS) as u32).collect();
        search.load(stream, &order, &|n, cells| {
            (0..COLUMNS).for_each(|k| cells[k] = point(n, k));
        })?;
        let queries = shape.pack(QUERIES, &|n, cells| {
            (0..COLUMNS).for_each(|k| cells[k] = query(n, k));
        })?;
        let lists = search.run(stream, &queries)?;

        let entry = |i: usize, j: usize| {
            let pairs = (0..COLUMNS).map(|k| (query(i, k), point(j, k)));
            let terms = pairs.map(|(u, v)| match score {
                Score::Products => u * v,
                Score::Gaps => (u - v).abs(),
                Score::Squares | Score::Roots => (u - v) * (u - v),
            });
            let (sum, tie): (f64, _) = (terms.sum(), if is_exact { j } else { 0 });
            match score {
                Score::Roots => (sum.sqrt(), tie),
                _ => (sum, tie),
            }
        };
        let best = |i: usize, points: &mut dyn Iterator<Item = usize>| {
            let mut entries: Vec<_> = points.map(|j| entry(i, j)).collect();
            entries.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            entries.truncate(LENGTH);
            entries
        };
        Ok((0..QUERIES).all(|i| {
            let expected = best(i, &mut (0..POINTS));
            let found = lists.points(i).map(|all| all.filter(|&j| j < POINTS));
            lists.worst(i) == expected[LENGTH - 1].0
                && found.is_some_and(|mut found| best(i, &mut found) == expected)
        }))
    })
}
