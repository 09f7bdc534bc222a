//! Arithmetic on the long vectors of a truncated decomposition. They stay beside its matrix: on
//! its devices if it is resident, and otherwise on the host.

use crate::blas::gemm::{self, Product};
use crate::dense::{Dense, Strided};
use crate::matrix::{MatrixMut, MatrixRef, Resident, Scope};
use crate::runtime::{HostMatrix, HostResult, Run};
use crate::{Error, Result};

impl From<Dense> for MatrixRef {
    fn from(matrix: Dense) -> Self {
        Self::Host(matrix.into_host())
    }
}

fn with_cells<T>(matrix: &HostMatrix, work: impl FnOnce(Strided<'_>) -> Result<T>) -> Result<T> {
    matrix.read(|reader| match reader.strided() {
        (Run::Real(cells), ld) => work(Strided {
            shape: matrix.shape(),
            ld,
            cells,
        }),
        _ => Err(Error::internal("integers for the host's BLAS")),
    })
}

/// The product by the host's BLAS, unless one of its matrices is resident.
fn by_blas(product: &Product) -> Result<Option<Dense>> {
    let [MatrixRef::Host(a), MatrixRef::Host(b)] = product.factors() else {
        return Ok(None);
    };
    let [rows, cols, _] = product.extents()?;
    let mut c = match product.addend() {
        Some(MatrixRef::Resident(_)) => return Ok(None),
        Some(MatrixRef::Host(c)) => Dense::copy_of(c)?,
        None => Dense::zeros(rows, cols)?,
    };
    with_cells(a, |a| {
        with_cells(b, |b| {
            c.gemm(product.alpha, [a, b], product.transposes(), product.beta)
        })
    })?;
    Ok(Some(c))
}

/// A product that stays where its matrices are.
pub async fn multiply(scope: &Scope<'_>, product: Product) -> Result<MatrixRef> {
    match by_blas(&product)? {
        Some(found) => Ok(found.into()),
        None => gemm::resident(&scope.step(), &product)
            .await
            .map(MatrixRef::Resident),
    }
}

/// `long * small`.
pub async fn combine(scope: &Scope<'_>, long: MatrixRef, small: Dense) -> Result<MatrixRef> {
    multiply(scope, Product::new(long, Some(small.into()), [false; 2])).await
}

/// A product that is small, on the host.
pub async fn fetch(scope: &Scope<'_>, product: Product) -> Result<Dense> {
    if let Some(found) = by_blas(&product)? {
        return Ok(found);
    }
    let [rows, cols, _] = product.extents()?;
    let to = HostResult::owned(rows, cols)?;
    gemm::gemm(&scope.step(), &product, &MatrixMut::Host(to.clone())).await?;
    scope.finish().await;
    Ok(Dense {
        rows,
        cols,
        cells: to.into_vec()?,
    })
}

/// The columns of `a`, and then those of `b`.
pub fn bind_columns(scope: &Scope<'_>, a: &MatrixRef, b: &MatrixRef) -> Result<MatrixRef> {
    match (a, b) {
        (MatrixRef::Host(a), MatrixRef::Host(b)) => {
            let mut both = Dense::copy_of(a)?;
            both.append_columns(&Dense::copy_of(b)?)?;
            Ok(both.into())
        }
        (MatrixRef::Resident(a), MatrixRef::Resident(b)) => {
            let both = Resident::alloc(a.rows, a.cols + b.cols, a.prec, &a.placement, scope.token)?;
            for (side, first) in [(a, 0), (b, a.cols)] {
                for band in side.filled_bands() {
                    both.write(
                        band.rows.clone(),
                        first..first + side.cols,
                        &band.view,
                        scope.token,
                    );
                }
            }
            Ok(MatrixRef::Resident(both))
        }
        _ => Err(Error::internal("long vectors in two places")),
    }
}
