//! Distances between the rows of two views on one device.

use super::community::Index;
use super::known_answers::Sample;
use super::{cores, overflow, Kernel};
use crate::plan::cuts;
use crate::runtime::{Family, Launch, Push, Stream, View, Work};
use crate::{Precision, Result};

/// The side of a workgroup's tile of pairs.
pub const TILE: usize = 64;
/// A term takes up to as long as this many operations of a matrix product.
const TERM_COST: f64 = 8.0;
/// The same for one that divides.
const QUOTIENT_COST: f64 = 64.0;

#[derive(Clone, Copy, Debug, Hash)]
pub enum Metric {
    Euclidean,
    Maximum,
    Manhattan,
    /// A term whose numerator and denominator are zero is left out.
    Canberra,
    /// A term with an infinity is left out, and nothing is scaled.
    Binary,
    Community(Index),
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
    /// [`Metric::pass_depth`] columns, it needs `tallies`: see [`Metric::tally`].
    pub fn run(&self, stream: &Stream, to: &View, tallies: Option<&View>) -> Result<()> {
        let mut passes = Vec::new();
        for (x, y) in self.x.iter().zip(self.y) {
            assert!(y.cols == x.cols && x.prec == to.prec && y.prec == to.prec);
            for terms in
                cuts(0..x.cols, self.metric.pass_depth()).chain((x.cols == 0).then_some(0..0))
            {
                passes.push([x, y].map(|side| side.window(0..side.rows, terms.clone())));
            }
        }
        assert!(to.is_dense() && (passes.len() == 1 || tallies.is_some()));
        self.metric.prove(stream, to.prec, tallies.is_some())?;
        let pipeline = self
            .metric
            .kernel(to.prec)
            .flag("IN_PASSES", tallies.is_some())
            .code(include_str!("distance.glsl"))
            .pipeline(stream)?;
        let tallies = tallies.unwrap_or(to);
        let [x_first, y_first] = self.origins.unwrap_or_default();
        let (engine, [most_flops, flops]) = self.metric.engine(to.prec);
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
                let allowed =
                    (stream.flops_per_launch(engine) / (most_flops * tile_terms)) as usize;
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
                        flops: flops * tile_terms * tiles as f64,
                    }),
                })?;
                rest.start += tiles;
            }
            first += x.cols;
        }
        // With no terms, every distance is rightly NA. So may a sum of fractions be, which cannot
        // overflow.
        match (depth, self.metric) {
            (0, _) | (_, Metric::Canberra | Metric::Binary | Metric::Community(_)) => Ok(()),
            _ => overflow::check(stream, to, &self.x.iter().chain(self.y).collect::<Vec<_>>()),
        }
    }
}

impl Metric {
    /// The kernel, up to its main source.
    fn kernel(self, prec: Precision) -> Kernel<'static> {
        let method: usize = match self {
            Self::Euclidean => 0,
            Self::Maximum => 1,
            Self::Manhattan => 2,
            Self::Canberra => 3,
            Self::Binary => 4,
            Self::Community(_) => 5,
        };
        let kernel = Kernel::new("distances", prec)
            .define("METHOD", method)
            .flag("DIVIDES", self.divides_each_term())
            .exact();
        match self {
            Self::Community(index) => kernel
                .define("INDEX", index as usize)
                .code(include_str!("community.glsl")),
            _ => kernel,
        }
    }

    pub fn divides_each_term(self) -> bool {
        match self {
            Self::Community(index) => index.divides_each_term(),
            _ => matches!(self, Self::Canberra),
        }
    }

    /// A cell of this precision holds what a pair carries between passes, beside its sum in `prec`.
    pub fn tally(self, prec: Precision) -> Precision {
        match self {
            Self::Community(_) => prec,
            _ => Precision::F32,
        }
    }

    /// The most columns that one launch covers. Mesa's software driver ends a shader after 65,535
    /// loop iterations without an error, and one workgroup must stay clear of the watchdog.
    pub fn pass_depth(self) -> usize {
        match self {
            _ if self.divides_each_term() => 1024,
            _ => 8192,
        }
    }

    /// The engine whose rate sizes its launches, with the operations that a term may take and those
    /// that it is counted as. The time of quotients and of bits says nothing of a product's.
    fn engine(self, prec: Precision) -> (&'static str, [f64; 2]) {
        match self {
            _ if self.divides_each_term() => (Work::STREAMING, [QUOTIENT_COST; 2]),
            Self::Community(_) => (Work::STREAMING, [2.0 * TERM_COST; 2]),
            Self::Binary => (Work::STREAMING, [1.0; 2]),
            _ => (prec.name(), [TERM_COST, 2.0]),
        }
    }

    /// Tests the distances among more than one tile of rows, in two passes if `in_passes`.
    pub fn prove(self, stream: &Stream, prec: Precision, in_passes: bool) -> Result<()> {
        stream.prove((Family::Distances, prec), (self, in_passes), || {
            // Bits come 32 to a word.
            let (rows, cols) = (TILE + 5, if matches!(self, Self::Binary) { 45 } else { 11 });
            let mut x = Sample::random(rows, cols, prec, 1);
            if matches!(self, Self::Binary) {
                x.cells[rows..].iter_mut().for_each(|x| *x = x.max(0.0));
            }
            if matches!(self, Self::Community(_)) {
                x.cells.iter_mut().for_each(|x| *x = x.abs());
                x.cells.iter_mut().step_by(4).for_each(|x| *x = 0.0);
            }
            let whole = x.upload(stream, prec)?;
            let blocks = cuts(0..cols, if in_passes { 6 } else { cols });
            let blocks: Vec<_> = blocks.map(|cols| whole.window(0..rows, cols)).collect();
            let scratch = |prec| View::scratch(stream.memory(), rows, rows, prec);
            let (to, tallies) = (scratch(prec)?, scratch(self.tally(prec))?);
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
                    Self::Community(index) => index.of((0..cols).map(|k| (x.at(i, k), x.at(j, k)))),
                    Self::Canberra => {
                        let sizes = (0..cols).map(|k| x.at(i, k).abs() + x.at(j, k).abs());
                        gaps.zip(sizes).map(|(gap, size)| gap / size).sum()
                    }
                    Self::Binary => {
                        let bits = (0..cols).map(|k| (x.at(i, k) != 0.0, x.at(j, k) != 0.0));
                        let differing = bits.clone().filter(|(a, b)| a != b).count();
                        differing as f64 / bits.filter(|(a, b)| a | b).count() as f64
                    }
                }
            };
            Sample::from_fn(rows, rows, distance).is_in(stream, &to, 16.0)
        })
    }
}
