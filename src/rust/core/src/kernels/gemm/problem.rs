//! One matrix product on one device, as every product kernel is given it.

use crate::kernels::known_answers::Sample;
use crate::runtime::{Stream, View};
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
    pub alpha: f64,
    pub beta: f64,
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

    pub(super) fn assert_conformable(&self) {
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
