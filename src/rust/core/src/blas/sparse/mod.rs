//! Products with a sparse factor, in double precision. A cell that is not stored gives no term, so
//! it makes no `NaN` of an infinite or missing partner.

mod both;
mod held;
pub mod host;
mod panel;
mod spread;
mod streamed;

use std::ops::Range;
use std::sync::Arc;

pub use held::Held;
use spread::Spread;
pub use spread::SLAB_CELLS;

use crate::matrix::{Placement, Scope, Sparse};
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

/// How a product ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Multiplied {
    Done,
    /// Each of two sparse factors stores a missing or infinite value, so devices wrote nothing.
    NeitherFinite,
}

/// The vectors that a sparse matrix multiplies.
#[derive(Clone)]
pub enum Vectors {
    Dense(HostMatrix),
    Spread(Arc<Spread>),
}

/// A sparse matrix times some dense vectors. With the sparse factor on the right, it stands for the
/// transpose of the product that was asked for.
#[derive(Clone)]
pub struct Mixed {
    pub sparse: Sparse,
    /// Whether the vectors meet the columns of the sparse matrix, and not its rows.
    pub transposed: bool,
    pub dense: Vectors,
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
        match &self.dense {
            Vectors::Dense(x) => flipped(x.shape(), self.dense_by_rows)[1],
            Vectors::Spread(x) => x.shape[0],
        }
    }

    /// The most vectors that the host may be asked for at once.
    fn widest_slab(&self) -> usize {
        match &self.dense {
            Vectors::Dense(_) => self.vectors(),
            Vectors::Spread(x) => SLAB_CELLS / x.shape[1],
        }
    }

    fn dense_slab(&self, vectors: Range<usize>) -> Result<HostMatrix> {
        match &self.dense {
            Vectors::Dense(x) if self.dense_by_rows => Ok(x.window(vectors, 0..x.cols())),
            Vectors::Dense(x) => Ok(x.window(0..x.rows(), vectors)),
            Vectors::Spread(x) => x.slab(vectors),
        }
    }

    fn result_slab(&self, to: &HostResult, vectors: Range<usize>) -> HostResult {
        match self.is_left {
            true => to.window(0..to.rows(), vectors),
            false => to.window(vectors, 0..to.cols()),
        }
    }
}

/// Has the devices share the vectors.
fn queue(scope: &Scope<'_>, placement: &Placement, job: &Mixed, to: &HostResult) -> Result<()> {
    placement.require(Precision::F64)?;
    placement.note(job.vectors(), Precision::F64, scope.token);
    let mut shares = placement
        .bands(job.vectors())
        .filter(|share| !share.1.is_empty());
    shares.try_for_each(|(device, vectors)| streamed::queue(device, scope.token, job, vectors, to))
}

/// `to = op(a) * op(b)`, on the scope's devices or else on the host's threads.
pub async fn multiply(
    scope: &Scope<'_>,
    factors: [Stored; 2],
    transposed: [bool; 2],
    to: &HostResult,
) -> Result<Multiplied> {
    let [[rows, depth], [other_depth, cols]] =
        [0, 1].map(|n| flipped(factors[n].shape(), transposed[n]));
    if depth != other_depth || to.shape() != [rows, cols] {
        return Err(Error::Input("The matrices are not conformable.".into()));
    }
    let has_terms = rows.min(cols).min(depth) > 0;
    let placement = scope.devices.as_ref().filter(|_| has_terms);
    let (sparse, dense, is_left) = match factors {
        [Stored::Sparse(a), Stored::Sparse(b)] => {
            let Some(placement) = placement else {
                both::multiply(scope, [&a, &b], transposed, to).await?;
                return Ok(Multiplied::Done);
            };
            let ending = spread::multiply(scope, placement, [&a, &b], transposed, to).await?;
            if ending == Multiplied::Done && transposed[0] != transposed[1] && a.is_same(&b)? {
                spread::mirror(scope, to).await?;
            }
            return Ok(ending);
        }
        [Stored::Sparse(a), Stored::Dense(b)] => (a, b, true),
        [Stored::Dense(a), Stored::Sparse(b)] => (b, a, false),
        _ => return Err(Error::internal("no sparse factor")),
    };
    let [first, second] = transposed;
    let job = Mixed {
        sparse,
        transposed: if is_left { first } else { !second },
        dense: Vectors::Dense(dense),
        dense_by_rows: if is_left { second } else { !first },
        is_left,
    };
    if let Some(placement) = placement {
        queue(scope, placement, &job, to)?;
    } else {
        host::check(scope, &job.sparse).await?;
        if rows.min(cols) > 0 {
            host::multiply(scope, &job, to).await?;
        }
    }
    Ok(Multiplied::Done)
}
