//! Counts concordant and discordant pairs of rows, 32 at a time.

use super::{in_runs, kernel, Block, THREADS};
use crate::kernels::cores;
use crate::plan::cuts;
use crate::runtime::{Launch, Push, Stream, View};
use crate::{Precision, Result};

/// The kernel reads up to this many ranks beyond a column's end.
pub const WORD_BITS: usize = 32;
/// The operations for one word of a column, and for one word of a pair.
const SIGNS_COST: f64 = 200.0;
const PAIR_COST: f64 = 30.0;
/// A thread takes enough words to repay its additions to the totals, and few enough to end soon.
const FEWEST_TURNS: usize = 64;
const MOST_TURNS: usize = 1024;

/// How the pairs of a column's rows are laid out in words: see `signs.glsl`.
struct Folds {
    bands: usize,
    length: usize,
}

impl Folds {
    fn of(rows: usize) -> Self {
        let bands = (rows - 1).div_ceil(WORD_BITS);
        let length = match bands {
            1 => rows - 1,
            _ => 2 * (rows - 1) - WORD_BITS * (bands - 1),
        };
        Self { bands, length }
    }

    fn words(&self) -> usize {
        self.bands.div_ceil(2) * self.length
    }
}

/// The words of scratch memory for a block with `cols` columns on its two sides, up to about `most`.
pub fn scratch_words(rows: usize, cols: usize, most: usize) -> usize {
    2 * cols * (most / (2 * cols)).clamp(1, Folds::of(rows).words())
}

pub fn add_up(stream: &Stream, block: &Block<'_>, scratch: &View) -> Result<()> {
    let comparing = kernel("signs", Precision::F32)
        .code(include_str!("signs.glsl"))
        .pipeline(stream)?;
    // The side of a thread's tile of pairs. Beside a vector, most of a larger one would be empty.
    let tile = if block.x.cols.min(block.y.cols) > 2 {
        4
    } else {
        1
    };
    let counting = kernel("kendall", Precision::F32)
        .define("TILE", format!("{tile}u"))
        .code(include_str!("kendall.glsl"))
        .pipeline(stream)?;
    let (x, y, folds) = (&block.x, &block.y, Folds::of(block.x.rows));
    let y_first = if block.is_diagonal { 0 } else { x.cols };
    let ld = y_first + y.cols;
    let signs = [0, y_first].map(|first| scratch.window(2 * first..scratch.rows, 0..1));
    let tiles = x.cols.div_ceil(tile) * y.cols.div_ceil(tile);
    for words in cuts(0..folds.words(), scratch.rows / (2 * ld)) {
        let (fold, place) = (words.start / folds.length, words.start % folds.length);
        let sides = [x, y].into_iter().zip(&signs);
        for (ranks, signs) in sides.skip(block.is_diagonal.into()) {
            let push = Push::of([ranks, signs], [ranks.rows, ranks.cols, ld, words.len()]);
            let layout = [folds.bands, folds.length, fold, place];
            let launch = Launch {
                name: "signs",
                pipeline: &comparing,
                push: layout.into_iter().fold(push, Push::uint),
                groups: [(ranks.cols * words.len()).div_ceil(THREADS), 1, 1],
                reads: &[&ranks.buffer],
                writes: &[&scratch.buffer],
                work: None,
            };
            in_runs(stream, launch, SIGNS_COST)?;
        }
        let filling = 4 * THREADS * cores(stream.caps());
        let turns = (words.len() * tiles / filling).clamp(FEWEST_TURNS, MOST_TURNS);
        let shares = words.len().div_ceil(turns);
        let push = block.push(&signs[0], &signs[1]);
        let launch = Launch {
            name: "kendall",
            pipeline: &counting,
            push: push.uint(ld).uint(words.len()).uint(shares),
            groups: [(tiles * shares).div_ceil(THREADS), 1, 1],
            reads: &[&scratch.buffer],
            writes: &[&block.totals.buffer],
            work: None,
        };
        let cost = PAIR_COST * (tile * tile * (turns.min(words.len()) + 2)) as f64;
        in_runs(stream, launch, cost)?;
    }
    Ok(())
}
