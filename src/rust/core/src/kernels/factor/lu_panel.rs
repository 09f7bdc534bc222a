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

/// The kernels and the scratch memory for all the panels of one matrix.
pub struct LuPanels<'a> {
    stream: &'a Stream,
    a: &'a View,
    column_step: Arc<Pipeline>,
    row_swaps: Arc<Pipeline>,
    places: View,
    chosen: View,
    /// A step reads one and writes the other.
    ballots: [View; 2],
}

impl<'a> LuPanels<'a> {
    pub fn new(stream: &'a Stream, a: &'a View) -> Result<Self> {
        prove(stream, a.prec)?;
        let words = |count| View::scratch(stream.memory(), count, 1, Precision::F32);
        let ballots = || words(WORDS_PER_BALLOT * a.rows.div_ceil(THREADS));
        Ok(Self {
            stream,
            a,
            column_step: dividing("LU panel", a.prec)
                .define("WIDTH", PANEL)
                .define("THREADS", THREADS)
                .code(include_str!("lu_panel.glsl"))
                .pipeline(stream)?,
            row_swaps: Kernel::new("row swaps", a.prec)
                .define("WIDTH", PANEL)
                .code(include_str!("row_swaps.glsl"))
                .pipeline(stream)?,
            places: words(a.rows)?,
            chosen: words(PANEL)?,
            ballots: [ballots()?, ballots()?],
        })
    }

    /// Factors the columns `cols` from the diagonal down, and exchanges rows across the whole
    /// matrix. A column with no pivot leaves a zero on the diagonal.
    pub fn panel(&self, cols: Range<usize>) -> Result<()> {
        let (a, width) = (self.a, cols.len());
        assert!(width <= PANEL);
        let start = |view: &View| {
            let push = Push::default().ptr(view);
            push.ptr(&self.places).ptr(&self.chosen)
        };
        let panel = a.window(cols.start..a.rows, cols.clone());
        for next in 0..=width {
            let (before, now) = (&self.ballots[(next + 1) % 2], &self.ballots[next % 2]);
            let push = start(&panel).ptr(before).ptr(now).uint(a.ld);
            self.stream.launch(&Launch {
                name: "LU panel",
                pipeline: &self.column_step,
                push: push.uint(panel.rows).uint(width).uint(next),
                groups: [panel.rows.div_ceil(THREADS), 1, 1],
                reads: &[&before.buffer],
                writes: &[
                    &a.buffer,
                    &self.places.buffer,
                    &self.chosen.buffer,
                    &now.buffer,
                ],
                work: None,
            })?;
        }
        let push = start(&a.window(cols.start..a.rows, 0..a.cols));
        self.stream.launch(&Launch {
            name: "row swaps",
            pipeline: &self.row_swaps,
            push: push.uint(a.ld).uint(a.cols).uint(width),
            groups: spread(a.cols.div_ceil(SWAP_THREADS / (2 * PANEL))),
            reads: &[&self.places.buffer, &self.chosen.buffer],
            writes: &[&a.buffer],
            work: None,
        })
    }
}

/// Tests a panel of more than one workgroup, whose pivots lie in its last rows.
fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    stream.prove((Family::Solvers, prec), "LU panel", || {
        let (rows, cols) = (THREADS + 9, 6);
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
        LuPanels::new(stream, &a)?.panel(0..cols)?;
        let packed = Sample::from_fn(rows, cols, |i, j| if i > j { &l } else { &u }.at(i, j));
        packed.is_in(stream, &a, 32.0)
    })
}
