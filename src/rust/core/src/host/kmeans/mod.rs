//! k-means with R's order of moves and R's rounding. Several starts run side by side.

mod centres;
mod distances;
mod distinct;
mod drift;
mod hartigan_wong;
mod lloyd_macqueen;
mod points;

use std::sync::Mutex;

use super::filled::Filled;
use super::statistic::{RunningSum, Sums};
use super::team::{Finished, Team};
use crate::runtime::try_collect;
use crate::threads::lock;
use centres::Centres;
use hartigan_wong::hartigan_wong;
use lloyd_macqueen::{lloyd, macqueen};
use points::{require_moderate, Points};

pub use distinct::distinct_rows;
pub use hartigan_wong::QUICK_STEPS_PER_POINT;

/// With fewer terms in one pass of all the starts, waking the threads takes longer than the work.
const LEAST_SHARED_TERMS: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Algorithm {
    HartiganWong,
    Lloyd,
    MacQueen,
}

/// The values are those of R's `ifault`.
#[derive(Clone, Copy)]
enum Ending {
    Converged = 0,
    OutOfIterations = 2,
    OutOfQuickSteps = 4,
}

#[derive(Clone, Copy)]
pub enum Starts<'a> {
    /// For each start in turn, the rows that are its centres, numbered from 1.
    Rows(&'a [i32]),
    /// One start, as a matrix with a row for each centre.
    Centres(&'a [f64]),
}

pub struct Kmeans<'a> {
    /// A matrix with a row for each point. It has more rows than there are centres.
    pub columns: &'a [f64],
    pub rows: usize,
    /// At least 2.
    pub centres: usize,
    pub starts: Starts<'a>,
    pub algorithm: Algorithm,
    pub most_iterations: usize,
}

/// The first four are those of the best start, as R has them.
pub struct Clustering<'a> {
    pub cluster: Filled<'a>,
    pub centers: Filled<'a>,
    pub withinss: Filled<'a>,
    pub size: Filled<'a>,
    pub totss: Filled<'a>,
    /// The best start's number, from 1.
    pub best: Filled<'a>,
    /// These have a cell for each start.
    pub iter: Filled<'a>,
    pub ifault: Filled<'a>,
    pub has_empty: Filled<'a>,
}

/// Where one start has led.
struct Fit {
    clusters: Vec<u32>,
    centres: Centres,
    within: Vec<f64>,
    ending: Ending,
    iterations: usize,
}

impl Fit {
    fn new<const N: usize>(
        centres: Centres,
        choices: &[[u32; N]],
        within: Vec<f64>,
        (ending, iterations): (Ending, usize),
    ) -> Finished<Self> {
        Ok(Self {
            clusters: try_collect(choices.iter().map(|choice| choice[0]))?,
            centres,
            within,
            ending,
            iterations,
        })
    }

    fn write(&self, out: &Clustering) {
        let count = self.centres.count();
        for (n, &cluster) in self.clusters.iter().enumerate() {
            out.cluster.set(n, f64::from(cluster + 1));
        }
        for cluster in 0..count {
            out.withinss.set(cluster, self.within[cluster]);
            out.size.set(cluster, self.centres.sizes[cluster] as f64);
            for (j, &value) in self.centres.get(cluster).iter().enumerate() {
                out.centers.set(j * count + cluster, value);
            }
        }
    }
}

impl Kmeans<'_> {
    pub fn start_count(&self) -> usize {
        match self.starts {
            Starts::Rows(rows) => rows.len() / self.centres,
            Starts::Centres(_) => 1,
        }
    }

    pub fn run(&self, team: &Team, sums: Sums, out: &Clustering) -> Finished<()> {
        let points = &Points::new(team, self.columns, self.rows)?;
        let means = points.means(team, |column| (sums.mean)(column, false))?;
        let (starts, best) = (self.start_count(), Mutex::new(None));
        let work = |team: &Team, start: usize| {
            if start == starts {
                return total_squares(team, sums, points, &means).map(|sum| out.totss.set(0, sum));
            }
            let fit = self.fit(team, points, start)?;
            out.iter.set(start, fit.iterations as f64);
            out.ifault.set(start, f64::from(fit.ending as u8));
            let has_empty = u8::from(fit.centres.sizes.contains(&0));
            out.has_empty.set(start, has_empty.into());
            // Of two starts that are as good, R keeps the earlier.
            let (rank, mut best) = (((sums.total)(&fit.within), start), lock(&best));
            if best.as_ref().is_none_or(|(least, _)| rank < *least) {
                *best = Some((rank, fit));
            }
            Ok(())
        };
        let terms = self.columns.len().saturating_mul(self.centres * starts);
        match starts > 1 && terms >= LEAST_SHARED_TERMS {
            true => team.side_by_side(starts + 1, &work)?,
            false => (0..=starts).try_for_each(|start| work(team, start))?,
        }
        if let Some(((_, start), fit)) = lock(&best).take() {
            out.best.set(0, (start + 1) as f64);
            fit.write(out);
        }
        Ok(())
    }

    fn fit(&self, team: &Team, points: &Points, start: usize) -> Finished<Fit> {
        let (count, width) = (self.centres, points.width);
        let cell = |n: usize| match self.starts {
            Starts::Rows(rows) => {
                points.get(rows[start * count + n / width] as usize - 1)[n % width]
            }
            Starts::Centres(columns) => columns[n % width * count + n / width],
        };
        let centres = try_collect((0..count * width).map(cell))?;
        require_moderate(&centres)?;
        // The blocks are no wider than the centres need.
        let algorithm = match (self.algorithm, count) {
            (Algorithm::Lloyd, _) => lloyd,
            (Algorithm::MacQueen, _) => macqueen,
            (Algorithm::HartiganWong, ..=4) => hartigan_wong::<4>,
            (Algorithm::HartiganWong, 5..=8) => hartigan_wong::<8>,
            (Algorithm::HartiganWong, 9..=12) => hartigan_wong::<12>,
            (Algorithm::HartiganWong, _) => hartigan_wong::<16>,
        };
        algorithm(
            team,
            points,
            Centres::new(centres, width),
            self.most_iterations,
        )
    }
}

/// The sum of squares around the columns' `means`, which R adds in one go.
fn total_squares(team: &Team, sums: Sums, points: &Points, means: &[f64]) -> Finished<f64> {
    const AT_ONCE: usize = 2048;
    let (mut running, mut total, mut squares) = (RunningSum::default(), 0.0, Vec::new());
    for (column, mean) in points.columns.chunks_exact(points.count).zip(means) {
        for cells in column.chunks(AT_ONCE) {
            team.look()?;
            squares.clear();
            squares.extend(cells.iter().map(|x| (x - mean) * (x - mean)));
            total = (sums.add)(&mut running, &squares);
        }
    }
    Ok(total)
}
