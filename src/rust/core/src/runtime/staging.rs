//! The pinned host memory that transfers pass through, and how a view is cut to fit it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::marks::Marks;
use super::{Stream, View};
use crate::plan::cuts;
use crate::threads::lock;
use crate::vulkan::{Allocation, Caps, DeviceKind, Place};
use crate::{env, Result};

/// One chunk is being copied by the host, one by the link, and one covers the gap between them.
pub const CHUNKS_PER_RING: usize = 3;
const ALIGNMENT: usize = 256;

/// A part of a view that is contiguous in memory: whole columns, or part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    /// The distance between the starts of two columns, in cells.
    pub ld: usize,
}

impl Chunk {
    pub(super) fn cut(view: &View, max_bytes: usize) -> Vec<Self> {
        assert!(view.is_transferable());
        Self::cut_shape(view.rows, view.cols, view.ld, max_bytes / view.prec.bytes())
    }

    fn cut_shape(rows: usize, cols: usize, ld: usize, max_cells: usize) -> Vec<Self> {
        if rows == 0 {
            return Vec::new();
        }
        let ld = if cols == 1 { rows } else { ld };
        if ld <= max_cells {
            return cuts(0..cols, max_cells / ld)
                .map(|cols| Self {
                    rows: 0..rows,
                    cols,
                    ld,
                })
                .collect();
        }
        let part = |col: usize, rows: Range<usize>| Self {
            ld: rows.len(),
            rows,
            cols: col..col + 1,
        };
        (0..cols)
            .flat_map(|col| cuts(0..rows, max_cells).map(move |rows| part(col, rows)))
            .collect()
    }

    /// Where the chunk lies in the view's buffer.
    pub(super) fn bytes_in(&self, view: &View) -> Range<usize> {
        let size = view.prec.bytes();
        let start = view.byte_offset() + (self.cols.start * view.ld + self.rows.start) * size;
        start..start + ((self.cols.len() - 1) * self.ld + self.rows.len()) * size
    }
}

/// Hands out ranges of one pinned buffer in turn. Pinned memory is slow to allocate.
pub struct Ring {
    size: usize,
    memory: Option<Arc<Allocation>>,
    head: usize,
    in_flight: VecDeque<(Range<usize>, Marks)>,
}

impl Ring {
    fn new(size: usize) -> Mutex<Self> {
        Mutex::new(Self {
            size,
            memory: None,
            head: 0,
            in_flight: VecDeque::new(),
        })
    }

    /// The next `bytes` of the ring, once the device has finished with them.
    pub fn claim(
        &mut self,
        stream: &Stream,
        bytes: usize,
    ) -> Result<(Arc<Allocation>, Range<usize>)> {
        let memory = match &self.memory {
            Some(memory) => memory.clone(),
            None => {
                let memory = Allocation::new(&stream.device().raw, self.size, Place::Staging)?;
                self.memory.insert(Arc::new(memory)).clone()
            }
        };
        if self.head + bytes > self.size {
            self.head = 0;
        }
        let range = self.head..self.head + bytes;
        let overlaps = |busy: &Range<usize>| busy.start < range.end && range.start < busy.end;
        while self.in_flight.iter().any(|(busy, _)| overlaps(busy)) {
            stream.wait(&self.in_flight[0].1)?;
            self.in_flight.pop_front();
        }
        self.head = range.end.next_multiple_of(ALIGNMENT);
        Ok((memory, range))
    }

    /// Notes that the device uses `range` until `done`.
    pub fn lend(&mut self, range: Range<usize>, done: Marks) {
        self.in_flight.push_back((range, done));
    }
}

pub struct Staging {
    pub chunk_bytes: usize,
    /// A transfer up to this size shares the compute queue's submission.
    pub small_bytes: usize,
    pub up: Mutex<Ring>,
    pub down: Mutex<Ring>,
    /// The drainer keeps `down` locked for long, so the feeder has a ring of its own.
    pub small_down: Mutex<Ring>,
}

impl Staging {
    pub fn new(caps: &Caps, working_memory: usize) -> Self {
        // A software device is staged only by tests, whose small matrices should go round the ring.
        let tested = caps.kind == DeviceKind::Software && !caps.unified;
        let chosen = env::text("GGMLVK_TEST_CHUNK_KIB").and_then(|text| text.parse().ok());
        let chunk_bytes = chosen
            .unwrap_or(if tested { 64_usize } else { 16 << 10 })
            .max(4)
            << 10;
        let most = (caps.max_allocation / 4).min(working_memory / 64);
        let chunk_bytes = chunk_bytes.min(1 << most.max(4 << 10).ilog2());
        let small_bytes = chunk_bytes / 8;
        Self {
            chunk_bytes,
            small_bytes,
            up: Ring::new(CHUNKS_PER_RING * chunk_bytes),
            down: Ring::new(CHUNKS_PER_RING * chunk_bytes),
            small_down: Ring::new(small_bytes),
        }
    }

    /// Frees the rings of a device that is idle for good.
    pub fn clear(&self) {
        for ring in [&self.up, &self.down, &self.small_down] {
            lock(ring).memory = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_each_cell_once_and_fit() {
        for (rows, cols, ld) in [
            (1, 1, 1),
            (7, 40, 8),
            (100, 3, 100),
            (33, 1, 500),
            (0, 4, 0),
        ] {
            let mut seen = vec![0; rows * cols];
            for chunk in Chunk::cut_shape(rows, cols, ld, 32) {
                assert!(chunk.ld * chunk.cols.len() <= 32);
                for col in chunk.cols {
                    chunk
                        .rows
                        .clone()
                        .for_each(|row| seen[col * rows + row] += 1);
                }
            }
            assert!(seen.iter().all(|&count| count == 1));
        }
    }
}
