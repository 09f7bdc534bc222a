//! Matrices that stay on devices, as bands of rows.

use std::ops::Range;
use std::sync::Arc;

use super::{transfer, Placement};
use crate::kernels::copy::Mode;
use crate::plan::bands::pieces;
use crate::plan::{overlap, relative};
use crate::runtime::{Device, HostMatrix, HostResult, Scales, Stream, Token, View};
use crate::{Precision, Result};

/// Rows in one buffer, with no gaps between their columns. It may be empty.
#[derive(Clone)]
pub struct Band {
    pub rows: Range<usize>,
    pub view: View,
}

impl Band {
    pub fn device(&self) -> &Arc<Device> {
        self.view.device()
    }

    /// Queues the job that writes this band.
    pub fn fill(
        &self,
        token: &Token,
        work: impl FnOnce(&Stream, &View) -> Result<()> + Send + 'static,
    ) {
        if !self.view.is_empty() {
            let view = self.view.clone();
            self.device()
                .queue(token, &[&self.view.buffer], move |stream| {
                    work(stream, &view)
                });
        }
    }

    /// A window, whose rows are counted as in the whole matrix.
    pub fn window(&self, rows: &Range<usize>, cols: Range<usize>) -> View {
        self.view.window(relative(rows, self.rows.start), cols)
    }
}

/// Written by the operation that makes it, and never changed after. Clones share their cells.
/// A device holds one band, or several if its rows are more than one buffer can take.
#[derive(Clone)]
pub struct Resident {
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) prec: Precision,
    pub(crate) placement: Placement,
    pub(crate) bands: Vec<Band>,
}

impl Resident {
    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    pub fn prec(&self) -> Precision {
        self.prec
    }

    pub(crate) fn filled_bands(&self) -> impl Iterator<Item = &Band> {
        self.bands.iter().filter(|band| !band.view.is_empty())
    }

    /// A matrix whose cells have yet to be written.
    pub(crate) fn alloc(
        rows: usize,
        cols: usize,
        prec: Precision,
        placement: &Placement,
        token: &Token,
    ) -> Result<Self> {
        placement.require(prec)?;
        let mut bands = Vec::new();
        for (device, share) in placement.bands(rows) {
            // A band of halves must also fit once it has been widened.
            let row_bytes = cols.saturating_mul(prec.accumulator().bytes());
            let most = device.largest_buffer().checked_div(row_bytes);
            let most = most.unwrap_or(usize::MAX);
            if share.len() > most {
                device.memory(token).require_room(
                    share
                        .len()
                        .saturating_mul(cols)
                        .saturating_mul(prec.bytes()),
                )?;
            }
            for rows in pieces(share, most) {
                let view = View::alloc(device.memory(token), rows.len(), cols, prec)?;
                bands.push(Band { rows, view });
            }
        }
        Ok(Self {
            rows,
            cols,
            prec,
            placement: placement.clone(),
            bands,
        })
    }

    /// A view with no gaps as a matrix on its one device.
    pub(crate) fn from_view(view: View) -> Self {
        assert!(view.is_dense());
        let (rows, cols, prec) = (view.rows, view.cols, view.prec);
        let placement = Placement::single(view.device());
        Self {
            rows,
            cols,
            prec,
            placement,
            bands: vec![Band {
                rows: 0..rows,
                view,
            }],
        }
    }

    pub(crate) fn upload(
        from: &HostMatrix,
        prec: Precision,
        placement: &Placement,
        token: &Token,
    ) -> Result<Self> {
        let matrix = Self::alloc(from.rows(), from.cols(), prec, placement, token)?;
        for band in &matrix.bands {
            let part = from.window(band.rows.clone(), 0..from.cols());
            band.fill(token, move |stream, view| {
                stream.upload(&part, &Scales::default(), view)
            });
        }
        Ok(matrix)
    }

    pub(crate) fn download(&self, to: &HostResult, token: &Token) {
        for band in self.filled_bands() {
            let (view, to) = (
                band.view.clone(),
                to.window(band.rows.clone(), 0..self.cols),
            );
            band.device()
                .queue(token, &[], move |stream| stream.deliver(view, to));
        }
    }

    /// An error if the matrix was never computed, or its device has been lost.
    pub fn check(&self) -> Result<()> {
        self.filled_bands()
            .try_for_each(|band| band.view.buffer.check())
    }

    /// Notes this matrix's bands and precision in the operation's report.
    pub(crate) fn note(&self, token: &Token) {
        self.placement.note(self.rows, self.prec, token);
    }

    /// The bands that hold some of `rows`, each with those rows.
    pub(crate) fn covering<'a>(
        &'a self,
        rows: &'a Range<usize>,
    ) -> impl Iterator<Item = (&'a Band, Range<usize>)> {
        let shared = self
            .bands
            .iter()
            .map(move |band| (band, overlap(&band.rows, rows)));
        shared.filter(|(_, rows)| !rows.is_empty())
    }

    /// Queues a copy of a rectangle into `to`, on any device and in any precision.
    pub(crate) fn read(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        to: &View,
        mode: Mode,
        token: &Token,
    ) {
        for (band, held) in self.covering(&rows) {
            let place = relative(&held, rows.start);
            let target = match mode.transpose {
                true => to.window(0..to.rows, place),
                false => to.window(place, 0..to.cols),
            };
            transfer::copy(&band.window(&held, cols.clone()), &target, mode, token);
        }
    }

    /// Queues a copy of `from` into a rectangle of this matrix, which is still being made.
    pub(crate) fn write(&self, rows: Range<usize>, cols: Range<usize>, from: &View, token: &Token) {
        for (band, held) in self.covering(&rows) {
            let part = from.window(relative(&held, rows.start), 0..from.cols);
            transfer::copy(&part, &band.window(&held, cols.clone()), Mode::PLAIN, token);
        }
    }

    /// A rectangle on `device` in `prec`: in place if it is there already, or else a queued copy.
    /// It must not be written.
    pub(crate) fn window(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        device: &Arc<Device>,
        prec: Precision,
        token: &Token,
    ) -> Result<View> {
        if let Some((band, _)) = self.covering(&rows).find(|(_, held)| *held == rows) {
            return transfer::fetch(&band.window(&rows, cols), device, prec, token);
        }
        let to = View::alloc(device.memory(token), rows.len(), cols.len(), prec)?;
        self.read(rows, cols, &to, Mode::PLAIN, token);
        Ok(to)
    }

    /// The matrix in another placement or precision: itself if these are its own.
    pub(crate) fn moved(
        &self,
        placement: &Placement,
        prec: Precision,
        token: &Token,
    ) -> Result<Self> {
        if self.placement == *placement && self.prec == prec {
            return Ok(self.clone());
        }
        let to = Self::alloc(self.rows, self.cols, prec, placement, token)?;
        for band in &to.bands {
            self.read(
                band.rows.clone(),
                0..self.cols,
                &band.view,
                Mode::PLAIN,
                token,
            );
        }
        Ok(to)
    }
}
