//! A sparse product on one device, which multiplies each panel while the next is on its way.

use std::ops::Range;
use std::sync::Arc;

use super::panel::{entries_room, Panel, RowRoom};
use super::Mixed;
use crate::kernels::copy::{copy, Mode};
use crate::kernels::sparse::{front, words, Lines, MAX_ENTRIES};
use crate::plan::cuts;
use crate::runtime::{Device, HostResult, Scales, Token, View};
use crate::{Precision, Result};

/// A panel has this many entries, unless memory is short or the matrix has very many rows.
const PANEL_ENTRIES: usize = 1 << 22;
/// Each panel passes over all rows of the result, so it should have several entries for each.
const ENTRIES_PER_ROW: usize = 8;
/// A panel's entries take 36 bytes in all their buffers, and get under a quarter of the memory.
const CAPACITY_PER_ENTRY: usize = 160;

fn matrix(room: &View, [rows, cols]: [usize; 2]) -> View {
    front(room, rows * cols, Precision::F64).reshaped(rows, cols)
}

/// Queues the product with these `vectors` of the dense factor. If they do not fit at once, the
/// sparse factor goes through again for each slab of them.
pub fn queue(
    device: &Arc<Device>,
    token: &Token,
    job: &Mixed,
    vectors: Range<usize>,
    to: &HostResult,
) -> Result<()> {
    let (memory, [lines, depth]) = (device.memory(token), job.sparse_shape());
    let (capacity, largest) = (memory.working_capacity(), device.largest_buffer() / 8);
    let wanted = PANEL_ENTRIES.max(ENTRIES_PER_ROW * job.sparse.shape()[0]);
    let most = (capacity / CAPACITY_PER_ENTRY)
        .min(largest)
        .clamp(1, MAX_ENTRIES);
    let panels = Panel::all(&job.sparse, wanted.min(most));
    let entries = panels[0].entries();
    let cols = panels.iter().map(Panel::cols).max().unwrap_or(0);
    let own_lines = if job.transposed { cols } else { lines };
    let segments = Lines::most_segments(own_lines, entries);

    let fitting = capacity / 16 / (2 * depth + lines + segments);
    let width = fitting
        .min(largest / depth.max(lines).max(segments))
        .min(job.widest_slab())
        .clamp(1, vectors.len());
    let doubles = |count: usize| View::alloc(memory, count, width, Precision::F64);
    let (factor, sums, spare) = (doubles(depth)?, doubles(lines)?, doubles(segments)?);
    let unturned = (!job.dense_by_rows).then(|| doubles(depth)).transpose()?;
    let ordered = entries_room(memory, if job.transposed { 0 } else { entries })?;
    let room = |_| {
        let given = entries_room(memory, entries)?;
        let room = RowRoom {
            column_starts: words(memory, cols + 1)?,
            places: given.indices,
            starts: Lines::room(memory, own_lines, entries)?,
            entries: ordered.clone(),
        };
        Ok((given.values, room))
    };
    let rooms = (0..panels.len().min(2))
        .map(room)
        .collect::<Result<Vec<_>>>()?;

    token.expect_steps(panels.len() * vectors.len().div_ceil(width));
    let (job, to) = (job.clone(), to.clone());
    device.queue(token, &[], move |stream| {
        let plain = Scales::default();
        for slab in cuts(vectors, width) {
            let (given, to) = (
                job.dense_slab(slab.clone())?,
                job.result_slab(&to, slab.clone()),
            );
            let (from, sums) = (
                matrix(&factor, [slab.len(), depth]),
                matrix(&sums, to.shape()),
            );
            match &unturned {
                None => stream.upload(&given, &plain, &from)?,
                Some(room) => {
                    let view = matrix(room, given.shape());
                    stream.upload(&given, &plain, &view)?;
                    stream.unreported(|| copy(stream, &view, &from, Mode::TRANSPOSE))?;
                }
            }
            for (panel, (values, room)) in panels.iter().zip(rooms.iter().cycle()) {
                let values = panel.values(stream, values)?;
                let lines = match job.transposed {
                    true => panel.by_columns(stream, &values, [&room.places, &room.starts])?,
                    false => panel.by_rows(stream, &values, room)?,
                };
                let (lines, sums) = ((&lines, job.transposed), (&sums, job.is_left));
                panel.multiply(stream, lines, &from, sums, &spare)?;
                stream.flush()?;
                stream.token().step();
            }
            stream.download(&sums, &plain, &to)?;
        }
        Ok(())
    });
    Ok(())
}
