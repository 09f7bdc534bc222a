//! Householder's QR factorisation of a narrow panel, with one launch for each column, and of the
//! short matrix that is left at the end.

use std::ops::Range;

use super::{kernel, short, STRIP, THREADS};
use crate::kernels::known_answers::Sample;
use crate::runtime::{Family, Launch, Push, Stream, View, Work};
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

/// The scratch memory for all the panels of one matrix.
pub struct QrPanels<'a> {
    stream: &'a Stream,
    a: &'a View,
    convention: Convention,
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
        let record = || View::scratch(stream.memory(), STRIP, groups(a.rows) + 1, a.prec);
        Ok(Self {
            stream,
            a,
            convention,
            records: [record()?, record()?],
            taus: View::scratch(stream.memory(), 2, a.rows.min(a.cols), a.prec)?,
        })
    }

    /// Factors the columns `cols` from the diagonal down.
    pub fn panel(&self, cols: Range<usize>) -> Result<()> {
        let prec = self.a.prec;
        let shape @ [rows, _] = [THREADS + 9, 5];
        let trial = (shape, 4.0 * rows as f64);
        prove(self.stream, prec, "QR panel", trial, |panels| {
            panels.panel(0..5)
        })?;
        let kernel = kernel("QR panel", prec, include_str!("totals.glsl"));
        let pipeline = kernel
            .code(include_str!("panel.glsl"))
            .pipeline(self.stream)?;
        let panel = self.a.window(cols.start..self.a.rows, cols.clone());
        let taus = self.taus.window(0..2, cols);
        assert!(panel.cols <= PANEL.min(panel.rows));
        let is_linpack = usize::from(self.convention == Convention::Linpack);
        (0..=panel.cols).try_for_each(|next| {
            let (before, now) = (&self.records[(next + 1) % 2], &self.records[next % 2]);
            self.stream.launch(&Launch {
                name: "QR panel",
                pipeline: &pipeline,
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

    /// Whether [`QrPanels::rest`] takes the matrix from this row and column on. It passes over all
    /// of that for every few columns, so products serve a wide one better.
    pub fn is_short_from(&self, start: usize) -> bool {
        let most = short::most_rows(self.stream);
        self.a.rows - start <= most && self.a.cols - start <= 2 * most
    }

    /// Factors all that is left from row and column `start` on.
    pub fn rest(&self, start: usize) -> Result<()> {
        let (a, rows) = (self.a, short::most_rows(self.stream) - 3);
        // The sums of so many rows round more.
        let trial = ([rows, 19], (rows as f64).powf(1.5));
        prove(self.stream, a.prec, "short QR", trial, |panels| {
            panels.rest(0)
        })?;
        short::factor(
            self.stream,
            &a.window(start..a.rows, start..a.cols),
            &self.taus.window(0..2, start..self.taus.cols),
            self.convention,
        )
    }
}

/// Tests that `R'R` is `A'A` within some roundoffs, for a matrix of more than one workgroup, in both
/// conventions.
fn prove(
    stream: &Stream,
    prec: Precision,
    name: &str,
    ([rows, cols], roundoffs): ([usize; 2], f64),
    factor: fn(&QrPanels) -> Result<()>,
) -> Result<()> {
    stream.prove((Family::Solvers, prec), name, || {
        let x = Sample::random(rows, cols, prec, 1);
        let gram = |x: &Sample| x.transposed_if(true).times(x);
        let passes = |convention| {
            let a = x.upload(stream, prec)?;
            factor(&QrPanels::new(stream, &a, convention)?)?;
            let found = stream.read(&a)?;
            let upper = |i, j| if i <= j { found[i + j * rows] } else { 0.0 };
            let r = Sample::from_fn(cols, cols, upper);
            Result::Ok(gram(&r).is_near(&gram(&x), prec, roundoffs))
        };
        Ok(passes(Convention::Lapack)? && passes(Convention::Linpack)?)
    })
}
