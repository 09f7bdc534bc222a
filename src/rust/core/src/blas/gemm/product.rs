//! The description of a product.

use crate::matrix::MatrixRef;
use crate::{Error, Result};

/// `alpha * op(a) * op(b) + beta * c`.
#[derive(Clone)]
pub struct Product {
    pub a: MatrixRef,
    /// Without it, `op(b)` is the transpose of `op(a)`, as in SYRK. One triangle is then computed,
    /// from the upper one of `c`, and the result is exactly symmetric.
    pub b: Option<MatrixRef>,
    /// Whether `op` transposes `a`, and `b`.
    pub transposed: [bool; 2],
    pub alpha: f64,
    pub beta: f64,
    /// It is not read if `beta` is 0.
    pub c: Option<MatrixRef>,
    pub split: Split,
}

/// How several devices share a product whose matrices are all on the host.
#[derive(Clone, Default)]
pub enum Split {
    /// Each takes a band of the result's longer side.
    #[default]
    LongerSide,
    /// Groups of this many devices take equal bands of the rows, and divide them by columns.
    Replicas(Vec<usize>),
}

impl Product {
    /// `op(a) * op(b)`.
    pub fn new(a: MatrixRef, b: Option<MatrixRef>, transposed: [bool; 2]) -> Self {
        Self {
            a,
            b,
            transposed,
            alpha: 1.0,
            beta: 0.0,
            c: None,
            split: Split::default(),
        }
    }

    pub(crate) fn factors(&self) -> [&MatrixRef; 2] {
        [&self.a, self.b.as_ref().unwrap_or(&self.a)]
    }

    pub(super) fn is_symmetric(&self) -> bool {
        self.b.is_none()
    }

    /// Whether `op` transposes each factor.
    pub(crate) fn transposes(&self) -> [bool; 2] {
        let [a, b] = self.transposed;
        [a, if self.is_symmetric() { !a } else { b }]
    }

    /// For each factor, whether its rows are the terms of the sums.
    pub(super) fn depth_major(&self) -> [bool; 2] {
        let [a, b] = self.transposes();
        [a, !b]
    }

    /// `c`, unless it is not read.
    pub(crate) fn addend(&self) -> Option<&MatrixRef> {
        self.c.as_ref().filter(|_| self.beta != 0.0)
    }

    /// The result's rows and columns, and the depth.
    pub(crate) fn extents(&self) -> Result<[usize; 3]> {
        let [[m, k], [n, other_k]] = [0, 1].map(|side| {
            let [rows, cols] = self.factors()[side].shape();
            if self.depth_major()[side] {
                [cols, rows]
            } else {
                [rows, cols]
            }
        });
        let adds = self.beta == 0.0 || self.c.as_ref().is_some_and(|c| c.shape() == [m, n]);
        match k == other_k && adds {
            true => Ok([m, n, k]),
            false => Err(Error::Input(
                "The shapes of the matrices do not conform.".into(),
            )),
        }
    }
}
