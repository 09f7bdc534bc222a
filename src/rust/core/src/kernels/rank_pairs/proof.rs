//! The known-answer test.

use super::{RankPairs, Ranks, Statistic};
use crate::kernels::known_answers::Sample;
use crate::precision::NA_REAL;
use crate::runtime::{Family, HostMatrix, Scales, Stream, View};
use crate::{Precision, Result};

const COLS: usize = 6;
/// How many different ranks a column has.
const LEVELS: usize = 23;
/// So little memory that the columns, and the rows of each, are taken in several parts. The
/// blocks have five columns and one, so Kendall's take both sizes of tile.
const ROOM_BYTES: usize = 1600;

/// Ranks with ties and gaps. The last column is constant.
fn sample(rows: usize) -> Sample {
    let noise = Sample::random(rows, COLS, Precision::F64, 1);
    Sample::from_fn(rows, COLS, |i, j| {
        let level = (noise.at(i, j).abs() * LEVELS as f64) as usize % LEVELS;
        match (i * (j + 2) % 13, j + 1 == COLS) {
            (1, _) => f64::NAN,
            (_, true) => 1.0,
            _ => (1 + level * (rows / LEVELS)) as f64,
        }
    })
}

/// The scores of `values`, whose cosine with another column's is the correlation.
fn scores(statistic: Statistic, values: &[f64]) -> Vec<f64> {
    if statistic == Statistic::Kendall {
        let signs = |a: f64| {
            values
                .iter()
                .map(move |&b| f64::from(a > b) - f64::from(a < b))
        };
        return values.iter().copied().flat_map(signs).collect();
    }
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let places = |a| sorted.partition_point(|b| b < a) + sorted.partition_point(|b| b <= a);
    Vec::from_iter(
        values
            .iter()
            .map(|a| places(a) as f64 - values.len() as f64),
    )
}

fn correlation(statistic: Statistic, x: &Sample, cols: [usize; 2]) -> f64 {
    let shared = (0..x.rows).filter(|&row| cols.iter().all(|&j| !x.at(row, j).is_nan()));
    let column = |j| Vec::from_iter(shared.clone().map(|row| x.at(row, j)));
    let [u, v] = cols.map(|j| scores(statistic, &column(j)));
    let dot = |u: &[f64], v: &[f64]| u.iter().zip(v).map(|(a, b)| a * b).sum::<f64>();
    match dot(&u, &u) * dot(&v, &v) {
        0.0 => NA_REAL,
        squares => dot(&u, &v) / squares.sqrt(),
    }
}

pub fn prove(stream: &Stream, statistic: Statistic, prec: Precision) -> Result<()> {
    stream.prove((Family::Products, prec), ("ranks", statistic), || {
        // Kendall's has an odd number of bands, and Spearman's has sums of more than 32 bits.
        let rows = match statistic {
            Statistic::Kendall => 70,
            Statistic::Spearman => 2900,
        };
        let (x, ranks) = (sample(rows), Ranks::alloc(stream.memory(), rows, COLS)?);
        let cells = HostMatrix::owned(x.cells.clone(), rows, COLS);
        stream.upload(&cells, &Scales::default(), ranks.view())?;
        let pairs = RankPairs {
            x: ranks,
            y: None,
            statistic,
            correlates: true,
            is_pairwise: true,
        };
        let to = View::scratch(stream.memory(), COLS, COLS, prec)?;
        let room = pairs.room_within(stream.memory(), ROOM_BYTES)?;
        let constant_pairs = pairs.run(stream, &room, &to)?;
        let lower = Sample::from_fn(COLS, COLS, |i, j| match i >= j {
            true => correlation(statistic, &x, [i, j]),
            false => 0.0,
        });
        let expected = Sample::from_fn(COLS, COLS, |i, j| lower.at(i.max(j), i.min(j)));
        Ok(expected.is_in(stream, &to, 8.0)? && constant_pairs == COLS as u64)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_known_answers_hold_in_both_precisions() {
        crate::testing::on_stream(None, |stream| {
            for statistic in [Statistic::Kendall, Statistic::Spearman] {
                prove(stream, statistic, Precision::F32)?;
                prove(stream, statistic, Precision::F64)?;
            }
            Ok(())
        });
    }
}
