//! A sparse matrix that stays on a device for an iteration, both by columns and by rows.

use std::sync::Arc;

use super::panel::{entries_room, Panel, RowRoom};
use crate::kernels::copy::{copy, Mode};
use crate::kernels::sparse::{front, words, Lines, MAX_ENTRIES};
use crate::matrix::{Scope, Sparse};
use crate::plan::cuts;
use crate::runtime::{Device, Stream, View};
use crate::{Precision, Result};

pub struct Held {
    /// Each panel with its rows, and then its columns.
    panels: Vec<(Panel, [Lines; 2])>,
    /// How many vectors go through at once.
    width: usize,
    turned: View,
    spare: View,
}

impl Held {
    pub async fn new(
        scope: &Scope<'_>,
        device: &Arc<Device>,
        matrix: &Sparse,
        width: usize,
    ) -> Result<Self> {
        let (memory, [rows, cols]) = (device.memory(scope.token), matrix.shape());
        let panels = Panel::all(matrix, MAX_ENTRIES.min(device.largest_buffer() / 8));
        let most = panels[0].entries();
        let doubles = |count: usize| View::alloc(memory, count, width, Precision::F64);
        let turned = doubles(rows.max(cols))?;
        let spare = doubles(Lines::most_segments(rows.max(cols), most))?;
        let (places, column_starts) = (words(memory, most)?, words(memory, cols + 1)?);
        let with_room = |panel: Panel| {
            let count = panel.entries();
            let by_rows = RowRoom {
                column_starts: column_starts.clone(),
                places: places.clone(),
                starts: Lines::room(memory, rows, count)?,
                entries: entries_room(memory, count)?,
            };
            let starts = Lines::room(memory, panel.cols(), count)?;
            Ok((panel, entries_room(memory, count)?, starts, by_rows))
        };
        let rooms = panels
            .into_iter()
            .map(with_room)
            .collect::<Result<Vec<_>>>()?;
        let load = move |stream: &Stream| {
            let mut panels = Vec::new();
            for (panel, given, starts, room) in rooms {
                let values = panel.values(stream, &given.values)?;
                let by_columns = panel.by_columns(stream, &values, [&given.indices, &starts])?;
                let by_rows = panel.by_rows(stream, &values, &room)?;
                panels.push((panel, [by_rows, by_columns]));
            }
            Ok(panels)
        };
        Ok(Self {
            panels: scope.ask(device, load).await?,
            width,
            turned,
            spare,
        })
    }

    /// `to = op(self) * from`.
    pub fn multiply(
        &self,
        stream: &Stream,
        transposed: bool,
        from: &View,
        to: &View,
    ) -> Result<()> {
        for slab in cuts(0..from.cols, self.width) {
            let given = from.window(0..from.rows, slab.clone());
            let turned = if given.cols == 1 {
                given.reshaped(1, given.rows)
            } else {
                let room = front(&self.turned, given.len(), Precision::F64);
                let turned = room.reshaped(given.cols, given.rows);
                stream.unreported(|| copy(stream, &given, &turned, Mode::TRANSPOSE))?;
                turned
            };
            let to = to.window(0..to.rows, slab);
            for (panel, lines) in &self.panels {
                let lines = (&lines[usize::from(transposed)], transposed);
                panel.multiply(stream, lines, &turned, (&to, true), &self.spare)?;
            }
        }
        Ok(())
    }
}
