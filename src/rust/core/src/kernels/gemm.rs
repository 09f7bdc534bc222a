//! The matrix product on one device, on which every higher routine stands.

use super::known_answers::Sample;
use super::tiles::{self, Tile};
use super::{copy, gemv, overflow, tensor, tiled};
use crate::runtime::{Family, Stream, View};
use crate::{Precision, Result};

/// The cells of a result that are wanted. The others are left as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    Both,
    /// Those with `row <= col`.
    Upper,
    /// Those with `row >= col`.
    Lower,
}

/// `c = alpha * op(a) * op(b) + beta * c`.
///
/// `a` and `b` have one precision, and `c` has that or the one it accumulates in. `c` may share
/// a buffer with them, but no cell. With `beta == 0`, what `c` held is never read.
#[derive(Clone, Copy)]
pub struct Gemm<'a> {
    pub a: &'a View,
    pub b: &'a View,
    pub c: &'a View,
    /// Whether `op` transposes `a` and `b`.
    pub transposed: [bool; 2],
    pub alpha: f32,
    pub beta: f32,
    pub triangle: Triangle,
}

impl<'a> Gemm<'a> {
    /// `c = op(a) * op(b)`.
    pub fn new(a: &'a View, b: &'a View, c: &'a View, transposed: [bool; 2]) -> Self {
        Self {
            a,
            b,
            c,
            transposed,
            alpha: 1.0,
            beta: 0.0,
            triangle: Triangle::Both,
        }
    }

    pub fn depth(&self) -> usize {
        if self.transposed[0] {
            self.a.rows
        } else {
            self.a.cols
        }
    }

    /// For `a` and `b`, whether consecutive cells in memory are consecutive terms of a sum.
    pub fn depth_major(&self) -> [bool; 2] {
        [self.transposed[0], !self.transposed[1]]
    }

    fn assert_conformable(&self) {
        let outer_by_depth = |view: &View, depth_major: bool| match depth_major {
            true => (view.cols, view.rows),
            false => (view.rows, view.cols),
        };
        assert_eq!(
            outer_by_depth(self.a, self.depth_major()[0]),
            (self.c.rows, self.depth())
        );
        assert_eq!(
            outer_by_depth(self.b, self.depth_major()[1]),
            (self.c.cols, self.depth())
        );
        assert!(
            self.a.prec == self.b.prec && self.a.prec.accumulator() == self.c.prec.accumulator()
        );
    }

    /// Launches the product. The order of its sums depends on the shapes, the device, its
    /// capacity, its tuning and the engine only.
    pub fn run(&self, stream: &Stream) -> Result<()> {
        self.assert_conformable();
        if self.c.is_empty() {
            return Ok(());
        }
        match tensor::engine(stream, self)? {
            Some(engine) => engine.run(stream, self),
            None => self.run_ordinary(stream),
        }
    }

    /// As [`Gemm::run`], with a warning if the result overflows a lower precision. An upper
    /// triangle may be mirrored, since the check reads every cell, and a lower one is not allowed.
    pub fn run_watched(&self, stream: &Stream) -> Result<()> {
        assert!(self.triangle != Triangle::Lower);
        // Sums of products of halves are far inside the range of single precision.
        if self.a.prec < self.c.prec || self.c.prec == Precision::F64 {
            return self.run(stream);
        }
        let (c, side) = (self.c, self.c.rows.min(self.c.cols));
        overflow::watch(stream, (c, self.beta != 0.0), &[self.a, self.b], || {
            self.run(stream)?;
            match self.triangle {
                Triangle::Both => Ok(()),
                _ => copy::mirror(stream, &c.window(0..side, 0..side)),
            }
        })
    }

    /// Launches the product in the device's own arithmetic, without its matrix units.
    pub(super) fn run_ordinary(&self, stream: &Stream) -> Result<()> {
        self.launch(stream, self.tile(stream))
    }

    /// Launches the product on the ordinary kernel with a given tile.
    pub fn run_with(&self, stream: &Stream, tile: Tile) -> Result<()> {
        self.assert_conformable();
        self.launch(stream, Some(tile))
    }

    /// `None` for a product with one row or one column, which has a kernel of its own.
    fn tile(&self, stream: &Stream) -> Option<Tile> {
        let thin = self.c.rows.min(self.c.cols) == 1 && self.triangle == Triangle::Both;
        (!thin).then(|| tiles::choose(stream.caps(), self.a.prec, self.c.rows, self.c.cols))
    }

    fn launch(&self, stream: &Stream, tile: Option<Tile>) -> Result<()> {
        self.variant().prove(stream, tile)?;
        match tile {
            Some(tile) => tiled::run(stream, self, tile),
            None => gemv::run(stream, self),
        }
    }

    pub(super) fn variant(&self) -> Variant {
        Variant {
            precs: [self.a.prec, self.c.prec],
            transposed: self.transposed,
            aligned: self.a.is_aligned() && self.b.is_aligned(),
        }
    }
}

/// What, besides the tile, tells one build of a product's kernel from another.
#[derive(Clone, Copy, Hash)]
pub struct Variant {
    /// Of the factors, and of the result.
    pub precs: [Precision; 2],
    pub transposed: [bool; 2],
    pub aligned: bool,
}

impl Variant {
    /// Tests the ordinary kernel that a result of `rows` by `cols` would take.
    pub fn prove_for(self, stream: &Stream, rows: usize, cols: usize) -> Result<()> {
        let tile = || tiles::choose(stream.caps(), self.precs[0], rows, cols);
        self.prove(stream, (rows.min(cols) > 1).then(tile))
    }

    fn prove(self, stream: &Stream, tile: Option<Tile>) -> Result<()> {
        stream.prove((Family::Products, self.precs[0]), (self, tile), || {
            // More than one tile and one slice, with ragged edges.
            let [m, n, k] = tile.map_or([300, 0, 40], |tile| [tile.m, tile.n, 2 * tile.k]);
            let over = 8 + usize::from(!self.aligned);
            let extents = [
                m + over,
                if tile.is_some() { n + over } else { 1 },
                k + over,
            ];
            self.is_right(stream, extents, |gemm| gemm.launch(stream, tile))
        })
    }

    /// Whether `run` adds a product with these rows, columns and depth to a matrix.
    pub(super) fn is_right(
        self,
        stream: &Stream,
        [m, n, k]: [usize; 3],
        run: impl FnOnce(&Gemm<'_>) -> Result<()>,
    ) -> Result<bool> {
        let [prec, sums] = self.precs;
        let (left, right) = (Sample::random(m, k, prec, 1), Sample::random(k, n, prec, 2));
        let a = left
            .transposed_if(self.transposed[0])
            .upload(stream, prec)?;
        let b = right
            .transposed_if(self.transposed[1])
            .upload(stream, prec)?;
        let before = Sample::random(m, n, sums, 3);
        let c = before.upload(stream, sums)?;
        run(&Gemm {
            beta: 1.0,
            ..Gemm::new(&a, &b, &c, self.transposed)
        })?;
        // A result in half precision is rounded once.
        let roundoffs = if sums == Precision::F16 { 2 } else { 4 * k };
        left.times(&right)
            .plus(&before)
            .is_in(stream, &c, roundoffs as f64)
    }
}
