//! Kendall's and Spearman's statistics for each pair of ranked columns, over the rows that the two
//! share. The sums are integers, so they are exact and need no double precision.

mod kendall;
mod proof;
mod spearman;

use std::ops::Range;

use super::runs::runs;
use super::{math, Kernel};
use crate::plan::cuts;
use crate::runtime::{Launch, Memory, Push, Stream, View};
use crate::{Precision, Result};

const THREADS: usize = 256;
/// A pair's four totals.
const PAIR_BYTES: usize = 32;
/// What it takes to make one cell of the result from them, in operations.
const FINISH_COST: f64 = 400.0;
const FINISH: &str = include_str!("finish.glsl");

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Statistic {
    Kendall,
    Spearman,
}

impl Statistic {
    /// For Kendall's, a single holds every rank up to this. Spearman's sums then fit in 63 bits,
    /// and its loops stay below the 65,535 iterations at which Mesa's software driver ends them.
    pub const fn most_rows(self) -> usize {
        match self {
            Self::Kendall => 1 << 23,
            Self::Spearman => 1 << 21,
        }
    }
}

/// Ranks within columns, from 1 and in single precision. Only their whole parts matter.
pub struct Ranks(View);

impl Ranks {
    pub fn alloc(memory: Memory<'_>, rows: usize, cols: usize) -> Result<Self> {
        let cells = rows * cols;
        let padded = View::alloc(memory, cells + kendall::WORD_BITS, 1, Precision::F32)?;
        Ok(Self(padded.window(0..cells, 0..1).reshaped(rows, cols)))
    }

    pub fn view(&self) -> &View {
        &self.0
    }
}

/// Between each column of `x` and each column of `y`, or else of `x`.
pub struct RankPairs {
    pub x: Ranks,
    pub y: Option<Ranks>,
    pub statistic: Statistic,
    /// If not, the result is R's covariance by Kendall's method.
    pub correlates: bool,
    /// If not, a pair with any missing rank is `NA`, and a column's own correlation is 1.
    pub is_pairwise: bool,
}

/// The working memory for [`RankPairs::run`].
pub struct Room {
    /// The most columns that each side of a block has.
    side: usize,
    totals: View,
    /// The statistic's own.
    scratch: View,
}

/// The pairs whose totals are added up at one time.
struct Block<'a> {
    x: View,
    y: View,
    /// Whether `x` and `y` are the same columns, so that only the lower triangle is wanted.
    is_diagonal: bool,
    totals: &'a View,
}

impl Block<'_> {
    /// What each kernel's push constants start with.
    fn push(&self, left: &View, right: &View) -> Push {
        let shape = [self.x.cols, self.y.cols, self.is_diagonal.into()];
        Push::of([left, right, self.totals], shape)
    }
}

/// Words of 32 bits.
fn words(memory: Memory<'_>, count: usize) -> Result<View> {
    View::alloc(memory, count, 1, Precision::F32)
}

fn clear(stream: &Stream, words: &View) -> Result<()> {
    stream.upload_with(words, &|_, bytes| {
        bytes.fill(0);
        Ok(())
    })
}

fn kernel(name: &str, prec: Precision) -> Kernel<'_> {
    Kernel::new(name, prec)
        .define("THREADS", format!("{THREADS}u"))
        .code(include_str!("common.glsl"))
}

/// Runs `launch`, whose `groups` are all along the first axis, in parts of bounded duration. Each
/// thread has this `cost`. The last push constant is the part's first workgroup.
fn in_runs(stream: &Stream, launch: Launch<'_>, cost: f64) -> Result<()> {
    runs(stream, launch.groups[0], cost * THREADS as f64).try_for_each(|run| {
        stream.launch(&Launch {
            push: launch.push.clone().uint(run.first),
            groups: run.groups,
            work: run.work,
            ..launch
        })
    })
}

impl RankPairs {
    fn sides(&self) -> [&View; 2] {
        [&self.x, self.y.as_ref().unwrap_or(&self.x)].map(Ranks::view)
    }

    pub fn room(&self, memory: Memory<'_>) -> Result<Room> {
        self.room_within(memory, memory.scratch_bytes())
    }

    /// Each of its buffers takes about `bytes` at most.
    fn room_within(&self, memory: Memory<'_>, bytes: usize) -> Result<Room> {
        let side = (bytes / 2 / PAIR_BYTES).isqrt().max(1);
        let [height, width] = self.sides().map(|ranks| ranks.cols.min(side));
        let rows = self.x.view().rows;
        let scratch = match self.statistic {
            Statistic::Kendall => kendall::scratch_words(rows, height + width, bytes / 4),
            Statistic::Spearman => spearman::scratch_words(rows, height * width, bytes / 4),
        };
        Ok(Room {
            side,
            totals: words(memory, height * width * PAIR_BYTES / 4)?,
            scratch: words(memory, scratch)?,
        })
    }

    /// Writes the result to `to`. Returns how many pairs are `NA` because one column is constant on
    /// their rows. Without `y`, that counts a triangle and the diagonal.
    pub fn run(&self, stream: &Stream, room: &Room, to: &View) -> Result<u64> {
        let [x, y] = self.sides();
        assert!(x.rows == y.rows && (2..=self.statistic.most_rows()).contains(&x.rows));
        assert!(self.correlates || self.statistic == Statistic::Kendall);
        proof::prove(stream, self.statistic, to.prec)?;
        let constant_pairs = View::scratch(stream.memory(), 2, 1, Precision::F32)?;
        clear(stream, &constant_pairs)?;
        clear(stream, &room.totals)?;
        for cols in cuts(0..y.cols, room.side) {
            let top = if self.y.is_none() { cols.start } else { 0 };
            for rows in cuts(top..x.cols, room.side) {
                let block = Block {
                    x: x.window(0..x.rows, rows.clone()),
                    y: y.window(0..y.rows, cols.clone()),
                    is_diagonal: self.y.is_none() && rows == cols,
                    totals: &room.totals,
                };
                match self.statistic {
                    Statistic::Kendall => kendall::add_up(stream, &block, &room.scratch)?,
                    Statistic::Spearman => spearman::add_up(stream, &block, &room.scratch)?,
                }
                self.finish(stream, &block, (to, [rows, cols.clone()]), &constant_pairs)?;
            }
        }
        let mut count = [0; 8];
        stream.download_with(&constant_pairs, &mut |_, bytes| {
            count.copy_from_slice(bytes);
            Ok(())
        })?;
        Ok(u64::from_le_bytes(count))
    }

    /// Writes a block to these rows and columns of the result.
    fn finish(
        &self,
        stream: &Stream,
        block: &Block<'_>,
        (to, [rows, cols]): (&View, [Range<usize>; 2]),
        constant_pairs: &View,
    ) -> Result<()> {
        let pipeline = kernel("rank correlations", to.prec)
            .exact()
            .code(math::library_for(&[FINISH]))
            .code(FINISH)
            .pipeline(stream)?;
        let own = to.window(rows.clone(), cols.clone());
        let mirror = self.y.is_none().then(|| to.window(cols, rows));
        let (count, is_kendall) = (block.x.rows as u64, self.statistic == Statistic::Kendall);
        let full_extent = match is_kendall {
            true => count * (count - 1) / 2,
            false => count - 1,
        };
        let push = block.push(&own, mirror.as_ref().unwrap_or(&own));
        let push = push.ptr(constant_pairs).bytes(full_extent.to_le_bytes());
        let flags = [
            is_kendall,
            self.correlates,
            mirror.is_some(),
            self.is_pairwise,
        ];
        let launch = Launch {
            name: "rank correlations",
            pipeline: &pipeline,
            push: (flags.into_iter().map(usize::from)).fold(push.uint(to.ld), Push::uint),
            groups: [own.len().div_ceil(THREADS), 1, 1],
            reads: &[],
            writes: &[&to.buffer, &block.totals.buffer, &constant_pairs.buffer],
            work: None,
        };
        in_runs(stream, launch, FINISH_COST)
    }
}
