//! Sets up right-hand sides, and clears a triangle.

use crate::kernels::known_answers::Sample;
use crate::kernels::{spread, Kernel};
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::Result;

const THREADS: usize = 256;

/// An `order` is a column of row numbers, counted from 0, in the destination's precision.
#[derive(Clone, Copy)]
pub enum Pattern<'a> {
    /// Zeros below the diagonal, with the rest left as it is.
    Upper,
    Identity,
    /// The rows of the identity in this order.
    Permutation(&'a View),
    Rows {
        order: &'a View,
        from: &'a View,
    },
}

pub fn arrange(stream: &Stream, to: &View, pattern: Pattern<'_>) -> Result<()> {
    stream.prove((Family::Solvers, to.prec), "arrange", || {
        let (size, prec) = (37, to.prec);
        let reversed =
            Sample::from_fn(size, 1, |i, _| (size - 1 - i) as f64).upload(stream, prec)?;
        let view = View::scratch(stream.memory(), size, size, prec)?;
        arrange(stream, &view, Pattern::Permutation(&reversed))?;
        Sample::from_fn(size, size, |i, j| f64::from(i + j == size - 1)).is_in(stream, &view, 0.0)
    })?;
    let (code, order, from) = match pattern {
        Pattern::Upper => (0, to, to),
        Pattern::Identity => (1, to, to),
        Pattern::Permutation(order) => (2, order, to),
        Pattern::Rows { order, from } => (3, order, from),
    };
    let height = to.rows.next_power_of_two().min(THREADS);
    let kernel = Kernel::new("arrange", to.prec).code(include_str!("arrange.glsl"));
    let push = Push::default().ptr(to).ptr(order).ptr(from);
    let push = push.uint(to.ld).uint(from.ld).uint(to.rows).uint(to.cols);
    stream.launch(&Launch {
        name: "arrange",
        pipeline: &*kernel.pipeline(stream)?,
        push: push.uint(height.ilog2() as usize).uint(code),
        groups: spread(to.rows.div_ceil(height) * to.cols.div_ceil(THREADS / height)),
        reads: &[&order.buffer, &from.buffer],
        writes: &[&to.buffer],
        work: None,
    })
}
