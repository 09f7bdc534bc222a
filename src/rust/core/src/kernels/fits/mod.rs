//! Many generalised linear models that share a design, by iteratively reweighted least squares.
//!
//! The design has orthonormal columns, so the normal equations are only as ill conditioned as the
//! weights make them. A fit whose answer might not be `glm.fit()`'s is *doubted*, and gives NaN.

mod proof;

use super::runs::runs;
use super::{math, Kernel};
use crate::runtime::{Launch, Push, Stream, View};
use crate::{Precision, Result};

const THREADS: usize = 64;
/// The rows that one thread adds up.
const RUN_ROWS: usize = 128;
/// The side of the tile of products that one thread holds.
const TILE: usize = 8;
/// That of `glm.control()`.
const MOST_ITERATIONS: usize = 25;
/// Mesa's software driver ends a shader after 65,535 loop iterations. One thread factors a matrix
/// of this order, and one adds up the runs of this many rows.
pub const MOST_TERMS: usize = 56;
pub const MOST_ROWS: usize = RUN_ROWS << 15;
/// About the operations for one row's mean, weight and deviance, and for a cell of `work`.
const LINK_COST: f64 = 300.0;
const ACCESS_COST: f64 = 16.0;

const COMMON: &str = include_str!("common.glsl");
const SUMS: &str = include_str!("sums.glsl");
const STEPS: &str = include_str!("steps.glsl");

/// A distribution of the response, with the link that R gives it by default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Law {
    Gaussian,
    Binomial,
    Poisson,
    NegativeBinomial { theta: f64 },
}

/// What all the fits of a call have in common.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    pub law: Law,
    pub rows: usize,
    /// The columns of the basis, and one more if each fit has a term of its own.
    pub terms: usize,
    pub has_each: bool,
    /// Whether Pearson's statistic is wanted. If not, the deviance stands in its place.
    pub pearson: bool,
}

fn triangle(order: usize) -> usize {
    order * (order + 1) / 2
}

impl Model {
    fn runs(&self) -> usize {
        self.rows.div_ceil(RUN_ROWS)
    }

    fn sums(&self) -> usize {
        4 + triangle(self.terms + 1)
    }

    /// The length to which a row of the basis is padded.
    pub fn padded_terms(&self) -> usize {
        (self.terms + 1).next_multiple_of(TILE)
    }

    fn tiles(&self) -> usize {
        triangle(self.padded_terms() / TILE)
    }

    /// The working memory of one fit, as common.glsl lays it out.
    pub fn work_cells(&self) -> usize {
        2 + 3 * self.terms + triangle(self.terms) + self.runs() * self.sums()
    }

    /// A fit's result has its coefficients, their variances for a dispersion of 1, the deviance, the
    /// number of observations with a positive weight, and Pearson's statistic.
    pub fn result_cells(&self) -> usize {
        2 * self.terms + 3
    }

    fn row_cost(&self) -> f64 {
        LINK_COST + (2 * TILE * TILE + 8 * self.terms) as f64
    }

    /// About the operations of one fit in one iteration.
    pub fn iteration_cost(&self) -> f64 {
        (self.rows * self.tiles()) as f64 * self.row_cost() + self.solving_cost()
    }

    fn solving_cost(&self) -> f64 {
        ACCESS_COST * (self.terms + 4).pow(3) as f64 / 3.0
    }
}

/// A number for each observation of each fit.
#[derive(Clone)]
pub struct Strided {
    pub view: View,
    /// The cells from one observation to the next, and from one fit to the next.
    pub steps: [usize; 2],
}

/// Some fits, with all that they need on one device.
pub struct Panel<'a> {
    pub model: Model,
    /// The basis, with a padded column for each observation.
    pub basis: &'a View,
    /// A column for each term: its row of the upper triangle that turns the coefficients of the
    /// basis into those that are wanted, and then its least pivot, as a share of the trace.
    pub terms: &'a View,
    /// The response, the weights, the offset and the fit's own term.
    pub data: [Strided; 4],
    /// A row for each fit.
    pub work: View,
    /// A column for each fit, with no gaps.
    pub result: View,
}

/// Numbered as steps.glsl numbers them.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    AddRuns,
    Advance,
    Report,
    Sums,
}

impl Panel<'_> {
    pub fn run(&self, stream: &Stream) -> Result<()> {
        let model = &self.model;
        assert!(model.terms <= MOST_TERMS && model.rows <= MOST_ROWS && self.result.is_dense());
        proof::prove(stream, model.law)?;
        let statuses = self.work.window(0..self.work.rows, 0..1);
        for iteration in 0..=MOST_ITERATIONS {
            self.launch(stream, Stage::Sums, iteration)?;
            if model.runs() > 1 {
                self.launch(stream, Stage::AddRuns, iteration)?;
            }
            self.launch(stream, Stage::Advance, iteration)?;
            if iteration >= 2 && !stream.read(&statuses)?.contains(&0.0) {
                break;
            }
        }
        self.launch(stream, Stage::Report, 0)
    }

    fn launch(&self, stream: &Stream, stage: Stage, iteration: usize) -> Result<()> {
        let (model, fits) = (&self.model, self.work.rows);
        let [y, weights, offset, each] = self.data.each_ref().map(|data| &data.view);
        let (name, source, design) = match stage {
            Stage::Sums => ("fit sums", SUMS, self.basis),
            _ => ("fit steps", STEPS, self.terms),
        };
        let (threads_per_fit, cost) = match stage {
            Stage::Sums => (
                model.runs() * model.tiles(),
                model.rows.min(RUN_ROWS) as f64 * model.row_cost(),
            ),
            Stage::AddRuns => (model.sums(), ACCESS_COST * model.runs() as f64),
            Stage::Advance => (1, model.solving_cost()),
            Stage::Report => (model.terms, ACCESS_COST * triangle(model.terms + 4) as f64),
        };
        let pipeline = stream.pipeline(name, false, || {
            Kernel::new(name, Precision::F64)
                .define("THREADS", THREADS)
                .define("RUN_ROWS", RUN_ROWS)
                .define("TILE", TILE)
                .define("MOST_TERMS", MOST_TERMS)
                .define("MOST_ITERATIONS", MOST_ITERATIONS)
                .exact()
                .code(math::library_for(&[COMMON, source]))
                .code(COMMON)
                .code(source)
                .source(stream.caps())
        })?;
        let (law, theta) = match model.law {
            Law::Gaussian => (0, 0.0),
            Law::Binomial => (1, 0.0),
            Law::Poisson => (2, 0.0),
            Law::NegativeBinomial { theta } => (3, theta),
        };
        let switches = law + 4 * usize::from(model.has_each) + 8 * usize::from(model.pearson);
        let (third, written) = match stage {
            Stage::Report => (&self.result, &self.result),
            _ => (y, &self.work),
        };
        let views = [design, &self.work, third, weights, offset, each];
        let sizes = [model.rows, fits, self.work.ld, model.terms];
        let push = (self.data.iter().flat_map(|data| data.steps))
            .chain(sizes)
            .chain([switches, iteration, stage as usize])
            .fold(Push::of(views, []).real(theta, Precision::F64), Push::uint);
        let groups = (fits * threads_per_fit).div_ceil(THREADS);
        runs(stream, groups, cost * THREADS as f64).try_for_each(|run| {
            stream.launch(&Launch {
                name,
                pipeline: &pipeline,
                push: push.clone().uint(run.first),
                groups: run.groups,
                reads: &views.map(|view| &view.buffer),
                writes: &[&written.buffer],
                work: run.work,
            })
        })
    }
}
