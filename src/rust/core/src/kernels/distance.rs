//! Distances between the rows of two views on one device.

use super::known_answers::Sample;
use super::{cores, overflow, Kernel};
use crate::plan::cuts;
use crate::runtime::{Family, Launch, Push, Stream, View, Work};
use crate::{Precision, Result};

/// The side of a workgroup's tile of pairs.
pub const TILE: usize = 64;
/// The most columns that one launch covers. Mesa's software driver ends a shader after 65,535
/// loop iterations without an error, and one workgroup must stay clear of the watchdog.
pub const PASS_DEPTH: usize = 8192;
/// A term takes up to as long as this many operations of a matrix product.
const TERM_COST: f64 = 8.0;

/// Numbered as the kernel numbers them.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Metric {
    Euclidean,
    Maximum,
    Manhattan,
}

/// Terms that are not numbers are left out, and sums are scaled up to make up for them.
pub struct Pairs<'a> {
    /// The columns of each matrix, in one or more blocks of matching widths.
    pub x: &'a [View],
    pub y: &'a [View],
    pub metric: Metric,
    /// If `x` and `y` are rows of one matrix, where each starts in it.
    pub origins: Option<[usize; 2]>,
    /// Whether only the cells below the diagonal are stored, one column after another. There must
    /// be fewer than 2^31 of them.
    pub packed: bool,
}

impl Pairs<'_> {
    /// Writes the distances to `to`, which has no gaps. With several blocks, or more than
    /// [`PASS_DEPTH`] columns, it needs `tallies`, with four bytes for each distance.
    pub fn run(&self, stream: &Stream, to: &View, tallies: Option<&View>) -> Result<()> {
        let mut passes = Vec::new();
        for (x, y) in self.x.iter().zip(self.y) {
            assert!(y.cols == x.cols && x.prec == to.prec && y.prec == to.prec);
            for terms in cuts(0..x.cols, PASS_DEPTH).chain((x.cols == 0).then_some(0..0)) {
                passes.push([x, y].map(|side| side.window(0..side.rows, terms.clone())));
            }
        }
        assert!(to.is_dense() && (passes.len() == 1 || tallies.is_some()));
        self.metric.prove(stream, to.prec, tallies.is_some())?;
        let pipeline = Kernel::new("distances", to.prec)
            .define("METHOD", self.metric as usize)
            .flag("IN_PASSES", tallies.is_some())
            .exact()
            .code(include_str!("distance.glsl"))
            .pipeline(stream)?;
        let tallies = tallies.unwrap_or(to);
        let [x_first, y_first] = self.origins.unwrap_or_default();
        let engine = to.prec.name();
        let (mut first, depth) = (0, self.x.iter().map(|x| x.cols).sum());
        for [x, y] in &passes {
            let numbers: [&[usize]; 3] = [
                &[x.ld, y.ld, x.rows, y.rows],
                &[x.cols, first, depth, self.packed.into()],
                &[self.origins.is_some().into(), x_first, y_first],
            ];
            let push = Push::default().ptr(x).ptr(y).ptr(to).ptr(tallies);
            let push = numbers.concat().into_iter().fold(push, Push::uint);
            let tile_terms = (TILE * TILE * x.cols.max(8)) as f64;
            let mut rest = 0..x.rows.div_ceil(TILE) * y.rows.div_ceil(TILE);
            while !rest.is_empty() {
                let allowed = (stream.flops_per_launch(engine) / (TERM_COST * tile_terms)) as usize;
                let tiles = allowed
                    .max(cores(stream.caps()))
                    .min(60_000)
                    .min(rest.len());
                stream.launch(&Launch {
                    name: "distances",
                    pipeline: &pipeline,
                    push: push.clone().uint(rest.start),
                    groups: [tiles, 1, 1],
                    reads: &[&x.buffer, &y.buffer],
                    writes: &[&to.buffer, &tallies.buffer],
                    work: Some(Work {
                        engine,
                        flops: 2.0 * tile_terms * tiles as f64,
                    }),
                })?;
                rest.start += tiles;
            }
            first += x.cols;
        }
        // With no terms, every distance is rightly NA.
        match depth {
            0 => Ok(()),
            _ => overflow::check(stream, to, &self.x.iter().chain(self.y).collect::<Vec<_>>()),
        }
    }
}

impl Metric {
    /// Tests the distances among more than one tile of rows, in two passes if `in_passes`.
    pub fn prove(self, stream: &Stream, prec: Precision, in_passes: bool) -> Result<()> {
        stream.prove((Family::Distances, prec), (self, in_passes), || {
            let (rows, cols) = (TILE + 5, 11);
            let x = Sample::random(rows, cols, prec, 1);
            let whole = x.upload(stream, prec)?;
            let blocks = cuts(0..cols, if in_passes { 6 } else { cols });
            let blocks: Vec<_> = blocks.map(|cols| whole.window(0..rows, cols)).collect();
            let scratch = |prec| View::scratch(stream.memory(), rows, rows, prec);
            let (to, tallies) = (scratch(prec)?, scratch(Precision::F32)?);
            let pairs = Pairs {
                x: &blocks,
                y: &blocks,
                metric: self,
                origins: None,
                packed: false,
            };
            pairs.run(stream, &to, in_passes.then_some(&tallies))?;
            let distance = |i: usize, j: usize| {
                let gaps = (0..cols).map(|k| (x.at(i, k) - x.at(j, k)).abs());
                match self {
                    Self::Euclidean => gaps.map(|gap| gap * gap).sum::<f64>().sqrt(),
                    Self::Maximum => gaps.fold(0.0, f64::max),
                    Self::Manhattan => gaps.sum(),
                }
            };
            Sample::from_fn(rows, rows, distance).is_in(stream, &to, 16.0)
        })
    }
}
