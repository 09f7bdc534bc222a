//! Products with a sparse factor, in double precision. A cell that is not stored gives no term, so
//! it makes no `NaN` of an infinite or missing partner.

mod both;
mod held;
pub mod host;
mod panel;
mod streamed;

use std::ops::Range;

pub use held::Held;

use crate::matrix::{Scope, Sparse};
use crate::runtime::{HostMatrix, HostResult};
use crate::{Error, Precision, Result};

/// A matrix on the host, of either kind.
#[derive(Clone)]
pub enum Stored {
    Dense(HostMatrix),
    Sparse(Sparse),
}

impl Stored {
    pub fn shape(&self) -> [usize; 2] {
        match self {
            Self::Dense(x) => x.shape(),
            Self::Sparse(x) => x.shape(),
        }
    }
}

/// A sparse matrix times some dense vectors. With the sparse factor on the right, it stands for the
/// transpose of the product that was asked for.
#[derive(Clone)]
pub struct Mixed {
    pub sparse: Sparse,
    /// Whether the vectors meet the columns of the sparse matrix, and not its rows.
    pub transposed: bool,
    pub dense: HostMatrix,
    /// Whether the vectors are the rows of the dense matrix.
    pub dense_by_rows: bool,
    /// Whether each vector gives a column of the result, and not a row.
    pub is_left: bool,
}

fn flipped([rows, cols]: [usize; 2], flips: bool) -> [usize; 2] {
    [[rows, cols], [cols, rows]][usize::from(flips)]
}

impl Mixed {
    /// The length of each result, and that of each vector.
    fn sparse_shape(&self) -> [usize; 2] {
        flipped(self.sparse.shape(), self.transposed)
    }

    fn vectors(&self) -> usize {
        flipped(self.dense.shape(), self.dense_by_rows)[1]
    }

    fn dense_slab(&self, vectors: Range<usize>) -> HostMatrix {
        match self.dense_by_rows {
            true => self.dense.window(vectors, 0..self.dense.cols()),
            false => self.dense.window(0..self.dense.rows(), vectors),
        }
    }

    fn result_slab(&self, to: &HostResult, vectors: Range<usize>) -> HostResult {
        match self.is_left {
            true => to.window(0..to.rows(), vectors),
            false => to.window(vectors, 0..to.cols()),
        }
    }
}

/// `to = op(a) * op(b)`. The scope's devices share the vectors of a dense factor. With no devices,
/// or with two sparse factors, it runs on the host's threads.
pub async fn multiply(
    scope: &Scope<'_>,
    factors: [Stored; 2],
    transposed: [bool; 2],
    to: &HostResult,
) -> Result<()> {
    let [[rows, depth], [other_depth, cols]] =
        [0, 1].map(|n| flipped(factors[n].shape(), transposed[n]));
    if depth != other_depth || to.shape() != [rows, cols] {
        return Err(Error::Input("The matrices are not conformable.".into()));
    }
    let (sparse, dense, is_left) = match factors {
        [Stored::Sparse(a), Stored::Sparse(b)] => {
            return both::multiply(scope, [&a, &b], transposed, to).await
        }
        [Stored::Sparse(a), Stored::Dense(b)] => (a, b, true),
        [Stored::Dense(a), Stored::Sparse(b)] => (b, a, false),
        _ => return Err(Error::internal("no sparse factor")),
    };
    let [first, second] = transposed;
    let job = Mixed {
        sparse,
        transposed: if is_left { first } else { !second },
        dense,
        dense_by_rows: if is_left { second } else { !first },
        is_left,
    };
    let Some(placement) = scope
        .devices
        .as_ref()
        .filter(|_| rows.min(cols).min(depth) > 0)
    else {
        host::check(scope, &job.sparse).await?;
        return match rows.min(cols) {
            0 => Ok(()),
            _ => host::multiply(scope, &job, to).await,
        };
    };
    placement.require(Precision::F64)?;
    placement.note(job.vectors(), Precision::F64, scope.token);
    let mut shares = placement
        .bands(job.vectors())
        .filter(|share| !share.1.is_empty());
    shares.try_for_each(|(device, vectors)| streamed::queue(device, scope.token, &job, vectors, to))
}
