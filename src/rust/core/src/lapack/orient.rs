//! Turns the vectors of a small matrix the way that the host's LAPACK has them.
//!
//! The last bits of LAPACK's own arithmetic decide some of its signs, and its basis for equal values.
//! No rule can tell those, but for a small matrix it costs little to ask.

use std::ops::Range;

use crate::dense::Dense;
use crate::kernels::gemm::Gemm;
use crate::matrix::{MatrixRef, Scope, Workspace};
use crate::runtime::{Stream, View};
use crate::Result;

/// The order up to which a square matrix is small.
pub const MAX_ORDER: usize = 100;

/// Values count as equal if they differ by this many roundoffs of the largest.
const EQUAL: f64 = 32.0;

/// Whether a matrix takes no more work than the largest small square one.
pub fn is_small([rows, cols]: [usize; 2]) -> bool {
    (rows * cols).saturating_mul(rows.min(cols)) <= MAX_ORDER.pow(3)
}

pub fn read(stream: &Stream, view: &View) -> Result<Dense> {
    Ok(Dense {
        rows: view.rows,
        cols: view.cols,
        cells: stream.read(view)?,
    })
}

/// Of all the bases that the device's vectors give for the falling `values`, the one nearest to the
/// host's. Each of the `sides` has those two. For a value that stands alone, this chooses a sign.
pub async fn orient(
    scope: &Scope<'_>,
    workspace: &Workspace<'_>,
    values: &[f64],
    sides: Vec<(View, Dense)>,
) -> Result<Vec<View>> {
    let largest = values.iter().fold(0.0, |most, x| x.abs().max(most));
    let near = EQUAL * workspace.prec.roundoff() * largest;
    let (mut turned, mut first_overlaps) = (Vec::new(), None);
    for (vectors, like) in sides {
        let (count, view) = (vectors.cols, vectors.clone());
        let found = scope.ask(&workspace.device, move |stream| read(stream, &view));
        let own = found.await?.times(&like, [true, false])?;
        let shared = &*first_overlaps.get_or_insert_with(|| own.clone());
        // The longer side of a matrix may have more vectors, whose values are 0.
        let (paired, mut values) = (values.len(), values.to_vec());
        values.resize(count, 0.0);
        let (mut turn, mut first) = (Dense::identity(count)?, 0);
        for mut equal in values.chunk_by(|a, b| a - b <= near) {
            // The two vectors of a pair must turn together, unless their value is 0.
            let is_zero = equal[0].abs() <= near;
            if !is_zero {
                equal = &equal[..equal.len().min(paired - first)];
            }
            let block = first..first + equal.len();
            first = block.end;
            set_nearest(&mut turn, if is_zero { &own } else { shared }, block)?;
        }
        let (by, to) = (
            workspace.alloc(count, count)?,
            workspace.alloc(vectors.rows, count)?,
        );
        workspace.load(&MatrixRef::Host(turn.into_host()), &by)?;
        let multiply = move |stream: &Stream| {
            Gemm::new(&vectors, &by, &to, [false; 2]).run_ordinary(stream)?;
            Ok(to)
        };
        turned.push(scope.ask(&workspace.device, multiply).await?);
    }
    Ok(turned)
}

/// Sets a diagonal `block` of `turn` to the orthogonal matrix that is nearest to that of `overlaps`.
fn set_nearest(turn: &mut Dense, overlaps: &Dense, block: Range<usize>) -> Result<()> {
    let (first, count) = (block.start, block.len());
    let own = Dense::from_fn(count, count, |i, j| overlaps.at(first + i, first + j))?;
    let parts = own.svd(false)?;
    let nearest = parts.u.times(&parts.vt, [false; 2])?;
    for (to, from) in turn.columns_mut().skip(first).zip(nearest.columns()) {
        to[block.clone()].copy_from_slice(from);
    }
    Ok(())
}
