//! The product of two sparse matrices on devices. One stays sparse, and the host's threads spread
//! the other out with its zeros, a slab of vectors at a time.

use std::ops::Range;
use std::sync::Arc;

use super::both::Columns;
use super::host::{check, PIECES_PER_TURN, PIECE_TERMS};
use super::{queue, Mixed, Multiplied, Vectors};
use crate::dense::Dense;
use crate::matrix::{Placement, Scope, Sparse};
use crate::plan::cuts;
use crate::runtime::{parallel, HostMatrix, HostResult};
use crate::Result;

/// The most cells of a slab, unless one vector has more.
pub const SLAB_CELLS: usize = 1 << 24;

/// Sparse vectors, which are the rows of a matrix.
pub struct Spread {
    columns: Columns,
    pub shape: [usize; 2],
}

impl Spread {
    /// These `vectors`, as the rows of a dense matrix.
    pub fn slab(&self, vectors: Range<usize>) -> Result<HostMatrix> {
        let (width, depth) = (vectors.len(), self.shape[1]);
        let mut cells = Dense::zeros(width, depth)?.cells;
        let step = (parallel::PIECE_BYTES / 8).div_ceil(width);
        let pieces = cuts(0..depth, step).zip(cells.chunks_mut(step * width));
        parallel::for_each(pieces.collect(), 8 * width * depth, |(cols, cells)| {
            for (col, cells) in cols.zip(cells.chunks_mut(width)) {
                for (row, value) in self.columns.within(col, &vectors) {
                    cells[row - vectors.start] = value;
                }
            }
        })?;
        Ok(HostMatrix::owned(cells, width, depth))
    }
}

async fn is_finite(scope: &Scope<'_>, x: &Sparse) -> Result<bool> {
    for turn in cuts(0..x.entries(), PIECES_PER_TURN * PIECE_TERMS) {
        if !x.read_values(|values| Ok(values[turn].iter().all(|value| value.is_finite())))? {
            return Ok(false);
        }
        scope.finish().await;
    }
    Ok(true)
}

/// `to = op(a) * op(b)`, which must have cells and terms.
pub async fn multiply(
    scope: &Scope<'_>,
    placement: &Placement,
    factors: [&Sparse; 2],
    transposed: [bool; 2],
    to: &HostResult,
) -> Result<Multiplied> {
    check(scope, factors[0]).await?;
    check(scope, factors[1]).await?;
    // The factor that stays sparse meets the other's zeros, so it has to be finite.
    let terms = |kept: usize| factors[kept].entries().saturating_mul(to.shape()[1 - kept]);
    let mut kept = usize::from(terms(1) < terms(0));
    if !is_finite(scope, factors[kept]).await? {
        kept = 1 - kept;
        if !is_finite(scope, factors[kept]).await? {
            return Ok(Multiplied::NeitherFinite);
        }
    }
    let (other, is_left) = (factors[1 - kept], kept == 0);
    let turns = transposed[1 - kept] != is_left;
    let spread = Spread {
        columns: Columns::new(scope, other, turns).await?,
        shape: super::flipped(other.shape(), turns),
    };
    let job = Mixed {
        sparse: factors[kept].clone(),
        transposed: transposed[kept] == is_left,
        dense: Vectors::Spread(Arc::new(spread)),
        dense_by_rows: true,
        is_left,
    };
    queue(scope, placement, &job, to).map(|()| Multiplied::Done)
}

/// Makes the square `to` exactly symmetric, once the devices have written it. They add the terms of
/// a cell and of its mirror image in different orders.
pub async fn mirror(scope: &Scope<'_>, to: &HostResult) -> Result<()> {
    for turn in cuts(0..to.cols(), SLAB_CELLS.div_ceil(to.rows())) {
        scope.finish().await;
        to.mirror(turn)?;
    }
    Ok(())
}
