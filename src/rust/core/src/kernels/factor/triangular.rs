//! Solves with one diagonal block of a triangle. Multiplying by the block's inverse would be
//! quicker, but its residual grows with the block's condition number.

use super::common::{dividing, sample_triangle};
use crate::kernels::known_answers::Sample;
use crate::plan::cuts;
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::Result;

/// Keeps a launch on the slowest card clear of the watchdog.
const MAX_COLUMNS: usize = 1 << 15;
/// Up to this many right-hand sides get a workgroup each.
pub const FEW_COLUMNS: usize = 16;

/// How a square view is read as a triangular matrix. The other triangle is never read.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub upper: bool,
    pub transposed: bool,
    /// Whether the diagonal counts as ones.
    pub unit: bool,
}

impl Form {
    pub const UPPER: Self = Self {
        upper: true,
        transposed: false,
        unit: false,
    };
    pub const LOWER: Self = Self {
        upper: false,
        ..Self::UPPER
    };
    pub const UNIT_LOWER: Self = Self {
        unit: true,
        ..Self::LOWER
    };

    pub const fn transpose(self) -> Self {
        Self {
            transposed: !self.transposed,
            ..self
        }
    }

    /// Whether the last unknown is found first.
    pub fn is_backward(self) -> bool {
        self.upper != self.transposed
    }
}

/// The most rows that [`solve_block`] takes with this many right-hand sides.
pub fn block(cols: usize) -> usize {
    if cols <= FEW_COLUMNS {
        256
    } else {
        128
    }
}

/// Overwrites the right-hand sides `x` with the solution.
pub fn solve_block(stream: &Stream, triangle: &View, form: Form, x: &View) -> Result<()> {
    assert!(triangle.rows == x.rows && triangle.cols == x.rows && x.rows <= block(x.cols));
    let (name, columns, code) = match x.cols {
        ..=FEW_COLUMNS => ("trsv", 1, include_str!("trsv.glsl")),
        _ => ("trsm", 16, include_str!("trsm.glsl")),
    };
    stream.prove((Family::Solvers, x.prec), name, || {
        let r = sample_triangle(37, x.prec);
        let solution = Sample::random(r.rows, columns + 3, x.prec, 2);
        let b = r.times(&solution).upload(stream, x.prec)?;
        solve_block(stream, &r.upload(stream, x.prec)?, Form::UPPER, &b)?;
        solution.is_in(stream, &b, 32.0)
    })?;
    let pipeline = dividing(name, x.prec)
        .define("BLOCK", block(x.cols))
        .define("COLUMNS", columns)
        .code(include_str!("triangular.glsl"))
        .code(code)
        .pipeline(stream)?;
    let [row_stride, col_stride] = match form.transposed {
        true => [triangle.ld, 1],
        false => [1, triangle.ld],
    };
    cuts(0..x.cols, MAX_COLUMNS).try_for_each(|cols| {
        let x = x.window(0..x.rows, cols);
        let push = Push::default().ptr(triangle).ptr(&x);
        let push = push.uint(row_stride).uint(col_stride).uint(x.ld);
        let push = push.uint(x.rows).uint(x.cols);
        stream.launch(&Launch {
            name,
            pipeline: &pipeline,
            push: push.uint(form.is_backward().into()).uint(form.unit.into()),
            groups: [x.cols.div_ceil(columns), 1, 1],
            reads: &[&triangle.buffer],
            writes: &[&x.buffer],
            work: None,
        })
    })
}
