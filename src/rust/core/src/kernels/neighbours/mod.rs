//! For each query, a list of the points with the lowest scores. No table of all scores is stored.
//!
//! The points come in a shuffled order, in stages that each double their number. So whatever the
//! data, a stage has about as many points that beat a list's worst entry as the list has entries.
//! The search keeps those, and a merge then moves them into the lists.

mod proof;

use std::ops::Range;

use super::runs::{runs, CELL_COST};
use super::{cores, Kernel};
use crate::plan::cuts;
use crate::runtime::{parallel, Launch, Memory, Push, Stream, View, Work};
use crate::vulkan::DeviceKind;
use crate::{Precision, Result};

/// The longest list and the most columns. Mesa's software driver ends a shader after 65,535 loop
/// iterations without an error, and one workgroup must stay clear of the watchdog.
pub const MOST_ENTRIES: usize = 3000;
pub const MOST_COLUMNS: usize = 1 << 15;

/// The terms that a workgroup fetches at a time.
const SLICE: usize = 8;
const MERGE_THREADS: usize = 64;
/// A term takes up to as long as this many operations of a matrix product.
const TERM_COST: f64 = 6.0;
/// Testing a pair's score takes up to as long as this many terms.
const TEST_TERMS: usize = 24;
/// The most that is packed on the host at a time.
const SLAB_BYTES: usize = 8 << 20;
/// Views of this precision hold the tables of 32-bit integers.
const WHOLE: Precision = Precision::F32;

/// What is added up over the columns of a query and a point. Numbered as the kernel numbers them.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Score {
    Products,
    /// Of the differences.
    Squares,
    /// Absolute differences.
    Gaps,
    /// As `Squares`, with the square root of the sum.
    Roots,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub score: Score,
    /// In double precision, scores round as the host's do and a tie goes to the lower index. In
    /// single precision it may go either way.
    pub prec: Precision,
    pub points: usize,
    pub columns: usize,
    /// The entries of a list, which are no more than the points.
    pub length: usize,
}

impl Shape {
    /// The side of a workgroup's tile of pairs.
    fn tile(self) -> usize {
        512 / self.prec.bytes()
    }

    fn depth(self) -> usize {
        self.columns.next_multiple_of(SLICE)
    }

    /// The candidates that a query can keep in one stage: eight standard deviations above their
    /// mean, and enough for the first stage, in which every point is one.
    fn room(self) -> usize {
        (self.length + 8 * (2 * self.length).isqrt() + 16).next_multiple_of(self.tile())
    }

    /// The device's memory that each query of a batch takes.
    pub fn query_bytes(self) -> usize {
        let bytes = self.prec.bytes();
        self.depth() * bytes + (self.length + self.room() + 1) * (bytes + WHOLE.bytes())
    }

    /// The tiles of points in each stage.
    fn stages(self) -> impl Iterator<Item = Range<usize>> {
        let all = self.points.div_ceil(self.tile());
        std::iter::successors(Some(0..self.length.div_ceil(self.tile())), move |last| {
            (last.end < all).then(|| last.end..all.min(2 * last.end))
        })
    }
}

/// The lists of a batch of queries, on the host.
pub struct Lists {
    length: usize,
    worst: Vec<f64>,
    indices: Vec<u8>,
}

impl Lists {
    fn whole(&self, query: usize, slot: usize) -> usize {
        let at = &self.indices[4 * (query + slot * self.worst.len())..][..4];
        u32::from_le_bytes([at[0], at[1], at[2], at[3]]) as usize
    }

    /// The points of a query's list in no order, unless it had no room for a candidate.
    pub fn points(&self, query: usize) -> Option<impl Iterator<Item = usize> + '_> {
        let is_whole = self.whole(query, self.length) == 0;
        is_whole.then(|| (0..self.length).map(move |slot| self.whole(query, slot)))
    }

    /// No point outside the query's list has a lower score.
    pub fn worst(&self, query: usize) -> f64 {
        self.worst[query]
    }
}

/// Writes the cells of the row with some number.
pub type Rows<'a> = &'a (dyn Fn(usize, &mut [f64]) + Sync);

/// One device's memory for the points and for a batch of queries. See `common.glsl`.
#[derive(Clone)]
pub struct Search {
    shape: Shape,
    points: View,
    order: View,
    queries: View,
    scores: View,
    indices: View,
    candidate_scores: View,
    candidate_places: View,
    counts: View,
}

impl Search {
    pub fn alloc(memory: Memory<'_>, shape: Shape, batch: usize) -> Result<Self> {
        Self::new(shape, batch, |rows, cols, prec| {
            View::alloc(memory, rows, cols, prec)
        })
    }

    fn new(
        shape: Shape,
        batch: usize,
        view: impl Fn(usize, usize, Precision) -> Result<View>,
    ) -> Result<Self> {
        assert!((1..=MOST_ENTRIES.min(shape.points)).contains(&shape.length));
        let [places, batch] = [shape.points, batch].map(|n| n.next_multiple_of(shape.tile()));
        Ok(Self {
            shape,
            points: view(places * shape.depth(), 1, shape.prec)?,
            order: view(places, 1, WHOLE)?,
            queries: view(batch * shape.depth(), 1, shape.prec)?,
            scores: view(batch, shape.length, shape.prec)?,
            indices: view(batch, shape.length + 1, WHOLE)?,
            candidate_scores: view(batch, shape.room(), shape.prec)?,
            candidate_places: view(batch, shape.room(), WHOLE)?,
            counts: view(batch, 1, WHOLE)?,
        })
    }

    /// Uploads the points, in an `order` that must have nothing to do with their values.
    pub fn load(&self, stream: &Stream, order: &[u32], points: Rows<'_>) -> Result<()> {
        let mut bytes: Vec<u8> = order.iter().flat_map(|n| n.to_le_bytes()).collect();
        bytes.resize(self.order.len() * WHOLE.bytes(), 0);
        upload_bytes(stream, &bytes, &self.order)?;
        let by_place = |place: usize, cells: &mut [f64]| points(order[place] as usize, cells);
        self.upload(stream, order.len(), &by_place, &self.points)
    }

    /// Writes `count` rows as tiles, each column by column. Zeros fill the last tile and slice.
    fn upload(&self, stream: &Stream, count: usize, rows: Rows<'_>, to: &View) -> Result<()> {
        let (shape, tile) = (self.shape, self.shape.tile());
        let (cell_bytes, tile_cells) = (shape.prec.bytes(), tile * shape.depth());
        let (tile_bytes, mut slab) = (tile_cells * cell_bytes, Vec::new());
        for tiles in cuts(0..count.div_ceil(tile), SLAB_BYTES.div_ceil(tile_bytes)) {
            if slab.is_empty() {
                slab = vec![0; tiles.len() * tile_bytes];
            }
            let slab = &mut slab[..tiles.len() * tile_bytes];
            let pieces = tiles.clone().zip(slab.chunks_mut(tile_bytes)).collect();
            parallel::for_each(pieces, tiles.len() * tile_bytes, |(number, bytes)| {
                let mut cells = vec![0.0; shape.columns];
                for lane in 0..tile {
                    match number * tile + lane {
                        row if row < count => rows(row, &mut cells),
                        _ => cells.fill(0.0),
                    }
                    for (column, &x) in bytes.chunks_mut(tile * cell_bytes).zip(&cells) {
                        match shape.prec {
                            Precision::F64 => {
                                column[8 * lane..][..8].copy_from_slice(&x.to_le_bytes());
                            }
                            _ => column[4 * lane..][..4].copy_from_slice(&(x as f32).to_le_bytes()),
                        }
                    }
                }
            })?;
            let window = to.window(tiles.start * tile_cells..tiles.end * tile_cells, 0..1);
            upload_bytes(stream, slab, &window)?;
        }
        Ok(())
    }

    /// The lists of `count` queries, which must fit the batch.
    pub fn run(&self, stream: &Stream, count: usize, queries: Rows<'_>) -> Result<Lists> {
        proof::prove(stream, self.shape.score, self.shape.prec)?;
        self.upload(stream, count, queries, &self.queries)?;
        self.merge(stream, count, 0)?;
        for stage in self.shape.stages() {
            self.search(stream, count, &stage)?;
            self.merge(stream, count, stage.end)?;
        }
        let worst = stream.read(&self.scores.window(0..self.scores.rows, 0..1))?;
        let mut indices = Vec::with_capacity(self.indices.len() * WHOLE.bytes());
        let column = self.indices.reshaped(self.indices.len(), 1);
        stream.download_with(&column, &mut |_, bytes| {
            indices.extend_from_slice(bytes);
            Ok(())
        })?;
        Ok(Lists {
            length: self.shape.length,
            worst,
            indices,
        })
    }

    fn push(&self, count: usize, stage: usize, first_group: usize) -> Push {
        let shape = self.shape;
        Push::of(
            [
                &self.queries,
                &self.points,
                &self.order,
                &self.scores,
                &self.indices,
                &self.candidate_scores,
                &self.candidate_places,
                &self.counts,
            ],
            [
                self.counts.rows,
                count,
                shape.points,
                shape.depth() / SLICE,
                shape.length,
                shape.room(),
                stage,
                first_group,
            ],
        )
    }

    fn search(&self, stream: &Stream, count: usize, stage: &Range<usize>) -> Result<()> {
        let (shape, tile) = (self.shape, self.shape.tile());
        let (name, term_flops) = match shape.prec {
            Precision::F64 => ("neighbours in doubles", 3),
            _ => ("neighbours", 2),
        };
        // A software driver takes seconds to compile the unrolled loop.
        let term_loop = match stream.caps().kind {
            DeviceKind::Software => "[[dont_unroll]]",
            _ => "[[unroll]]",
        };
        let kernel = Kernel::new(name, shape.prec)
            .define("SCORE", shape.score as usize)
            .define("TERM_LOOP", term_loop);
        let kernel = match shape.score {
            Score::Roots => kernel.exact(),
            _ => kernel,
        };
        let pipeline = kernel
            .code(include_str!("common.glsl"))
            .code(include_str!("search.glsl"))
            .pipeline(stream)?;
        let engine = shape.prec.name();
        let tile_cost = TERM_COST * (tile * tile * (shape.depth() + TEST_TERMS)) as f64;
        let (down, mut done) = (count.div_ceil(tile), 0);
        while done < down * stage.len() {
            let allowed = (stream.flops_per_launch(engine) / tile_cost) as usize;
            let groups = allowed.max(cores(stream.caps())).min(60_000);
            let groups = groups.min(down * stage.len() - done);
            stream.launch(&Launch {
                name,
                pipeline: &pipeline,
                push: self.push(count, stage.start + done / down, done % down),
                groups: [groups, 1, 1],
                reads: &[
                    &self.queries.buffer,
                    &self.points.buffer,
                    &self.order.buffer,
                    &self.scores.buffer,
                    &self.indices.buffer,
                ],
                writes: &[
                    &self.candidate_scores.buffer,
                    &self.candidate_places.buffer,
                    &self.counts.buffer,
                ],
                work: Some(Work {
                    engine,
                    flops: (term_flops * tile * tile * shape.depth()) as f64 * groups as f64,
                }),
            })?;
            done += groups;
        }
        Ok(())
    }

    /// Moves the candidates into the lists once some tiles of points have been `seen`. With none, it
    /// empties the lists.
    fn merge(&self, stream: &Stream, count: usize, seen: usize) -> Result<()> {
        let name = "merge neighbours";
        let pipeline = Kernel::new(name, self.shape.prec)
            .define("THREADS", MERGE_THREADS)
            .code(include_str!("common.glsl"))
            .code(include_str!("merge.glsl"))
            .pipeline(stream)?;
        let moves = self.shape.room() * (self.shape.length.ilog2() as usize + 1);
        let cost = 2.0 * CELL_COST * (MERGE_THREADS * moves) as f64;
        for run in runs(stream, self.counts.rows.div_ceil(MERGE_THREADS), cost) {
            let launch = Launch {
                name,
                pipeline: &pipeline,
                push: self.push(count, seen, run.first),
                groups: run.groups,
                reads: &[
                    &self.order.buffer,
                    &self.candidate_scores.buffer,
                    &self.candidate_places.buffer,
                ],
                writes: &[
                    &self.scores.buffer,
                    &self.indices.buffer,
                    &self.counts.buffer,
                ],
                work: run.work,
            };
            stream.unreported(|| stream.launch(&launch))?;
        }
        Ok(())
    }
}

/// `to` is one column.
fn upload_bytes(stream: &Stream, bytes: &[u8], to: &View) -> Result<()> {
    stream.upload_with(to, &|chunk, into| {
        let start = chunk.rows.start * to.prec.bytes();
        parallel::copy(&bytes[start..][..into.len()], into)
    })
}
