//! Sums, ranges and products of rows, columns or all cells, which are bound by memory.

use super::known_answers::Sample;
use super::runs::runs;
use super::{cores, overflow, Kernel};
use crate::plan::cuts;
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::{Precision, Result};

const THREADS: usize = 256;
/// Workgroups that keep one multiprocessor's loads in flight.
const GROUPS_PER_CORE: usize = 16;
/// Fewer terms than this do not pay for merging a thread's tally.
const MIN_TERMS_PER_THREAD: usize = 32;
// Mesa's software driver ends a shader after 65,535 loop iterations without an error.
const MAX_TERMS_PER_THREAD: usize = 4096;
/// The kernel counts terms in 32 bits.
const MAX_DEPTH: usize = 1 << 30;

/// The operations that loading a term and adding it with its rounding error take.
const TERM_COST: f64 = 16.0;

/// The columns of a result that is left open for merging.
pub const TALLY: usize = 4;

/// What is computed. A result has up to three columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The value, what rounding took from it, and the count of terms.
    Sum,
    /// As `Sum`.
    Mean,
    /// As `Sum`, of the squares.
    Squares,
    /// The least and greatest finite values, and a bit each for 0, `Inf`, `-Inf`, `NaN` and `NA`.
    Range,
    /// A fraction, a power of two, and the product of the zeros and values that are not finite.
    Product,
}

/// What has a result of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Margin {
    Whole,
    Rows,
    Columns,
}

#[derive(Clone, Copy)]
pub struct Reduce {
    pub reduction: Reduction,
    pub margin: Margin,
    pub skip_na: bool,
    /// The cells behind each result, in all bands together.
    pub terms: usize,
    /// How the cells are stored. Results are in its accumulator.
    pub prec: Precision,
}

/// How one launch's threads share the terms of its results.
struct Layout {
    outputs: usize,
    depth: usize,
    depth_major: bool,
    lanes: usize,
    splits: usize,
}

impl Layout {
    fn new(outputs: usize, depth: usize, depth_major: bool, wanted_groups: usize) -> Self {
        let spare = THREADS / outputs.next_power_of_two().min(THREADS);
        let lanes = match depth_major {
            // Long columns take more lanes, so that the last workgroups end sooner.
            true => (depth / 4).min((depth / 128).clamp(32, 128)),
            false => (depth / MIN_TERMS_PER_THREAD).min(8),
        };
        let lanes = lanes.next_power_of_two().max(spare);
        let splits = (wanted_groups / outputs.div_ceil(THREADS / lanes))
            .min(depth / (MIN_TERMS_PER_THREAD * lanes))
            .max(depth.div_ceil(MAX_TERMS_PER_THREAD * lanes));
        Self {
            outputs,
            depth,
            depth_major,
            lanes,
            splits,
        }
    }
}

impl Reduce {
    /// Reduces `from`, which has cells, to a row of `to` for each result. For the whole of it,
    /// `from` must have no gaps.
    pub fn run(&self, stream: &Stream, from: &View, to: &View) -> Result<()> {
        prove(stream, self.prec)?;
        self.in_splits(stream, from, to)?;
        self.watch(stream, from, to)
    }

    /// Merges tallies that stand side by side.
    pub fn merge(&self, stream: &Stream, tallies: &View, to: &View) -> Result<()> {
        prove(stream, self.prec)?;
        self.merge_splits(stream, tallies, to)?;
        self.watch(stream, tallies, to)
    }

    /// Only sums of singles can pass the range of their results.
    fn watch(&self, stream: &Stream, from: &View, to: &View) -> Result<()> {
        match (self.prec, self.reduction) {
            (Precision::F32, Reduction::Sum | Reduction::Squares) => {
                overflow::check(stream, to, &[from])
            }
            _ => Ok(()),
        }
    }

    fn in_splits(&self, stream: &Stream, from: &View, to: &View) -> Result<()> {
        let stretches: Vec<_> = match self.margin {
            Margin::Whole => {
                let line = from.reshaped(from.len(), 1);
                cuts(0..line.rows, MAX_DEPTH)
                    .map(|rows| line.window(rows, 0..1))
                    .collect()
            }
            _ => vec![from.clone()],
        };
        let wanted = GROUPS_PER_CORE * cores(stream.caps());
        let layout = |view: &View| match self.margin {
            // Merging a long column of tallies costs more than a fuller device gains.
            Margin::Rows => Layout::new(view.rows, view.cols, false, wanted / 4),
            _ => Layout::new(view.cols, view.rows, true, wanted),
        };
        let splits: usize = stretches.iter().map(|view| layout(view).splits).sum();
        if splits == 1 {
            return self.launch(stream, &stretches[0], to, &layout(&stretches[0]), false);
        }
        let tallies = View::scratch(stream.memory(), to.rows, TALLY * splits, to.prec)?;
        let mut used = 0;
        for view in &stretches {
            let layout = layout(view);
            let place = tallies.window(0..to.rows, used..used + TALLY * layout.splits);
            self.launch(stream, view, &place, &layout, false)?;
            used += place.cols;
        }
        self.merge_splits(stream, &tallies, to)
    }

    fn merge_splits(&self, stream: &Stream, tallies: &View, to: &View) -> Result<()> {
        let layout = Layout {
            splits: 1,
            ..Layout::new(to.rows, tallies.cols / TALLY, false, 1)
        };
        self.launch(stream, tallies, to, &layout, true)
    }

    fn launch(
        &self,
        stream: &Stream,
        from: &View,
        to: &View,
        layout: &Layout,
        merging: bool,
    ) -> Result<()> {
        let kernel = Kernel::new("reduce", to.prec)
            .matrix("from", self.prec)
            .exact()
            .code(include_str!("math/exact.glsl"))
            .code(include_str!("reduce.glsl"));
        let [output_stride, depth_stride] = match layout.depth_major {
            true if layout.outputs == 1 => [0, 1],
            true => [from.ld, 1],
            false => [1, from.ld],
        };
        let split_depth = layout.depth.div_ceil(layout.splits).next_multiple_of(32);
        let numbers = [
            layout.outputs,
            output_stride,
            depth_stride,
            layout.depth,
            split_depth,
            layout.lanes.ilog2() as usize,
            layout.depth_major.into(),
            self.reduction as usize,
            self.skip_na.into(),
            merging.into(),
            to.cols.min(TALLY),
            (self.terms as u64 >> 32) as usize,
            self.terms as u32 as usize,
            layout.splits,
        ];
        let push = Push::default().ptr(from).ptr(to);
        let push = numbers.into_iter().fold(push, Push::uint);
        let per_group = THREADS / layout.lanes;
        let groups = layout.outputs.div_ceil(per_group) * layout.splits;
        let pipeline = kernel.pipeline(stream)?;
        runs(stream, groups, TERM_COST * (per_group * split_depth) as f64).try_for_each(|run| {
            stream.launch(&Launch {
                name: "reduce",
                pipeline: &pipeline,
                push: push.clone().uint(run.first),
                groups: run.groups,
                reads: &[&from.buffer],
                writes: &[&to.buffer],
                work: run.work,
            })
        })
    }
}

/// Tests means along each margin. The whole matrix is large enough to be merged from splits.
fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    stream.prove((Family::Reductions, prec), (), || {
        let x = Sample::random(131, 129, prec, 1);
        let from = x.upload(stream, prec)?;
        let means = |lines: &Sample| {
            let weight = 1.0 / lines.cols as f64;
            lines.times(&Sample::from_fn(lines.cols, 1, |_, _| weight))
        };
        let cases = [
            (Margin::Rows, means(&x)),
            (Margin::Columns, means(&x.transposed_if(true))),
            (Margin::Whole, means(&means(&x).transposed_if(true))),
        ];
        for (margin, expected) in cases {
            let to = View::scratch(stream.memory(), expected.rows, 1, prec.accumulator())?;
            let reduce = Reduce {
                reduction: Reduction::Mean,
                margin,
                skip_na: false,
                terms: from.len() / to.rows,
                prec,
            };
            reduce.run(stream, &from, &to)?;
            if !expected.is_in(stream, &to, 8.0)? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}
