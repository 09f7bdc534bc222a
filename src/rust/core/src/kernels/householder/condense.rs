//! Reduces a matrix to a tridiagonal or a bidiagonal one, as LAPACK's `sytrd` and `gebrd` do.
//!
//! The reflectors' updates wait in two panels, so that the matrix stands for `A - P Q'`, until one
//! product applies them all. Each reflector takes two launches and no word from the host: the first
//! multiplies by its vector before that is normalised, and the second does all the rest.

use std::sync::Arc;

use super::{kernel, STRIP, THREADS};
use crate::kernels::copy::{copy, Mode};
use crate::kernels::gemm::{Gemm, Triangle};
use crate::kernels::known_answers::Sample;
use crate::runtime::{Family, Launch, Push, Stream, View, Work};
use crate::vulkan::Pipeline;
use crate::{Precision, Result};

/// The columns of a panel.
const WIDTH: usize = 64;
/// The most blocks into which the rows of a strip are cut.
const BLOCKS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Symmetric,
    Left,
    Right,
}

/// The kernels for the reflectors from one side.
struct Kernels {
    side: Side,
    multiply: Arc<Pipeline>,
    finish: Arc<Pipeline>,
}

impl Kernels {
    fn new(stream: &Stream, prec: Precision, side: Side) -> Result<Self> {
        let start = |name| {
            let kernel = kernel(name, prec, include_str!("arguments.glsl"));
            kernel.define("SIDE", side as u8).define("WIDTH", WIDTH)
        };
        let multiply = start("reflector product").code(include_str!("totals.glsl"));
        Ok(Self {
            side,
            multiply: multiply
                .code(include_str!("multiply.glsl"))
                .pipeline(stream)?,
            finish: start("reflector")
                .code(include_str!("finish.glsl"))
                .pipeline(stream)?,
        })
    }
}

struct Reduction<'a> {
    stream: &'a Stream,
    a: &'a View,
    /// `P` and `Q`.
    panels: [View; 2],
    filled: usize,
    /// The vector of the next reflector, and room for the one after.
    vectors: [View; 2],
    row_sums: View,
    column_sums: View,
    /// The diagonal and the one beside it, by turns.
    entries: View,
}

impl<'a> Reduction<'a> {
    fn new(stream: &'a Stream, a: &'a View) -> Result<Self> {
        let pitch = a.rows.next_multiple_of(STRIP);
        let alloc = |rows, cols| View::alloc(stream.memory(), rows, cols, a.prec);
        let vectors = [alloc(pitch, 1)?, alloc(pitch, 1)?];
        let all = 0..a.rows;
        copy(
            stream,
            &a.window(all.clone(), 0..1),
            &vectors[0].window(all, 0..1),
            Mode::PLAIN,
        )?;
        let panels = [alloc(pitch, WIDTH)?, alloc(pitch, WIDTH)?];
        // Rows that no reflector has reached are multiplied by 0, so they must be finite.
        panels
            .iter()
            .try_for_each(|panel| super::assign(stream, panel, super::Source::Zero))?;
        stream.token().expect_steps(a.cols);
        Ok(Self {
            stream,
            a,
            panels,
            filled: 0,
            vectors,
            row_sums: alloc(pitch, a.cols.div_ceil(STRIP))?,
            column_sums: alloc(2 * pitch + 2 * WIDTH, BLOCKS)?,
            entries: alloc(2 * a.cols - 1, 1)?,
        })
    }

    /// Makes the reflector whose vector starts at `head`, and which leaves this `entry`.
    fn reflect(&mut self, kernels: &Kernels, head: usize, entry: usize) -> Result<()> {
        let (a, [p, q]) = (self.a, &self.panels);
        let (near, far, end, first, last) = match kernels.side {
            Side::Symmetric => (p, q, a.rows, head, a.rows),
            Side::Left => (p, q, a.rows, head + 1, a.cols),
            Side::Right => (q, p, a.cols, head, a.rows),
        };
        let from = |start: usize, end: usize| end.saturating_sub(start / STRIP * STRIP);
        let (own, other) = (
            from(head, end),
            if first < last { from(first, last) } else { 0 },
        );
        let (height, width) = if kernels.side == Side::Right {
            (other, own)
        } else {
            (own, other)
        };
        let turns = height.div_ceil(THREADS * BLOCKS);
        let (blocks, strips) = (height.div_ceil(THREADS * turns), width.div_ceil(STRIP));
        let ([x, next], beta) = (&self.vectors, self.entries.window(entry..entry + 1, 0..1));
        let push = Push::of(
            [
                a,
                near,
                far,
                x,
                next,
                &self.row_sums,
                &self.column_sums,
                &beta,
            ],
            [
                a.ld,
                p.ld,
                head,
                end,
                first,
                last,
                self.filled,
                turns,
                blocks,
                strips,
            ],
        );
        let sums = [&self.row_sums.buffer, &self.column_sums.buffer];
        self.stream.launch(&Launch {
            name: "reflector product",
            pipeline: &kernels.multiply,
            push: push.clone(),
            groups: [blocks, self.filled.div_ceil(STRIP).max(1) + strips, 1],
            reads: &[&a.buffer, &near.buffer, &x.buffer],
            writes: &sums,
            work: Some(Work::streaming(2.0 * (height * width) as f64)),
        })?;
        self.stream.launch(&Launch {
            name: "reflector",
            pipeline: &kernels.finish,
            push,
            groups: [own.max(other).div_ceil(32), 1, 1],
            reads: &[sums[0], sums[1], &x.buffer],
            writes: &[&a.buffer, &p.buffer, &q.buffer, &next.buffer, &beta.buffer],
            work: None,
        })?;
        self.vectors.swap(0, 1);
        self.filled += if kernels.side == Side::Symmetric {
            2
        } else {
            1
        };
        Ok(())
    }

    /// Ends a column. If the panels are full, they are applied from row and column `start` on.
    fn end_column(&mut self, start: usize, triangle: Triangle) -> Result<()> {
        self.stream.token().step();
        if self.filled < WIDTH {
            return Ok(());
        }
        self.filled = 0;
        let (rows, cols) = (start..self.a.rows, start..self.a.cols);
        let (p, q) = (
            self.panels[0].window(rows.clone(), 0..WIDTH),
            self.panels[1].window(cols.clone(), 0..WIDTH),
        );
        let rest = self.a.window(rows, cols);
        Gemm {
            alpha: -1.0,
            beta: 1.0,
            triangle,
            ..Gemm::new(&p, &q, &rest, [false, true])
        }
        .run(self.stream)
    }

    fn diagonals(&self) -> Result<[Vec<f64>; 2]> {
        let entries = self.stream.read(&self.entries)?;
        Ok([0, 1].map(|first| entries.iter().skip(first).step_by(2).copied().collect()))
    }
}

/// The diagonal and the subdiagonal of `Q' A Q`, for the symmetric matrix that the lower triangle of
/// `a` stands for. Below its diagonal, `a` gets the vectors of the reflectors that make up `Q`.
pub fn tridiagonalise(stream: &Stream, a: &View) -> Result<[Vec<f64>; 2]> {
    prove(stream, a.prec, Side::Symmetric)?;
    let (kernels, mut work) = (
        Kernels::new(stream, a.prec, Side::Symmetric)?,
        Reduction::new(stream, a)?,
    );
    copy(
        stream,
        &a.window(0..1, 0..1),
        &work.entries.window(0..1, 0..1),
        Mode::PLAIN,
    )?;
    for head in 1..a.rows {
        work.reflect(&kernels, head, 2 * head - 1)?;
        work.end_column(head, Triangle::Lower)?;
    }
    work.diagonals()
}

/// The diagonal and the superdiagonal of `Q' A P`, where `a` has at least as many rows as columns.
/// It gets the reflectors of `Q` from its diagonal down, and those of `P` to the right of that.
pub fn bidiagonalise(stream: &Stream, a: &View) -> Result<[Vec<f64>; 2]> {
    prove(stream, a.prec, Side::Left)?;
    let (left, right) = (
        Kernels::new(stream, a.prec, Side::Left)?,
        Kernels::new(stream, a.prec, Side::Right)?,
    );
    let mut work = Reduction::new(stream, a)?;
    for j in 0..a.cols {
        work.reflect(&left, j, 2 * j)?;
        if j + 1 < a.cols {
            work.reflect(&right, j + 1, 2 * j + 1)?;
            work.end_column(j + 1, Triangle::Both)?;
        }
    }
    work.diagonals()
}

/// Tests that the sum of the squares is kept, for a matrix of more than one strip.
fn prove(stream: &Stream, prec: Precision, side: Side) -> Result<()> {
    stream.prove((Family::Solvers, prec), ("condense", side as u8), || {
        let n = STRIP + 3;
        let x = Sample::random(n, n, prec, 1);
        let x = Sample::from_fn(n, n, |i, j| x.at(i.max(j), i.min(j)));
        let a = x.upload(stream, prec)?;
        let ([diagonal, beside], copies) = match side {
            Side::Symmetric => (tridiagonalise(stream, &a)?, 2.0),
            _ => (bidiagonalise(stream, &a)?, 1.0),
        };
        let squares = |all: &[f64]| all.iter().map(|x| x * x).sum::<f64>();
        let ratio = (squares(&diagonal) + copies * squares(&beside)) / squares(&x.cells);
        Ok((ratio - 1.0).abs() <= n as f64 * prec.roundoff())
    })
}
