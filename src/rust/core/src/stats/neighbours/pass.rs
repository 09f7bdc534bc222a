//! What a device is given to score, and what its lists then prove.

use super::exact::Neighbour;
use super::{Measure, Problem};
use crate::kernels::neighbours::{Score, Shape};
use crate::precision::{exponent, ldexp};
use crate::Precision;

/// The most that one step in single precision loses, even on a device that rounds towards zero.
const ROUNDOFF: f64 = f32::EPSILON as f64;
/// The largest cell is scaled to about two to this power, which leaves room for any sum.
const TOP_EXPONENT: i32 = 40;
/// After that scaling, this covers whatever underflows in a distance.
const UNDERFLOW: f64 = 1e-9;
/// This covers the rounding of the host's own sums and roots.
const HOST_ROUNDOFF: f64 = 1e-9;
/// Products take half the time of differences, but cannot tell close points apart. Up to this many
/// columns, neighbours are close and the terms are few.
const FEW_COLUMNS: usize = 8;
/// The rows whose medians are the centre.
const CENTRE_ROWS: usize = 63;

pub struct Pass {
    pub shape: Shape,
    centre: Vec<f64>,
    scale: f64,
}

/// The entries of a shortlist for this many neighbours. The bound widens with the columns.
pub fn shortlist_length(wanted: usize, columns: usize) -> usize {
    wanted + 8 + wanted / 8 + columns / 64
}

impl Pass {
    /// In single precision, about a centre among the points.
    pub fn shortlist(problem: &Problem) -> Self {
        let (points, columns) = (&problem.points, problem.points.columns);
        let score = match problem.measure {
            Measure::Manhattan => Score::Gaps,
            _ if columns <= FEW_COLUMNS => Score::Squares,
            _ => Score::Products,
        };
        let median = |col: usize| {
            let rows = (0..points.count()).step_by(points.count().div_ceil(CENTRE_ROWS));
            let mut cells: Vec<_> = rows.map(|row| points.row(row)[col]).collect();
            let middle = cells.len() / 2;
            *cells.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        let largest = points.largest.max(problem.queries().largest);
        let power = if largest > 0.0 { exponent(largest) } else { 0 };
        Self {
            shape: Shape {
                score,
                prec: Precision::F32,
                points: points.count(),
                columns: columns + usize::from(score == Score::Products),
                length: shortlist_length(problem.wanted, columns).min(points.count()),
            },
            centre: (0..columns).map(median).collect(),
            scale: ldexp(1.0, TOP_EXPONENT - power),
        }
    }

    /// In the host's own arithmetic, so that a list is the answer.
    pub fn exact(problem: &Problem) -> Self {
        let score = match problem.measure {
            Measure::Euclidean => Score::Roots,
            Measure::Manhattan => Score::Gaps,
            Measure::Cosine | Measure::Correlation => Score::Squares,
        };
        Self {
            shape: Shape {
                score,
                prec: Precision::F64,
                points: problem.points.count(),
                columns: problem.points.columns,
                length: problem.wanted,
            },
            centre: vec![0.0; problem.points.columns],
            scale: 1.0,
        }
    }

    fn moved<'a>(&'a self, row: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        let pairs = row.iter().zip(&self.centre);
        pairs.map(|(x, centre)| (x - centre) * self.scale)
    }

    /// A bound on the error of a score. For products it is relative to |q|² + |x|², where q and x
    /// are the query and the point, and otherwise to the score.
    fn error(&self) -> f64 {
        2.1 * (self.shape.columns + 8) as f64 * ROUNDOFF
    }

    pub fn write_query(&self, row: &[f64], cells: &mut [f64]) {
        let values = self.moved(row).chain([1.0]);
        cells.iter_mut().zip(values).for_each(|(to, x)| *to = x);
    }

    /// With products, the score is |x|² - 2 q·x, less the point's part of the error. So a point far
    /// from the centre widens no bound but its own.
    pub fn write_point(&self, row: &[f64], cells: &mut [f64]) {
        let pairs = cells.iter_mut().zip(self.moved(row));
        if self.shape.score != Score::Products {
            return pairs.for_each(|(to, x)| *to = x);
        }
        let mut square = 0.0;
        for (to, x) in pairs {
            *to = -2.0 * x;
            square += x * x;
        }
        cells[row.len()] = square * (1.0 - self.error());
    }

    /// Whether `last` comes before every point outside the list of `query`, given its `worst` score.
    pub fn settles(&self, query: &[f64], worst: f64, last: &Neighbour) -> bool {
        if self.shape.prec == Precision::F64 || self.shape.length == self.shape.points {
            return true;
        }
        let kept = 1.0 - self.error();
        let square = || self.moved(query).map(|x| x * x).sum::<f64>();
        // Rounding moves a row by a part of its length, and a point's length is at most the query's
        // plus their distance.
        let (least, found) = match self.shape.score {
            Score::Products => ((worst + kept * square()).max(0.0).sqrt(), last.sum.sqrt()),
            Score::Gaps => {
                let length: f64 = self.moved(query).map(f64::abs).sum();
                (kept * worst - 3.0 * ROUNDOFF * length, last.sum)
            }
            Score::Squares | Score::Roots => {
                let least = kept * worst.sqrt() - 3.0 * ROUNDOFF * square().sqrt();
                (least, last.sum.sqrt())
            }
        };
        found * self.scale * (1.0 + HOST_ROUNDOFF) + UNDERFLOW < least
    }
}
