//! The symmetric matrix of distances that are stored as one triangle.

use crate::kernels::copy::{copy, mirror, Mode};
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::runtime::{cells_mut, parallel, Chunk, HostMatrix, Stream};
use crate::{Error, Precision, Result};

/// `packed` is a column with the cells below the diagonal of a matrix of order `n`, column by column.
pub async fn square_form(
    scope: &Scope<'_>,
    packed: HostMatrix,
    n: usize,
    to: MatrixMut,
) -> Result<()> {
    let workspace = Workspace::new(scope, &[&MatrixRef::Host(packed.clone())], n)?;
    if packed.shape() != [n * (n - 1) / 2, 1] || workspace.prec != Precision::F64 {
        return Err(Error::Input(
            format!("These are not the distances of {n} points in double precision.").into(),
        ));
    }
    let (lower, output) = (workspace.alloc(n, n)?, workspace.output(n, n, to)?);
    let square = output.view.clone();
    let spread = move |stream: &Stream| {
        stream.upload_with(&lower, &|chunk, bytes| {
            fill_lower(&packed, n, chunk, cells_mut(bytes))
        })?;
        copy(stream, &lower, &square, Mode::TRANSPOSE)?;
        mirror(stream, &square)
    };
    scope.ask(&workspace.device, spread).await?;
    workspace.deliver(output)
}

/// Writes a chunk of the lower triangle, with zeros on its diagonal and above it.
fn fill_lower(packed: &HostMatrix, n: usize, chunk: &Chunk, cells: &mut [f64]) -> Result<()> {
    let bytes = size_of_val(cells);
    let columns = chunk.cols.clone().zip(cells.chunks_mut(chunk.ld)).collect();
    packed.read(|reader| {
        parallel::for_each(columns, bytes, |(col, cells): (usize, &mut [f64])| {
            let first = (col + 1).clamp(chunk.rows.start, chunk.rows.end);
            let (above, below) = cells[..chunk.rows.len()].split_at_mut(first - chunk.rows.start);
            above.fill(0.0);
            if !below.is_empty() {
                let start = col * n - col * (col + 1) / 2 + (first - col - 1);
                let run = reader.run(start, 0, below.len());
                run.zip(below.iter_mut(), |x, to| *to = x);
            }
        })
    })
}
