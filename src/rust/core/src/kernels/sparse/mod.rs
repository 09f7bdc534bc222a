//! Products of a sparse matrix on a device, in double precision.
//!
//! Every sum is gathered in a fixed order by the threads that own it, so a product that runs along
//! the rows needs the entries in the order of the rows.

mod proof;

use super::runs::{runs, CELL_COST};
use super::Kernel;
use crate::runtime::{cells_mut, parallel, reserve, Launch, Memory, Push, Stream, View};
use crate::{Precision, Result};

const THREADS: usize = 256;
/// The most cells of a dense column that one workgroup takes.
const TILE: usize = 64;
/// A line has as many lanes as give each about this many entries.
const ENTRIES_PER_LANE: usize = 16;
/// Longer lines are cut into segments, whose sums a second launch adds up.
const SEGMENT: usize = 2048;
/// With no more entries, a line's segments stay below the 65,535 iterations after which Mesa's
/// software driver ends a shader.
pub const MAX_ENTRIES: usize = 1 << 25;

/// Memory for 32-bit numbers.
pub fn words(memory: Memory<'_>, count: usize) -> Result<View> {
    View::alloc(memory, count.max(1), 1, Precision::F32)
}

/// The first `count` cells of the memory of `room`, as a column in `prec`.
pub fn front(room: &View, count: usize, prec: Precision) -> View {
    assert!(count * prec.bytes() <= room.len() * room.prec.bytes());
    View::dense(room.buffer.clone(), count, 1, prec)
}

/// Writes `words` to the front of `room`, and returns that.
pub fn upload_words(stream: &Stream, words: &[u32], room: &View) -> Result<View> {
    let view = front(room, words.len(), Precision::F32);
    stream.upload_with(&view, &|chunk, to| {
        convert(&words[chunk.rows.clone()], cells_mut(to), f32::from_bits)
    })?;
    Ok(view)
}

/// Writes what `change` makes of each item, on the host's threads.
pub fn convert<A: Copy + Sync, B: Send>(
    from: &[A],
    to: &mut [B],
    change: impl Fn(A) -> B + Send + Sync,
) -> Result<()> {
    let piece = parallel::PIECE_BYTES / size_of::<A>();
    let pieces = from.chunks(piece).zip(to.chunks_mut(piece)).collect();
    parallel::for_each(pieces, size_of_val(from), |(from, to): (&[A], &mut [B])| {
        to.iter_mut().zip(from).for_each(|(to, &x)| *to = change(x));
    })
}

/// A row or column number and a value for each entry. Values may be in single precision.
#[derive(Clone)]
pub struct Entries {
    pub indices: View,
    pub values: View,
}

/// Consecutive ranges that start at 0.
#[derive(Clone)]
struct Ranges {
    starts: View,
    longest: usize,
    total: usize,
}

impl Ranges {
    fn new(view: View, starts: &[u32]) -> Self {
        let lengths = starts.windows(2).map(|pair| pair[1] - pair[0]);
        Self {
            starts: view,
            longest: lengths.max().unwrap_or(0) as usize,
            total: starts[starts.len() - 1] as usize,
        }
    }

    fn count(&self) -> usize {
        self.starts.rows - 1
    }
}

/// The rows or the columns of a sparse matrix, each with its entries side by side.
#[derive(Clone)]
pub struct Lines {
    entries: Entries,
    segments: Ranges,
    /// The segments of each line, if any line has several.
    joins: Option<Ranges>,
}

/// Where a product goes.
#[derive(Clone, Copy)]
pub struct Sums<'a> {
    pub view: &'a View,
    /// Whether each line gives a row of the view, and not a column.
    pub as_rows: bool,
    /// So many of the first lines add to what the view holds.
    pub adding: usize,
}

impl Lines {
    /// The most segments of so many lines and entries.
    pub fn most_segments(lines: usize, entries: usize) -> usize {
        lines + entries / SEGMENT
    }

    /// Memory for the starts of so many lines, and of their segments.
    pub fn room(memory: Memory<'_>, lines: usize, entries: usize) -> Result<View> {
        words(memory, Self::most_segments(lines, entries) + lines + 2)
    }

    /// `starts` has each line's first entry, and then the number of entries.
    pub fn new(stream: &Stream, starts: &[u32], room: &View, entries: Entries) -> Result<Self> {
        let (lines, total) = (starts.len() - 1, starts[starts.len() - 1]);
        assert!(total as usize <= MAX_ENTRIES);
        let is_short = |pair: &[u32]| (pair[1] - pair[0]) as usize <= SEGMENT;
        if starts.windows(2).all(is_short) {
            return Ok(Self {
                entries,
                segments: Ranges::new(upload_words(stream, starts, room)?, starts),
                joins: None,
            });
        }
        let mut both = Vec::new();
        reserve(&mut both, room.rows)?;
        both.resize(lines + 1, 0);
        for (line, pair) in starts.windows(2).enumerate() {
            both.extend((pair[0]..pair[1]).step_by(SEGMENT));
            both[line + 1] = (both.len() - lines - 1) as u32;
        }
        both.push(total);
        let view = upload_words(stream, &both, room)?;
        let part =
            |at: std::ops::Range<usize>| Ranges::new(view.window(at.clone(), 0..1), &both[at]);
        Ok(Self {
            entries,
            segments: part(lines + 1..both.len()),
            joins: Some(part(0..lines + 1)),
        })
    }

    /// Gives each line the sum of the columns of `from` that its entries name, times their values.
    /// `spare` has room for such a column for each segment.
    pub fn multiply(&self, stream: &Stream, from: &View, to: Sums<'_>, spare: &View) -> Result<()> {
        proof::prove(stream)?;
        let Some(joins) = &self.joins else {
            return gather(stream, &self.segments, Some(&self.entries), from, to);
        };
        let (rows, cols) = (from.rows, self.segments.count());
        let parts = front(spare, rows * cols, Precision::F64).reshaped(rows, cols);
        let first = Sums {
            view: &parts,
            as_rows: false,
            adding: 0,
        };
        gather(stream, &self.segments, Some(&self.entries), from, first)?;
        gather(stream, joins, None, &parts, to)
    }
}

fn kernel<'a>(name: &'a str, body: &'a str) -> Kernel<'a> {
    let kernel = Kernel::new(name, Precision::F64).define("THREADS", THREADS);
    kernel.code(include_str!("words.glsl")).code(body)
}

/// With no `entries`, it adds up ranges of the columns of `from`.
fn gather(
    stream: &Stream,
    ranges: &Ranges,
    entries: Option<&Entries>,
    from: &View,
    to: Sums<'_>,
) -> Result<()> {
    let (lines, width, view) = (ranges.count(), from.rows, to.view);
    let (shape, [line_step, cell_step]) = match to.as_rows {
        true => ([view.rows, view.cols], [1, view.ld]),
        false => ([view.cols, view.rows], [view.ld, 1]),
    };
    assert_eq!(shape, [lines, width]);
    let cells = width.next_power_of_two().min(TILE);
    let wanted = ranges.total / lines / ENTRIES_PER_LANE;
    let lanes = wanted.next_power_of_two().min(THREADS / cells);
    let [indices, values] = entries.map_or([from; 2], |all| [&all.indices, &all.values]);
    let value_bytes = entries.map_or(0, |all| all.values.prec.bytes());
    let [cells_log2, lanes_log2] = [cells, lanes].map(|count| count.ilog2() as usize);
    let push = Push::of(
        [&ranges.starts, indices, values, from, view],
        [value_bytes, from.ld, line_step, cell_step, width, lines],
    );
    let push = push.uint(to.adding).uint(cells_log2).uint(lanes_log2);
    let pipeline = kernel("sparse_product", include_str!("gather.glsl")).pipeline(stream)?;
    let groups = lines.div_ceil(THREADS / cells / lanes) * width.div_ceil(cells);
    let cost = CELL_COST * (THREADS * (ranges.longest / lanes + 2)) as f64;
    runs(stream, groups, cost).try_for_each(|run| {
        stream.launch(&Launch {
            name: "sparse_product",
            pipeline: &pipeline,
            push: push.clone().uint(run.first),
            groups: run.groups,
            reads: &[&ranges.starts, indices, values, from].map(|view| &view.buffer),
            writes: &[&view.buffer],
            work: run.work,
        })
    })
}

/// Puts the `values` of columns with these `starts` at their `places` in `room`, each with the
/// number of its column.
pub fn reorder(
    stream: &Stream,
    [starts, places, values]: [&View; 3],
    room: &Entries,
) -> Result<Entries> {
    proof::prove(stream)?;
    let count = places.rows;
    let to = Entries {
        indices: front(&room.indices, count, Precision::F32),
        values: front(&room.values, count, values.prec),
    };
    let push = Push::of(
        [starts, places, values, &to.indices, &to.values],
        [values.prec.bytes(), starts.rows - 1, count],
    );
    let pipeline = kernel("sparse_reorder", include_str!("reorder.glsl")).pipeline(stream)?;
    let cost = CELL_COST * (THREADS * (4 + starts.rows.ilog2() as usize / 4)) as f64;
    for run in runs(stream, count.div_ceil(THREADS), cost) {
        let launch = Launch {
            name: "sparse_reorder",
            pipeline: &pipeline,
            push: push.clone().uint(run.first),
            groups: run.groups,
            reads: &[&starts.buffer, &places.buffer, &values.buffer],
            writes: &[&to.indices.buffer, &to.values.buffer],
            work: run.work,
        };
        stream.unreported(|| stream.launch(&launch))?;
    }
    Ok(to)
}
