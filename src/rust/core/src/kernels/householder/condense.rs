//! Reduces a matrix to a tridiagonal or a bidiagonal one, as LAPACK's `sytrd` and `gebrd` do.
//!
//! The reflectors' updates wait in two panels, so that the matrix stands for `A - P Q'`, until one
//! product applies them all. Each reflector takes two launches and no word from the host: the first
//! multiplies by its vector before that is normalised, and the second does all the rest. The
//! kernel for short matrices takes the last columns of a symmetric one.

use std::sync::Arc;

use super::{kernel, short, STRIP, THREADS};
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
    fn new(stream: &'a Stream, a: &'a View, entries: &View) -> Result<Self> {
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
        Ok(Self {
            stream,
            a,
            panels,
            filled: 0,
            vectors,
            row_sums: alloc(pitch, a.cols.div_ceil(STRIP))?,
            column_sums: alloc(2 * pitch + 2 * WIDTH, BLOCKS)?,
            entries: entries.clone(),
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
}

/// The diagonal and the one beside it, which `reduce` puts by turns in the view that it is given.
fn diagonals(
    stream: &Stream,
    a: &View,
    reduce: impl FnOnce(&View) -> Result<()>,
) -> Result<[Vec<f64>; 2]> {
    stream.token().expect_steps(a.cols);
    let entries = View::alloc(stream.memory(), 2 * a.cols - 1, 1, a.prec)?;
    reduce(&entries)?;
    let entries = stream.read(&entries)?;
    Ok([0, 1].map(|first| entries.iter().skip(first).step_by(2).copied().collect()))
}

/// The diagonal and the subdiagonal of `Q' A Q`, for the symmetric matrix that the lower triangle of
/// `a` stands for. Below its diagonal, `a` gets the vectors of the reflectors that make up `Q`.
pub fn tridiagonalise(stream: &Stream, a: &View) -> Result<[Vec<f64>; 2]> {
    let tall = a.rows.saturating_sub(short::most_rows(stream));
    tridiagonalise_after(stream, a, tall.next_multiple_of(WIDTH / 2))
}

/// The first `tall` reflectors go through the panels, which they must leave empty.
fn tridiagonalise_after(stream: &Stream, a: &View, tall: usize) -> Result<[Vec<f64>; 2]> {
    prove(stream, a.prec, ("short reduction", 2.0), |a| {
        tridiagonalise_after(stream, a, 0)
    })?;
    diagonals(stream, a, |entries| {
        if tall > 0 {
            prove(stream, a.prec, ("symmetric reduction", 2.0), |a| {
                tridiagonalise_after(stream, a, WIDTH / 2)
            })?;
            let kernels = Kernels::new(stream, a.prec, Side::Symmetric)?;
            let mut work = Reduction::new(stream, a, entries)?;
            let corner = |x: &View| x.window(0..1, 0..1);
            copy(stream, &corner(a), &corner(entries), Mode::PLAIN)?;
            for head in 1..=tall {
                work.reflect(&kernels, head, 2 * head - 1)?;
                work.end_column(head, Triangle::Lower)?;
            }
        }
        let rest = a.window(tall..a.rows, tall..a.cols);
        short::tridiagonalise(stream, &rest, &entries.window(2 * tall..entries.rows, 0..1))
    })
}

/// The diagonal and the superdiagonal of `Q' A P`, where `a` has at least as many rows as columns.
/// It gets the reflectors of `Q` from its diagonal down, and those of `P` to the right of that.
pub fn bidiagonalise(stream: &Stream, a: &View) -> Result<[Vec<f64>; 2]> {
    prove(stream, a.prec, ("bidiagonal reduction", 1.0), |a| {
        bidiagonalise(stream, a)
    })?;
    let (left, right) = (
        Kernels::new(stream, a.prec, Side::Left)?,
        Kernels::new(stream, a.prec, Side::Right)?,
    );
    diagonals(stream, a, |entries| {
        let mut work = Reduction::new(stream, a, entries)?;
        for j in 0..a.cols {
            work.reflect(&left, j, 2 * j)?;
            if j + 1 < a.cols {
                work.reflect(&right, j + 1, 2 * j + 1)?;
                work.end_column(j + 1, Triangle::Both)?;
            }
        }
        Ok(())
    })
}

/// Tests that `reduce` keeps the sum of the squares, for a matrix of more than one strip. Its result
/// has this many `copies` of the entries beside the diagonal.
fn prove(
    stream: &Stream,
    prec: Precision,
    (name, copies): (&str, f64),
    reduce: impl Fn(&View) -> Result<[Vec<f64>; 2]>,
) -> Result<()> {
    stream.prove((Family::Solvers, prec), name, || {
        let n = STRIP + 3;
        let x = Sample::random(n, n, prec, 1);
        let x = Sample::from_fn(n, n, |i, j| x.at(i.max(j), i.min(j)));
        let [diagonal, beside] = reduce(&x.upload(stream, prec)?)?;
        let squares = |all: &[f64]| all.iter().map(|x| x * x).sum::<f64>();
        let ratio = (squares(&diagonal) + copies * squares(&beside)) / squares(&x.cells);
        Ok((ratio - 1.0).abs() <= n as f64 * prec.roundoff())
    })
}
