//! Ranks each pair of columns again among the rows that it shares, and multiplies those ranks.

use super::{in_runs, kernel, Block, THREADS};
use crate::plan::cuts;
use crate::runtime::{Launch, Stream, View};
use crate::{Precision, Result};

/// A pair gets more threads until each has this many rows, or the pair has a whole workgroup.
const ROWS_PER_THREAD: usize = 32;
/// The operations for one row of a pair, which mostly wait for memory.
const ROW_COST: f64 = 200.0;
/// Up to this many, a launch has no workgroup to spare, which would have no slots.
const MOST_GROUPS: usize = 1 << 15;

/// The threads that work on one pair, and the slots of each. Both are powers of two.
struct Team {
    threads: usize,
    run: usize,
}

impl Team {
    fn of(rows: usize) -> Self {
        let slots = rows.next_power_of_two();
        let threads = (slots / ROWS_PER_THREAD).clamp(1, THREADS);
        Self {
            threads,
            run: slots / threads,
        }
    }

    fn groups(&self, pairs: usize) -> usize {
        (pairs * self.threads).div_ceil(THREADS)
    }

    fn words_per_group(&self) -> usize {
        2 * THREADS * self.run
    }
}

/// The words of scratch memory for a block with this many `pairs`, up to about `most`.
pub fn scratch_words(rows: usize, pairs: usize, most: usize) -> usize {
    let team = Team::of(rows);
    let each = team.words_per_group();
    each * (most / each).clamp(1, team.groups(pairs).min(MOST_GROUPS))
}

pub fn add_up(stream: &Stream, block: &Block<'_>, scratch: &View) -> Result<()> {
    let pipeline = kernel("spearman", Precision::F32)
        .code(include_str!("spearman.glsl"))
        .pipeline(stream)?;
    let (x, y, team) = (&block.x, &block.y, Team::of(block.x.rows));
    let push = block.push(x, y).ptr(scratch).uint(x.rows);
    let push = push.uint(team.threads).uint(team.run.ilog2() as usize);
    let batch_size = scratch.rows / team.words_per_group();
    cuts(0..team.groups(x.cols * y.cols), batch_size).try_for_each(|batch| {
        let launch = Launch {
            name: "spearman",
            pipeline: &pipeline,
            push: push.clone().uint(batch.start),
            groups: [batch.len(), 1, 1],
            reads: &[&x.buffer, &y.buffer],
            writes: &[&scratch.buffer, &block.totals.buffer],
            work: None,
        };
        in_runs(stream, launch, ROW_COST * team.run as f64)
    })
}
