//! Checks and uploads a run of a sparse matrix's entries, by columns or by rows.
//!
//! The host never moves an entry. For the order by rows, its threads count each row's entries, and
//! send each entry's place in that order instead of its row. The device then moves them.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::Mutex;

use crate::kernels::sparse::{convert, front, reorder, upload_words, words, Entries, Lines, Sums};
use crate::matrix::Sparse;
use crate::plan::{cuts, overlap};
use crate::runtime::{cells_mut, parallel, try_collect, Memory, Stream, View};
use crate::threads::lock;
use crate::{Precision, Result};

/// The least entries that one thread takes at a time.
const PIECE: usize = 1 << 17;
/// A piece has a counter for each row, so it takes at least this many entries for each.
const ENTRIES_PER_COUNTER: usize = 2;

#[derive(Clone)]
pub struct Panel {
    matrix: Sparse,
    entries: Range<usize>,
    cols: Range<usize>,
}

/// Memory for so many entries.
pub fn entries_room(memory: Memory<'_>, count: usize) -> Result<Entries> {
    Ok(Entries {
        indices: words(memory, count)?,
        values: View::alloc(memory, count.max(1), 1, Precision::F64)?,
    })
}

/// Memory through which a panel gets into the order by rows.
#[derive(Clone)]
pub struct RowRoom {
    pub column_starts: View,
    pub places: View,
    pub starts: View,
    pub entries: Entries,
}

/// The first error of `work` on any of the `items`, which the host's threads share.
pub fn try_each<T: Send>(
    items: Vec<T>,
    bytes: usize,
    work: impl Fn(T) -> Result<()> + Send + Sync,
) -> Result<()> {
    let failure = Mutex::new(None);
    parallel::for_each(items, bytes, |item| {
        if let Err(error) = work(item) {
            lock(&failure).get_or_insert(error);
        }
    })?;
    let failure = lock(&failure).take();
    failure.map_or(Ok(()), Err)
}

/// Whether single precision holds `x` exactly, on a device that drops denormals too.
fn is_single(x: f64) -> bool {
    let narrow = x as f32;
    (f64::from(narrow) == x) & ((narrow.abs() >= f32::MIN_POSITIVE) | (x == 0.0))
}

impl Panel {
    /// Panels of up to `size` entries. Each column is in one, or in several if it is cut.
    pub fn all(matrix: &Sparse, size: usize) -> Vec<Self> {
        let (total, mut covered) = (matrix.entries(), 0);
        let panel = |entries: Range<usize>| {
            let entries = entries.start..entries.end.min(total);
            let first = covered.min(matrix.column_of(entries.start));
            covered = match entries.end == total {
                true => matrix.shape()[1],
                false => matrix.column_of(entries.end - 1) + 1,
            };
            Self {
                matrix: matrix.clone(),
                entries,
                cols: first..covered,
            }
        };
        cuts(0..total.max(1), size).map(panel).collect()
    }

    pub fn entries(&self) -> usize {
        self.entries.len()
    }

    pub fn cols(&self) -> usize {
        self.cols.len()
    }

    fn column_starts(&self) -> Result<Vec<u32>> {
        let (first, end) = (self.entries.start as u32, self.entries.end as u32);
        let starts = &self.matrix.starts()[self.cols.start..=self.cols.end];
        try_collect(starts.iter().map(|start| start.clamp(&first, &end) - first))
    }

    /// The entries of the whole matrix that are these `rows` of the panel's views.
    fn within(&self, rows: &Range<usize>) -> Range<usize> {
        self.entries.start + rows.start..self.entries.start + rows.end
    }

    /// Uploads the values, in single precision if that changes none of them, as with counts.
    pub fn values(&self, stream: &Stream, room: &View) -> Result<View> {
        let looks_narrow = self.matrix.read_values(|values| {
            let own = &values[self.entries.clone()];
            Ok(own
                .iter()
                .step_by(own.len() / 64 + 1)
                .all(|&x| is_single(x)))
        })?;
        let is_narrow = AtomicBool::new(looks_narrow);
        let narrow = |(from, to): (&[f64], &mut [f32])| {
            let mut is_exact = true;
            for (to, &x) in to.iter_mut().zip(from) {
                *to = x as f32;
                is_exact &= is_single(x);
            }
            is_narrow.fetch_and(is_exact, Relaxed);
        };
        let upload = |prec: Precision| {
            let view = front(room, self.entries(), prec);
            let done = stream.upload_with(&view, &|chunk, to| {
                self.matrix.read_values(|values| {
                    let from = &values[self.within(&chunk.rows)];
                    if prec == Precision::F64 {
                        return convert(from, cells_mut(to), |x| x);
                    }
                    let size = parallel::PIECE_BYTES / size_of::<f64>();
                    let pieces = from.chunks(size).zip(cells_mut::<f32>(to).chunks_mut(size));
                    parallel::for_each(pieces.collect(), size_of_val(from), |piece| {
                        crate::runtime::with_wide_vectors(
                            #[inline(always)]
                            || narrow(piece),
                        );
                    })
                })
            });
            done.map(|()| view)
        };
        match looks_narrow.then(|| upload(Precision::F32)).transpose()? {
            Some(view) if is_narrow.load(Relaxed) => Ok(view),
            _ => upload(Precision::F64),
        }
    }

    /// The panel's columns, whose `values` are on the device already.
    pub fn by_columns(
        &self,
        stream: &Stream,
        values: &View,
        [indices, starts]: [&View; 2],
    ) -> Result<Lines> {
        let indices = front(indices, self.entries(), Precision::F32);
        stream.upload_with(&indices, &|chunk, to| {
            self.matrix.read_indices(|all| {
                let (entries, bytes) = (self.within(&chunk.rows), to.len());
                let pieces = cuts(entries, PIECE).zip(cells_mut::<f32>(to).chunks_mut(PIECE));
                try_each(pieces.collect(), bytes, |(piece, to)| {
                    self.matrix.check(all, &piece)?;
                    let pairs = to.iter_mut().zip(&all[piece]);
                    pairs.for_each(|(to, &row)| *to = f32::from_bits(row as u32));
                    Ok(())
                })
            })
        })?;
        let values = values.clone();
        Lines::new(
            stream,
            &self.column_starts()?,
            starts,
            Entries { indices, values },
        )
    }

    /// The panel's rows, whose entries count the columns from the panel's first.
    pub fn by_rows(&self, stream: &Stream, values: &View, room: &RowRoom) -> Result<Lines> {
        let rows = self.matrix.shape()[0];
        let size = PIECE.max(ENTRIES_PER_COUNTER * rows);
        let piece = |entries| (entries, Mutex::new(Vec::new()));
        let pieces: Vec<(Range<usize>, Mutex<Vec<u32>>)> =
            cuts(self.entries.clone(), size).map(piece).collect();
        self.matrix.read_indices(|all| {
            try_each(
                pieces.iter().collect(),
                4 * self.entries(),
                |(piece, counters)| {
                    self.matrix.check(all, piece)?;
                    let mut counts = try_collect(std::iter::repeat_n(0, rows))?;
                    all[piece.clone()]
                        .iter()
                        .for_each(|&row| counts[row as usize] += 1);
                    *lock(counters) = counts;
                    Ok(())
                },
            )
        })?;

        // Each counter becomes the number of its row's entries in earlier pieces.
        let mut starts = try_collect(std::iter::repeat_n(0_u32, rows + 1))?;
        for (_, counters) in &pieces {
            for (count, total) in lock(counters).iter_mut().zip(&mut starts) {
                (*count, *total) = (*total, *total + *count);
            }
        }
        let mut total = 0;
        starts
            .iter_mut()
            .for_each(|count| (*count, total) = (total, total + *count));

        let places = front(&room.places, self.entries(), Precision::F32);
        stream.upload_with(&places, &|chunk, to| {
            let (entries, bytes) = (self.within(&chunk.rows), to.len());
            let (mut rest, mut shares) = (cells_mut::<f32>(to), Vec::new());
            for (piece, counters) in &pieces {
                let share = overlap(piece, &entries);
                if !share.is_empty() {
                    let to;
                    (to, rest) = rest.split_at_mut(share.len());
                    shares.push((share, counters, to));
                }
            }
            self.matrix.read_indices(|all| {
                parallel::for_each(shares, bytes, |(share, counters, to)| {
                    let (mut held, starts) = (lock(counters), &starts[..rows]);
                    let counts = &mut held[..rows];
                    for (to, &row) in to.iter_mut().zip(&all[share]) {
                        *to = f32::from_bits(starts[row as usize] + counts[row as usize]);
                        counts[row as usize] += 1;
                    }
                })
            })
        })?;
        let column_starts = upload_words(stream, &self.column_starts()?, &room.column_starts)?;
        let entries = reorder(stream, [&column_starts, &places, values], &room.entries)?;
        Lines::new(stream, &starts, &room.starts, entries)
    }

    /// Adds the panel's share to a product with the matrix, whose `lines` are its columns if it is
    /// `transposed`. `from` has a column for each term. Panels must come in their order.
    pub fn multiply(
        &self,
        stream: &Stream,
        (lines, transposed): (&Lines, bool),
        from: &View,
        (to, as_rows): (&View, bool),
        spare: &View,
    ) -> Result<()> {
        let (cols, width) = (self.cols.clone(), from.rows);
        let (from, view, adding) = if transposed {
            let is_cut = self.matrix.column(cols.start).start < self.entries.start;
            let view = match as_rows {
                true => to.window(cols, 0..width),
                false => to.window(0..width, cols),
            };
            (from.clone(), view, usize::from(is_cut))
        } else {
            let adding = self.matrix.shape()[0] * usize::from(self.entries.start > 0);
            (from.window(0..width, cols), to.clone(), adding)
        };
        let to = Sums {
            view: &view,
            as_rows,
            adding,
        };
        lines.multiply(stream, &from, to, spare)
    }
}
