//! The nearest neighbours of each query, exact in double precision.
//!
//! A device makes a shortlist in single precision, which the host ranks in double. A bound on the
//! device's error then shows that no other point could belong. The queries for which it does not,
//! as among many ties, are searched again in double precision.

mod exact;
mod pass;
mod points;
mod rounds;

use std::sync::Arc;

use crate::kernels::neighbours::{MOST_COLUMNS, MOST_ENTRIES};
use crate::matrix::{MatrixRef, Placement, Scope};
use crate::precision::ldexp;
use crate::runtime::{forked, parallel, HostResult, Token};
use crate::{Error, Precision, Result};
use exact::Neighbour;
pub use exact::LANES;
pub use pass::shortlist_length;
use pass::Pass;
use points::{excess, map, Points};

/// The host scans for this many queries in the time that it takes to give a device the points again.
const FEW_QUERIES: usize = 64;
/// The terms that each of the host's threads takes between two turns of the caller.
const TURN_TERMS: usize = 1 << 28;
/// Finding and sorting one neighbour takes the host about as long as this many terms.
pub const NEIGHBOUR_TERMS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Euclidean,
    /// 1 less the cosine of the angle.
    Cosine,
    /// 1 less Pearson's correlation.
    Correlation,
    Manhattan,
}

/// The rows whose neighbours are wanted.
pub enum Queries {
    Rows(MatrixRef),
    /// The points themselves. Each is its own first neighbour, or else none of them.
    Points {
        with_self: bool,
    },
}

pub struct Neighbours {
    pub points: MatrixRef,
    pub queries: Queries,
    pub count: usize,
    pub measure: Measure,
}

/// Why a row has no distances.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    NotFinite,
    /// It has a value above 1e140 in size.
    TooLarge,
    /// It is zero, or for correlations constant.
    NoDirection,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Searched {
    /// With the number of queries that the host compared with every point.
    Found {
        on_host: usize,
    },
    BadPoint(usize, Fault),
    BadQuery(usize, Fault),
}

impl Neighbours {
    /// Whether devices can search for `count` neighbours in this many `columns`.
    pub fn suits_devices(count: usize, columns: usize) -> bool {
        columns <= MOST_COLUMNS && shortlist_length(count + 1, columns) <= MOST_ENTRIES
    }
}

struct Problem {
    points: Points,
    others: Option<Points>,
    measure: Measure,
    /// The length of a query's answer, which may have the query itself among its points.
    wanted: usize,
    /// The rows were divided by two to this power.
    power: i32,
    indices: HostResult,
    distances: HostResult,
}

impl Problem {
    fn queries(&self) -> &Points {
        self.others.as_ref().unwrap_or(&self.points)
    }

    /// Writes the results' rows. Each answer has the row of its query.
    fn answer(&self, mut answers: Vec<(usize, Vec<Neighbour>)>, token: &Token) -> Result<()> {
        let count = self.indices.cols();
        for (row, found) in answers.iter_mut().filter(|_| self.others.is_none()) {
            // Equal rows with lower indices may have come before the row itself, or pushed it out.
            let own = found.iter().position(|other| other.index == *row);
            let own = own.unwrap_or(self.wanted - 1);
            found[own].index = *row;
            found[..=own].rotate_right(1);
            found.drain(..self.wanted - count);
        }
        for run in answers.chunk_by(|a, b| a.0 + 1 == b.0) {
            let rows = run[0].0..run[0].0 + run.len();
            let (mut indices, mut distances) = (Vec::new(), Vec::new());
            for col in 0..count {
                indices.extend(run.iter().map(|(_, found)| (found[col].index + 1) as f64));
                distances.extend(run.iter().map(|(_, found)| found[col].distance));
            }
            if self.power != 0 {
                let distances = distances.iter_mut();
                distances.for_each(|x| *x = ldexp(*x, self.power));
            }
            let part = |result: &HostResult| result.window(rows.clone(), 0..count);
            part(&self.indices).assign(&indices)?;
            part(&self.distances).assign(&distances)?;
        }
        answers.iter().for_each(|_| token.step());
        Ok(())
    }

    /// Answers these `rows` on the host's threads.
    async fn scan(&self, scope: &Scope<'_>, rows: &[usize]) -> Result<()> {
        let (token, points) = (scope.token, &self.points);
        let terms = points.count() * points.columns + NEIGHBOUR_TERMS * self.wanted;
        let threads = if forked() { 1 } else { parallel::threads()? };
        // The queries of a piece share each fetch of a point.
        let groups = (TURN_TERMS / (LANES * terms)).min(rows.len() / (LANES * threads));
        let piece = LANES * groups.clamp(1, 4);
        for turn in rows.chunks(piece * threads * TURN_TERMS.div_ceil(piece * terms)) {
            map(turn.chunks(piece).collect(), turn.len() * terms, |rows| {
                let queries: Vec<_> = rows.iter().map(|&row| self.queries().row(row)).collect();
                let found = exact::scan(points, self.measure, &queries, self.wanted);
                self.answer(rows.iter().copied().zip(found).collect(), token)
            })?;
            scope.finish().await;
        }
        Ok(())
    }
}

/// Writes a row for each query, with the `indices` of its neighbours from 1 and their `distances`.
pub async fn neighbours(
    scope: &Scope<'_>,
    job: &Neighbours,
    [indices, distances]: [HostResult; 2],
) -> Result<Searched> {
    let (others, wanted) = match &job.queries {
        Queries::Rows(rows) => (Some(rows), job.count),
        Queries::Points { with_self } => (None, job.count + usize::from(!with_self)),
    };
    let [[count, columns], [queries, query_columns]] =
        [&job.points, others.unwrap_or(&job.points)].map(MatrixRef::shape);
    let fits = |result: &HostResult| result.shape() == [queries, job.count];
    let is_sound = columns > 0 && columns == query_columns && job.count > 0 && wanted <= count;
    if !is_sound || count > i32::MAX as usize || !fits(&indices) || !fits(&distances) {
        let text = "These matrices have no such neighbours.";
        return Err(Error::Input(text.into()));
    }
    let placement = scope.placement([&job.points].into_iter().chain(others));
    let placement = (placement.ok()).filter(|_| Neighbours::suits_devices(job.count, columns));

    let mut points = match Points::read(scope, &job.points, job.measure).await? {
        Ok(points) => points,
        Err((row, fault)) => return Ok(Searched::BadPoint(row, fault)),
    };
    let mut others = match others {
        None => None,
        Some(others) => match Points::read(scope, others, job.measure).await? {
            Ok(others) => Some(others),
            Err((row, fault)) => return Ok(Searched::BadQuery(row, fault)),
        },
    };
    let largest = others.iter().map(|others| others.largest);
    let power = excess(largest.fold(points.largest, f64::max));
    let sets = others.iter_mut().chain([&mut points]);
    sets.for_each(|set| set.shrink(power));
    let problem = Arc::new(Problem {
        points,
        others,
        measure: job.measure,
        wanted,
        power,
        indices,
        distances,
    });

    scope.token.expect_steps(queries);
    let mut rows = Vec::from_iter(0..queries);
    if let Some(placement) = placement {
        scope.token.clear_bands();
        placement.note(queries, Precision::F64, scope.token);
        let pass = Pass::shortlist(&problem);
        rows = rounds::search(scope, &placement, &problem, pass, &rows).await?;
        if let Some(able) = with_doubles(&placement).filter(|_| rows.len() > FEW_QUERIES) {
            rows = rounds::search(scope, &able, &problem, Pass::exact(&problem), &rows).await?;
        }
    }
    problem.scan(scope, &rows).await?;
    Ok(Searched::Found {
        on_host: rows.len(),
    })
}

/// Those of the devices that have double precision, if any of them has a share.
fn with_doubles(placement: &Placement) -> Option<Placement> {
    let pairs = placement.devices.iter().zip(placement.weights.iter());
    let (devices, weights): (Vec<_>, Vec<f64>) = pairs
        .filter(|(device, _)| device.caps().fp64)
        .map(|(device, weight)| (device.clone(), weight))
        .unzip();
    Placement::new(devices, Some(&weights)).ok()
}
