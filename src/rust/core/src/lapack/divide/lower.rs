//! Makes a lower bidiagonal matrix upper by rotations of its rows, as LAPACK's `dbdsdc` does.

use crate::dense::{plane_rotation, Dense};
use crate::kernels::copy::{copy, Mode};
use crate::kernels::secular::{Merge, Secular, PROBLEM_COLUMNS};
use crate::runtime::{Scales, Stream, View};
use crate::Result;

/// The cosine and the sine by which each row was turned with the next.
pub struct Turns(Vec<[f64; 2]>);

impl Turns {
    /// This calls LAPACK, so it must run on the caller's thread.
    pub fn to_upper([diagonal, beside]: &mut [Vec<f64>; 2]) -> Self {
        let turn = |(i, link): (usize, &mut f64)| {
            let [cosine, sine, length] = plane_rotation(diagonal[i], *link);
            (diagonal[i], *link) = (length, sine * diagonal[i + 1]);
            diagonal[i + 1] *= cosine;
            [cosine, sine]
        };
        Self(beside.iter_mut().enumerate().map(turn).collect())
    }

    /// Makes the `left` vectors of the upper matrix those of the lower one.
    pub fn undo(&self, stream: &Stream, left: &View) -> Result<()> {
        let count = self.0.len();
        if count == 0 {
            return Ok(());
        }
        let alloc = |rows, cols| View::aligned(stream.memory(), rows, cols, left.prec);
        // They are written as the rotations of a merge with no poles.
        let table = Dense::from_fn(count, PROBLEM_COLUMNS, |i, j| {
            let [cosine, sine] = self.0[i];
            [0.0, 0.0, 0.0, i as f64, (i + 1) as f64, cosine, sine][j]
        })?;
        let (problem, rows) = (alloc(count, PROBLEM_COLUMNS)?, alloc(left.cols, left.rows)?);
        stream.upload(&table.into_host(), &Scales::default(), &problem)?;
        let merge = Merge {
            solution: problem.clone(),
            problem,
            count: 0,
        };
        copy(stream, left, &rows, Mode::TRANSPOSE)?;
        Secular::new(stream, left.prec, true)?.rotate(&merge, 0..count, &rows)?;
        copy(stream, &rows, left, Mode::TRANSPOSE)
    }
}
