//! For each query, a list of the points with the lowest scores. No table of all scores is stored.
//!
//! The points come in a shuffled order, in stages that each double their number. So whatever the
//! data, a stage has about as many points that beat a list's worst entry as the list has entries.
//! The search keeps those, and a merge then moves them into the lists.

mod proof;
mod shape;

use std::ops::Range;

use super::runs::{runs, CELL_COST};
use super::{cores, Kernel};
use crate::plan::cuts;
use crate::runtime::{Launch, Memory, Push, Stream, View, Work};
use crate::vulkan::DeviceKind;
use crate::{Precision, Result};
pub use shape::{Rows, Score, Shape, Tiles};
use shape::{SLICE, WHOLE};

/// The longest list and the most columns. Mesa's software driver ends a shader after 65,535 loop
/// iterations without an error, and one workgroup must stay clear of the watchdog.
pub const MOST_ENTRIES: usize = 3000;
pub const MOST_COLUMNS: usize = 1 << 15;

const MERGE_THREADS: usize = 64;
/// A term takes up to as long as this many operations of a matrix product.
const TERM_COST: f64 = 6.0;
/// Testing a pair's score takes up to as long as this many terms.
const TEST_TERMS: usize = 24;
/// The most that is packed on the host at a time.
const SLAB_BYTES: usize = 8 << 20;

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
        let (shape, depth) = (self.shape, self.shape.depth());
        let slab = (SLAB_BYTES / (depth * shape.prec.bytes())).next_multiple_of(shape.tile());
        for places in cuts(0..order.len(), slab) {
            let order = &order[places.clone()];
            let tiles = shape.pack(order.len(), &|n, cells| points(order[n] as usize, cells))?;
            upload_tiles(stream, &tiles, &self.points, places.start * depth)?;
        }
        Ok(())
    }

    /// The lists of the `queries`, which must fit the batch.
    pub fn run(&self, stream: &Stream, queries: &Tiles) -> Result<Lists> {
        proof::prove(stream, self.shape.score, self.shape.prec)?;
        upload_tiles(stream, queries, &self.queries, 0)?;
        let count = queries.count;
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

/// Writes `tiles` into the column `to`, from its cell `first` on.
fn upload_tiles(stream: &Stream, tiles: &Tiles, to: &View, first: usize) -> Result<()> {
    let cells = first..first + tiles.bytes.len() / to.prec.bytes();
    upload_bytes(stream, &tiles.bytes, &to.window(cells, 0..1))
}

/// `to` is one column. This does without the host's other threads, which may be ranking lists.
fn upload_bytes(stream: &Stream, bytes: &[u8], to: &View) -> Result<()> {
    stream.upload_with(to, &|chunk, into| {
        let start = chunk.rows.start * to.prec.bytes();
        into.copy_from_slice(&bytes[start..][..into.len()]);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::on_devices;

    #[test]
    fn a_list_that_lost_a_candidate_says_so() {
        on_devices(Precision::F32, &[0], |test| {
            let shape = Shape {
                score: Score::Gaps,
                prec: Precision::F32,
                points: 1000,
                columns: 1,
                length: 2,
            };
            // Every point is nearer to the second query than all before it.
            let lists = move |stream: &Stream| {
                let search = Search::alloc(stream.memory(), shape, 2)?;
                let order = Vec::from_iter(0..1000);
                search.load(stream, &order, &|n, cells| cells[0] = n as f64)?;
                let queries = shape.pack(2, &|n, cells| cells[0] = 1000.0 * n as f64)?;
                search.run(stream, &queries)
            };
            let call = test.context.call(&test.options, async move |scope| {
                scope.ask(&scope.placement([])?.devices[0], lists).await
            });
            let lists = call.wait().unwrap();
            assert_eq!(lists.points(0).map(Vec::from_iter), Some(vec![1, 0]));
            assert!(lists.points(1).is_none());
        });
    }
}
