//! The two bases of a Lanczos bidiagonalisation with single vectors, which stay on one device.

use std::ops::Range;
use std::sync::Arc;

use crate::blas::sparse::{Held, Stored};
use crate::dense::Dense;
use crate::kernels::copy::{copy, Mode};
use crate::kernels::divide::{divide, Divisor};
use crate::kernels::gemm::Gemm;
use crate::matrix::{MatrixRef, Scope, Workspace};
use crate::runtime::{HostMatrix, Stream, View};
use crate::Result;

/// `x` with a `centre` taken from each column, which is then divided by its `scale`. Neither is
/// ever applied to `x` itself.
pub struct Standardised {
    pub x: Stored,
    pub centre: Option<HostMatrix>,
    pub scale: Option<HostMatrix>,
}

#[derive(Clone)]
enum Matrix {
    Dense(View),
    Sparse(Arc<Held>),
}

#[derive(Clone)]
pub struct Bases {
    x: Matrix,
    /// The centres, and a column of ones.
    centre: Option<[View; 2]>,
    /// The scales, and room for a right vector.
    scale: Option<[View; 2]>,
    /// The left basis, and the right one, which has one more column.
    sides: [View; 2],
    spare: [View; 2],
    along: View,
    /// The squared length that each left vector had, and then the right vector that followed.
    squares: View,
}

fn columns(x: &View, cols: Range<usize>) -> View {
    x.window(0..x.rows, cols)
}

impl Bases {
    /// Room for `size` vectors on each side. The first on the right is `start`, of unit length.
    pub async fn new(
        scope: &Scope<'_>,
        workspace: &Workspace<'_>,
        matrix: &Standardised,
        start: Dense,
        size: usize,
    ) -> Result<Self> {
        let [rows, cols] = matrix.x.shape();
        let column = |x: &HostMatrix, rows| workspace.corner(&MatrixRef::Host(x.clone()), rows, 1);
        let both = || {
            Ok([
                workspace.alloc(rows, size)?,
                workspace.alloc(cols, size + 1)?,
            ])
        };
        let centre = matrix.centre.as_ref().map(|centre| -> Result<_> {
            let ones = Dense::from_fn(rows, 1, |_, _| 1.0)?.into_host();
            Ok([column(centre, cols)?, column(&ones, rows)?])
        });
        let scale = (matrix.scale.as_ref())
            .map(|scale| -> Result<_> { Ok([column(scale, cols)?, workspace.alloc(cols, 1)?]) });
        let sides: Result<_> = both();
        let bases = Self {
            centre: centre.transpose()?,
            scale: scale.transpose()?,
            sides: sides?,
            spare: both()?,
            along: workspace.alloc(size, 1)?,
            squares: workspace.alloc(2 * size, 1)?,
            x: match &matrix.x {
                Stored::Dense(x) => {
                    Matrix::Dense(workspace.corner(&MatrixRef::Host(x.clone()), rows, cols)?)
                }
                Stored::Sparse(x) => {
                    Matrix::Sparse(Arc::new(Held::new(scope, &workspace.device, x, 1).await?))
                }
            },
        };
        workspace.load(&start.into(), &columns(&bases.sides[1], 0..1))?;
        Ok(bases)
    }

    /// `to -= a * (b' * x)`.
    fn subtract(&self, stream: &Stream, to: &View, [a, b, x]: [&View; 3]) -> Result<()> {
        let along = self.along.window(0..b.cols, 0..1);
        Gemm::new(b, x, &along, [true, false]).run(stream)?;
        let product = Gemm {
            alpha: -1.0,
            beta: 1.0,
            ..Gemm::new(a, &along, to, [false; 2])
        };
        product.run(stream)
    }

    /// The product of the standardised matrix, or its transpose, with one vector.
    fn multiply(&self, stream: &Stream, transposed: bool, from: &View, to: &View) -> Result<()> {
        let from = match &self.scale {
            Some([scale, room]) if !transposed => {
                divide(stream, from, Divisor::Each(scale), room).map(|()| room)?
            }
            _ => from,
        };
        match &self.x {
            Matrix::Dense(x) => Gemm::new(x, from, to, [transposed, false]).run(stream)?,
            Matrix::Sparse(x) => x.multiply(stream, transposed, from, to)?,
        }
        match &self.centre {
            Some([centre, ones]) if transposed => {
                self.subtract(stream, to, [centre, ones, from])?
            }
            Some([centre, ones]) => self.subtract(stream, to, [ones, centre, from])?,
            None => {}
        }
        match &self.scale {
            Some([scale, _]) if transposed => divide(stream, to, Divisor::Each(scale), to),
            _ => Ok(()),
        }
    }

    /// Makes the left vectors from `first` on, and the right ones after it. Returns the lengths that
    /// they had, in turn, which are the new entries of the bidiagonal matrix.
    pub fn extend(&self, stream: &Stream, first: usize) -> Result<Vec<f64>> {
        let steps = 2 * first..self.squares.rows;
        for step in steps.clone() {
            let (side, j) = (step % 2, step / 2);
            let from = columns(&self.sides[1 - side], j..j + 1);
            let to = columns(&self.sides[side], j + side..j + side + 1);
            self.multiply(stream, side == 1, &from, &to)?;
            // The first pass takes away the large components, and the second their rounding errors.
            let earlier = columns(&self.sides[side], 0..j + side);
            for _ in 0..if earlier.cols > 0 { 2 } else { 0 } {
                self.subtract(stream, &to, [&earlier, &earlier, &to])?;
            }
            let square = self.squares.window(step..step + 1, 0..1);
            Gemm::new(&to, &to, &square, [true, false]).run(stream)?;
            divide(stream, &to, Divisor::RootOf(&square), &to)?;
            stream.flush()?;
        }
        let squares = stream.read(&self.squares.window(steps, 0..1))?;
        Ok(squares.into_iter().map(f64::sqrt).collect())
    }

    /// Queues the step that starts each basis with these combinations of its vectors. On the right,
    /// the last vector follows them.
    pub fn restart(&mut self, scope: &Scope<'_>, weights: [Dense; 2]) {
        let (old, new) = (self.sides.clone(), self.spare.clone());
        self.along.device().queue(scope.token, &[], move |stream| {
            let (size, kept) = (weights[0].rows, weights[0].cols);
            for ((old, new), weights) in old.iter().zip(&new).zip(weights) {
                let weights = stream
                    .column(&weights.cells, old.prec)?
                    .reshaped(size, kept);
                let (from, to) = (columns(old, 0..size), columns(new, 0..kept));
                Gemm::new(&from, &weights, &to, [false; 2]).run(stream)?;
            }
            let (last, next) = (
                columns(&old[1], size..size + 1),
                columns(&new[1], kept..kept + 1),
            );
            copy(stream, &last, &next, Mode::PLAIN)
        });
        std::mem::swap(&mut self.sides, &mut self.spare);
    }

    /// The first `count` vectors of each side.
    pub fn leading(&self, count: usize) -> [View; 2] {
        self.sides.each_ref().map(|side| columns(side, 0..count))
    }
}
