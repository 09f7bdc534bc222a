//! Gaussian elimination with partial pivoting on a narrow panel.
//!
//! Workgroups cannot wait for each other, so each column takes one launch. The pivots stay on the
//! device, and the host never waits.

use std::ops::Range;
use std::sync::Arc;

use super::common::{dividing, sample_triangle};
use crate::kernels::known_answers::Sample;
use crate::kernels::{spread, Kernel};
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::vulkan::Pipeline;
use crate::{Precision, Result};

/// The most columns that [`LuPanels::panel`] takes.
pub const PANEL: usize = 32;
const THREADS: usize = 128;
const SWAP_THREADS: usize = 256;
const WORDS_PER_BALLOT: usize = 4;

/// The start of a kernel that eliminates in a panel.
pub(super) fn eliminating(name: &str, prec: Precision, threads: usize) -> Kernel<'_> {
    dividing(name, prec)
        .define("WIDTH", PANEL)
        .define("THREADS", format_args!("{threads}u"))
        .code(include_str!("lu_pivot.glsl"))
}

/// Exchanges rows across a whole matrix, once a panel has been factored where its rows were.
pub(super) struct RowSwaps {
    pipeline: Arc<Pipeline>,
    /// Where each of the panel's top rows goes, if that is below them.
    pub places: View,
    /// The pivots' rows.
    pub chosen: View,
}

impl RowSwaps {
    pub fn new(stream: &Stream, a: &View) -> Result<Self> {
        Ok(Self {
            pipeline: Kernel::new("row swaps", a.prec)
                .define("WIDTH", PANEL)
                .code(include_str!("row_swaps.glsl"))
                .pipeline(stream)?,
            places: View::scratch(stream.memory(), a.rows, 1, Precision::F32)?,
            chosen: View::scratch(stream.memory(), PANEL, 1, Precision::F32)?,
        })
    }

    pub fn run(&self, stream: &Stream, a: &View, cols: Range<usize>) -> Result<()> {
        let rest = a.window(cols.start..a.rows, 0..a.cols);
        stream.launch(&Launch {
            name: "row swaps",
            pipeline: &self.pipeline,
            push: Push::of(
                [&rest, &self.places, &self.chosen],
                [a.ld, a.cols, cols.len()],
            ),
            groups: spread(a.cols.div_ceil(SWAP_THREADS / (2 * PANEL))),
            reads: &[&self.places.buffer, &self.chosen.buffer],
            writes: &[&a.buffer],
            work: None,
        })
    }
}

/// The kernels and the scratch memory for all the panels of one matrix.
pub struct LuPanels<'a> {
    stream: &'a Stream,
    a: &'a View,
    column_step: Arc<Pipeline>,
    swaps: RowSwaps,
    /// A step reads one and writes the other.
    ballots: [View; 2],
}

impl<'a> LuPanels<'a> {
    pub fn new(stream: &'a Stream, a: &'a View) -> Result<Self> {
        prove(stream, a.prec, ("LU panel", THREADS), |a| {
            LuPanels::new(stream, a)?.panel(0..a.cols)
        })?;
        let words = WORDS_PER_BALLOT * a.rows.div_ceil(THREADS);
        let ballots = || View::scratch(stream.memory(), words, 1, Precision::F32);
        Ok(Self {
            stream,
            a,
            column_step: eliminating("LU panel", a.prec, THREADS)
                .code(include_str!("lu_panel.glsl"))
                .pipeline(stream)?,
            swaps: RowSwaps::new(stream, a)?,
            ballots: [ballots()?, ballots()?],
        })
    }

    /// Factors the columns `cols` from the diagonal down, and exchanges rows across the whole
    /// matrix. A column with no pivot leaves a zero on the diagonal.
    pub fn panel(&self, cols: Range<usize>) -> Result<()> {
        let (a, width, RowSwaps { places, chosen, .. }) = (self.a, cols.len(), &self.swaps);
        assert!(width <= PANEL);
        let panel = a.window(cols.start..a.rows, cols.clone());
        for next in 0..=width {
            let (before, now) = (&self.ballots[(next + 1) % 2], &self.ballots[next % 2]);
            self.stream.launch(&Launch {
                name: "LU panel",
                pipeline: &self.column_step,
                push: Push::of(
                    [&panel, places, chosen, before, now],
                    [a.ld, panel.rows, width, next],
                ),
                groups: [panel.rows.div_ceil(THREADS), 1, 1],
                reads: &[&before.buffer],
                writes: &[&a.buffer, &places.buffer, &chosen.buffer, &now.buffer],
                work: None,
            })?;
        }
        self.swaps.run(self.stream, a, cols)
    }
}

/// Tests `factor` on a panel of more rows than a workgroup has `threads`, whose pivots lie in its
/// last rows.
pub(super) fn prove(
    stream: &Stream,
    prec: Precision,
    (name, threads): (&str, usize),
    factor: impl FnOnce(&View) -> Result<()>,
) -> Result<()> {
    stream.prove((Family::Solvers, prec), name, || {
        let (rows, cols) = (threads + 9, 6);
        let (random, u) = (
            Sample::random(rows, cols, prec, 2),
            sample_triangle(cols, prec),
        );
        let l = Sample::from_fn(rows, cols, |i, j| match i > j {
            true => random.at(i, j) / 2.0,
            false => f64::from(i == j),
        });
        // Exchanging each of the first rows with one of the last puts them back.
        let source = |i: usize| {
            if i < cols || i >= rows - cols {
                rows - 1 - i
            } else {
                i
            }
        };
        let product = l.times(&u);
        let a =
            Sample::from_fn(rows, cols, |i, j| product.at(source(i), j)).upload(stream, prec)?;
        factor(&a)?;
        let packed = Sample::from_fn(rows, cols, |i, j| if i > j { &l } else { &u }.at(i, j));
        packed.is_in(stream, &a, 32.0)
    })
}
