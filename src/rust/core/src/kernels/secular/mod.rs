//! The merges of divide and conquer: the eigenvectors of `D + z z'`, or the singular vectors of a
//! diagonal `D` whose first entry is 0 and whose first row is replaced by `z`.
//!
//! The roots of the secular equation `1 + sum(z^2 / (d - x))` are the eigenvalues, and with `d^2` they
//! are the squares of the singular values. The poles `d` must rise, and be at most about 1.

use std::ops::Range;
use std::sync::Arc;

use super::known_answers::Sample;
use super::runs::runs;
use super::Kernel;
use crate::plan::cuts;
use crate::runtime::{Family, Launch, Push, Stream, View, Work};
use crate::vulkan::Pipeline;
use crate::{Precision, Result};

const THREADS: usize = 128;
const CELLS_PER_THREAD: usize = 16;
/// Mesa's software driver ends a shader after 65,535 loop iterations without an error.
const ROTATIONS_PER_LAUNCH: usize = 4096;
/// The task of `vectors.glsl` that follows those for the right and the left vectors.
const ROTATE: usize = 2;
/// About what a term of the secular equation costs, over all the steps to a root.
const TERM_COST: f64 = 200.0;

/// The columns of a problem: the poles, their weights `z`, the place of each old vector among the
/// new, and for each rotation the old vector that it deflates, the other one, its cosine and its sine.
pub const PROBLEM_COLUMNS: usize = 7;
/// The columns of a solution. The first two are each root's nearest pole and its offset from that,
/// which is NaN if it did not converge.
pub const SOLUTION_COLUMNS: usize = 5;

/// One merge, in the same rows of a `problem` and a `solution` of one height.
pub struct Merge {
    pub problem: View,
    pub solution: View,
    /// The number of poles. The places from here on are those of vectors that were deflated.
    pub count: usize,
}

pub struct Secular<'a> {
    stream: &'a Stream,
    is_svd: bool,
    roots: Arc<Pipeline>,
    vectors: Arc<Pipeline>,
}

impl<'a> Secular<'a> {
    pub fn new(stream: &'a Stream, prec: Precision, is_svd: bool) -> Result<Self> {
        prove(stream, prec, is_svd)?;
        let pipeline = |name, code| {
            let kernel = Kernel::new(name, prec).define("THREADS", THREADS).exact();
            kernel
                .code(include_str!("common.glsl"))
                .code(code)
                .pipeline(stream)
        };
        Ok(Self {
            stream,
            is_svd,
            roots: pipeline("secular equation", include_str!("roots.glsl"))?,
            vectors: pipeline("secular vectors", include_str!("vectors.glsl"))?,
        })
    }

    fn push(
        &self,
        merge: &Merge,
        task: usize,
        to: &View,
        first: usize,
        rotations: Range<usize>,
    ) -> Push {
        let (pitch, is_svd) = (merge.problem.ld, self.is_svd.into());
        Push::of(
            [&merge.problem, &merge.solution, to],
            [
                pitch,
                merge.count,
                is_svd,
                task,
                to.ld,
                to.rows,
                to.cols,
                first,
                rotations.start,
                rotations.end,
            ],
        )
    }

    /// Finds the roots, and what else [`Secular::vectors`] needs.
    pub fn solve(&self, merge: &Merge) -> Result<()> {
        for task in 0..3 {
            for run in runs(self.stream, merge.count, TERM_COST * merge.count as f64) {
                self.stream.launch(&Launch {
                    name: "secular equation",
                    pipeline: &self.roots,
                    push: self.push(merge, task, &merge.solution, run.first, 0..0),
                    groups: run.groups,
                    reads: &[&merge.problem.buffer],
                    writes: &[&merge.solution.buffer],
                    work: run.work,
                })?;
            }
        }
        Ok(())
    }

    /// Writes the `left` or else the right new vectors from `first` on as the rows of `to`, in terms
    /// of the old vectors as they were before these `rotations`.
    pub fn vectors(
        &self,
        merge: &Merge,
        left: bool,
        first: usize,
        rotations: Range<usize>,
        to: &View,
    ) -> Result<()> {
        self.write(merge, left.into(), first, 0..0, to)?;
        self.rotate(merge, rotations, to)
    }

    /// Undoes these `rotations` of the problem, last to first, on the columns of `to`.
    pub fn rotate(&self, merge: &Merge, rotations: Range<usize>, to: &View) -> Result<()> {
        let parts: Vec<_> = cuts(rotations, ROTATIONS_PER_LAUNCH).collect();
        parts
            .into_iter()
            .rev()
            .try_for_each(|part| self.write(merge, ROTATE, 0, part, to))
    }

    fn write(
        &self,
        merge: &Merge,
        task: usize,
        first: usize,
        rotations: Range<usize>,
        to: &View,
    ) -> Result<()> {
        let across = match task {
            ROTATE => 1,
            _ => to.cols.div_ceil(CELLS_PER_THREAD),
        };
        self.stream.launch(&Launch {
            name: "secular vectors",
            pipeline: &self.vectors,
            push: self.push(merge, task, to, first, rotations),
            groups: [to.rows.div_ceil(THREADS), across, 1],
            reads: &[&merge.problem.buffer, &merge.solution.buffer],
            writes: &[&to.buffer],
            work: Some(Work::streaming(40.0 * to.len() as f64)),
        })
    }
}

/// Tests that the right vectors rebuild the matrix from the roots.
fn prove(stream: &Stream, prec: Precision, is_svd: bool) -> Result<()> {
    stream.prove((Family::Solvers, prec), ("secular", is_svd), || {
        let count = 9;
        let (pole, weight) = (
            |i: usize| i as f64 / 8.0,
            |i: usize| 0.5 - 0.09375 * i as f64,
        );
        let columns = |i, j: usize| [pole(i), weight(i), i as f64, 0.0][j.min(3)];
        let merge = Merge {
            problem: Sample::from_fn(count, PROBLEM_COLUMNS, columns).upload(stream, prec)?,
            solution: View::scratch(stream.memory(), count, SOLUTION_COLUMNS, prec)?,
            count,
        };
        let (secular, to) = (
            Secular::new(stream, prec, is_svd)?,
            View::scratch(stream.memory(), count, count, prec)?,
        );
        secular.solve(&merge)?;
        secular.vectors(&merge, false, 0, 0..0, &to)?;
        let (roots, rows) = (stream.read(&merge.solution)?, stream.read(&to)?);
        let power = |d: f64| if is_svd { d * d } else { d };
        let term = |n: usize, i: usize, j: usize| {
            (power(roots[n]) + roots[count + n]) * rows[n + i * count] * rows[n + j * count]
        };
        let rebuilt = Sample::from_fn(count, count, |i, j| (0..count).map(|n| term(n, i, j)).sum());
        let matrix = Sample::from_fn(count, count, |i, j| {
            f64::from(i == j) * power(pole(i)) + weight(i) * weight(j)
        });
        Ok(rebuilt.is_near(&matrix, prec, 64.0))
    })
}
