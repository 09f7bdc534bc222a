//! The matrix of a truncated decomposition, which the iteration only multiplies by.

use std::sync::Arc;

use super::long::{fetch, multiply};
use crate::blas::gemm::Product;
use crate::blas::sparse::{host, Held, Mixed, Vectors};
use crate::dense::Dense;
use crate::matrix::{MatrixMut, MatrixRef, NewResident, Scope, Sparse, Workspace};
use crate::runtime::HostResult;
use crate::{Error, Result};

/// The most vectors that a sparse matrix on a device takes at once.
const SLAB: usize = 64;

pub enum Operator {
    Dense(MatrixRef),
    /// It has passed its check.
    Sparse(Sparse),
    Held([usize; 2], Arc<Held>),
}

impl Operator {
    /// `x` on the scope's first device, or with none on the host.
    pub async fn sparse(scope: &Scope<'_>, x: Sparse, count: usize) -> Result<Self> {
        if scope.devices.is_none() {
            return Ok(Self::Sparse(x));
        }
        let workspace = Workspace::new(scope, &[], 1)?;
        let held = Held::new(scope, &workspace.device, &x, SLAB.min(count)).await?;
        Ok(Self::Held(x.shape(), Arc::new(held)))
    }

    pub fn shape(&self) -> [usize; 2] {
        match self {
            Self::Dense(x) => x.shape(),
            Self::Sparse(x) => x.shape(),
            Self::Held(shape, _) => *shape,
        }
    }

    /// `op(self) * block`, which stays beside the matrix.
    pub async fn times(
        &self,
        scope: &Scope<'_>,
        transposed: bool,
        block: MatrixRef,
    ) -> Result<MatrixRef> {
        match self {
            Self::Dense(x) => {
                multiply(
                    scope,
                    Product::new(x.clone(), Some(block), [transposed, false]),
                )
                .await
            }
            Self::Sparse(_) => self
                .fetch(scope, transposed, block)
                .await
                .map(MatrixRef::from),
            Self::Held(shape, held) => {
                let (made, rows) = (NewResident::default(), shape[usize::from(transposed)]);
                let to = MatrixMut::Resident(made.clone());
                on_device(scope, (held, transposed), &block, rows, to)?;
                let made = made.get().ok_or_else(|| Error::internal("no product"))?;
                Ok(MatrixRef::Resident(made))
            }
        }
    }

    /// The same product, on the host.
    pub async fn fetch(
        &self,
        scope: &Scope<'_>,
        transposed: bool,
        block: MatrixRef,
    ) -> Result<Dense> {
        let (rows, cols) = (self.shape()[usize::from(transposed)], block.shape()[1]);
        let to = match (self, block) {
            (Self::Dense(x), block) => {
                return fetch(
                    scope,
                    Product::new(x.clone(), Some(block), [transposed, false]),
                )
                .await
            }
            (Self::Sparse(x), MatrixRef::Host(dense)) => {
                let job = Mixed {
                    sparse: x.clone(),
                    transposed,
                    dense: Vectors::Dense(dense),
                    dense_by_rows: false,
                    is_left: true,
                };
                let to = HostResult::owned(rows, cols)?;
                host::multiply(scope, &job, &to).await.map(|()| to)?
            }
            (Self::Sparse(_), _) => return Err(Error::internal("long vectors on a device")),
            (Self::Held(_, held), block) => {
                let to = HostResult::owned(rows, cols)?;
                on_device(
                    scope,
                    (held, transposed),
                    &block,
                    rows,
                    MatrixMut::Host(to.clone()),
                )?;
                scope.finish().await;
                to
            }
        };
        let cells = to.into_vec()?;
        Ok(Dense { rows, cols, cells })
    }
}

fn on_device(
    scope: &Scope<'_>,
    (held, transposed): (&Arc<Held>, bool),
    block: &MatrixRef,
    rows: usize,
    to: MatrixMut,
) -> Result<()> {
    let (workspace, [depth, cols]) = (Workspace::new(scope, &[], 1)?, block.shape());
    let (from, output) = (
        workspace.corner(block, depth, cols)?,
        workspace.output(rows, cols, to)?,
    );
    let (held, view) = (held.clone(), output.view.clone());
    workspace
        .device
        .queue(scope.token, &[&output.view.buffer], move |stream| {
            held.multiply(stream, transposed, &from, &view)
        });
    workspace.deliver(output)
}
