//! Householder's QR factorisation of a narrow panel, with one launch for each column.

use std::ops::Range;
use std::sync::Arc;

use super::{kernel, STRIP, THREADS};
use crate::kernels::known_answers::Sample;
use crate::runtime::{Family, Launch, Push, Stream, View, Work};
use crate::vulkan::Pipeline;
use crate::{Precision, Result};

/// The most columns that [`QrPanels::panel`] takes.
pub const PANEL: usize = STRIP;
/// Each workgroup adds up the sums of all, so more of them would not be quicker.
const USUAL_GROUPS: usize = 256;
/// Mesa's software driver ends a shader after 65,535 loop iterations without an error.
const MAX_ROWS_PER_THREAD: usize = 512;

/// How a reflector's vector is stored below the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// Its head is 1.
    Lapack,
    /// Its head is LAPACK's `tau`.
    Linpack,
}

/// The kernel and the scratch memory for all the panels of one matrix.
pub struct QrPanels<'a> {
    stream: &'a Stream,
    a: &'a View,
    convention: Convention,
    pipeline: Arc<Pipeline>,
    /// A step reads one and writes the other.
    records: [View; 2],
    /// A column for each reflector, with its `tau` and its head. Both are 0 if it does nothing.
    pub taus: View,
}

fn groups(rows: usize) -> usize {
    let all = rows.div_ceil(THREADS);
    all.min(USUAL_GROUPS).max(all.div_ceil(MAX_ROWS_PER_THREAD))
}

impl<'a> QrPanels<'a> {
    pub fn new(stream: &'a Stream, a: &'a View, convention: Convention) -> Result<Self> {
        prove(stream, a.prec)?;
        let record = || View::scratch(stream.memory(), STRIP, groups(a.rows) + 1, a.prec);
        let kernel = kernel("QR panel", a.prec, include_str!("totals.glsl"));
        Ok(Self {
            stream,
            a,
            convention,
            pipeline: kernel.code(include_str!("panel.glsl")).pipeline(stream)?,
            records: [record()?, record()?],
            taus: View::scratch(stream.memory(), 2, a.rows.min(a.cols), a.prec)?,
        })
    }

    /// Factors the columns `cols` from the diagonal down.
    pub fn panel(&self, cols: Range<usize>) -> Result<()> {
        let panel = self.a.window(cols.start..self.a.rows, cols.clone());
        let taus = self.taus.window(0..2, cols);
        assert!(panel.cols <= PANEL.min(panel.rows));
        let is_linpack = usize::from(self.convention == Convention::Linpack);
        (0..=panel.cols).try_for_each(|next| {
            let (before, now) = (&self.records[(next + 1) % 2], &self.records[next % 2]);
            self.stream.launch(&Launch {
                name: "QR panel",
                pipeline: &self.pipeline,
                push: Push::of(
                    [&panel, before, now, &taus],
                    [panel.ld, panel.rows, panel.cols, next, is_linpack],
                ),
                groups: [groups(panel.rows), 1, 1],
                reads: &[&before.buffer],
                writes: &[&panel.buffer, &now.buffer, &taus.buffer],
                work: Some(Work::streaming(4.0 * panel.len() as f64)),
            })
        })
    }
}

/// Tests that `R'R` is `A'A`, for a panel of more than one workgroup.
fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    stream.prove((Family::Solvers, prec), "QR panel", || {
        let (rows, cols) = (THREADS + 9, 5);
        let x = Sample::random(rows, cols, prec, 1);
        let a = x.upload(stream, prec)?;
        QrPanels::new(stream, &a, Convention::Lapack)?.panel(0..cols)?;
        let found = stream.read(&a)?;
        let r = Sample::from_fn(
            cols,
            cols,
            |i, j| if i <= j { found[i + j * rows] } else { 0.0 },
        );
        let gram = |x: &Sample| x.transposed_if(true).times(x);
        Ok(gram(&r).is_near(&gram(&x), prec, 4.0 * rows as f64))
    })
}
