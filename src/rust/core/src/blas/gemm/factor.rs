//! One side of a streamed product, seen as outer lines by depth whichever way it is stored.
//! The outer lines are the result's rows for the left factor, and its columns for the right.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::scaling;
use crate::plan::relative;
use crate::runtime::{Buffer, HostMatrix, Scales, Stream, View};
use crate::{Precision, Result};

#[derive(Clone)]
pub enum Source {
    Host(HostMatrix),
    /// On the device that does the work. The view starts at this outer line.
    Device(View, usize),
}

/// Clones share their scales, so that several devices compute them once.
#[derive(Clone)]
pub struct Factor {
    pub source: Source,
    /// Whether each outer line is a column.
    pub depth_major: bool,
    exponents: Arc<OnceLock<Result<Arc<[i32]>>>>,
    /// If singles go up with no scales, what is set when one turns out to need them.
    needs_scales: Option<Arc<AtomicBool>>,
}

/// The rows and columns that hold these outer lines and terms.
pub fn oriented(
    depth_major: bool,
    outer: Range<usize>,
    depth: Range<usize>,
) -> (Range<usize>, Range<usize>) {
    if depth_major {
        (depth, outer)
    } else {
        (outer, depth)
    }
}

impl Factor {
    pub fn new(source: Source, depth_major: bool) -> Self {
        Self {
            source,
            depth_major,
            exponents: Arc::default(),
            needs_scales: None,
        }
    }

    /// With the flag `needs_scales`, its singles go up as they are.
    pub fn trying_unscaled(self, needs_scales: Option<&Arc<AtomicBool>>) -> Self {
        Self {
            needs_scales: needs_scales.cloned(),
            ..self
        }
    }

    /// Whether the product has to start again, with scales.
    pub fn has_failed(&self) -> bool {
        let flag = self.needs_scales.as_ref();
        flag.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    pub fn streams(&self) -> bool {
        matches!(self.source, Source::Host(_))
    }

    /// The powers of two by which these outer lines are divided on their way to the device.
    pub fn exponents(&self, outer: Range<usize>, prec: Precision) -> Result<Option<Arc<[i32]>>> {
        let is_scaled = prec < Precision::F64 && self.needs_scales.is_none();
        let (Source::Host(matrix), true) = (&self.source, is_scaled) else {
            return Ok(None);
        };
        let all = self
            .exponents
            .get_or_init(|| scaling::exponents(matrix, self.depth_major, prec));
        all.clone().map(|all| Some(all[outer].into()))
    }

    /// A panel on the device: in `slot`, after an upload if `load`, for a factor that streams.
    pub fn panel(
        &self,
        stream: &Stream,
        (outer, depth): (&Range<usize>, &Range<usize>),
        prec: Precision,
        (slot, load): (&Buffer, bool),
    ) -> Result<View> {
        let place = |outer| oriented(self.depth_major, outer, depth.clone());
        let matrix = match &self.source {
            Source::Host(matrix) => matrix,
            Source::Device(view, first) => {
                let (rows, cols) = place(relative(outer, *first));
                return Ok(view.window(rows, cols));
            }
        };
        let (rows, cols) = place(outer.clone());
        let view = View::padded(slot.clone(), rows.len(), cols.len(), prec);
        if let Some(needs_scales) = self.needs_scales.as_ref().filter(|_| load) {
            let part = matrix.window(rows, cols);
            stream.upload_with(&view, &|chunk, to| {
                let fits = part.pack_singles(chunk, scaling::MODERATE, to)?;
                needs_scales.fetch_or(!fits, Ordering::Relaxed);
                Ok(())
            })?;
        } else if load {
            let scales = Scales {
                rows: self.exponents(outer.clone(), prec)?,
                cols: None,
            };
            let scales = if self.depth_major {
                scales.transposed()
            } else {
                scales
            };
            stream.upload(&matrix.window(rows, cols), &scales, &view)?;
        }
        Ok(view)
    }
}
