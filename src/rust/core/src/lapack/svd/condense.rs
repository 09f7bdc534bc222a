//! Reduces a matrix of any shape to a bidiagonal one, and carries that one's vectors back.
//!
//! For each shape it takes the steps of LAPACK's `dgesdd`, since the signs follow from those.

use crate::kernels::copy::{copy, Mode};
use crate::kernels::factor::{arrange, Pattern};
use crate::kernels::householder::{assign, bidiagonalise, Convention, Source};
use crate::lapack::divide::Spectrum;
use crate::lapack::qr;
use crate::lapack::reflectors::Reflectors;
use crate::lapack::scaling::normalise;
use crate::runtime::{Stream, View};
use crate::{Error, Result};

/// What carries one side's vectors of the bidiagonal matrix to those of the whole.
pub struct Basis {
    /// The reflectors beside the bidiagonal matrix, and the length of their vectors.
    inner: (Reflectors, usize),
    /// The reflectors of a QR factorisation that came first.
    outer: Option<Reflectors>,
}

/// A matrix as `Q B P'`.
pub struct Condensed {
    /// What the matrix was multiplied by.
    pub factor: f64,
    pub diagonals: [Vec<f64>; 2],
    /// Whether `B` is lower bidiagonal.
    pub is_lower: bool,
    /// `Q` and `P`.
    pub bases: [Basis; 2],
}

pub fn transposed(stream: &Stream, x: &View) -> Result<View> {
    let to = View::aligned(stream.memory(), x.cols, x.rows, x.prec)?;
    copy(stream, x, &to, Mode::TRANSPOSE).map(|()| to)
}

/// Which steps a matrix takes.
#[derive(Clone, Copy)]
pub struct Path {
    /// Whether the matrix is the transpose of the one that is given.
    is_wide: bool,
    /// Whether it is first reduced to a triangle.
    is_long: bool,
}

impl Path {
    /// For the values alone of a sorted matrix. The transpose of its triangle keeps the most digits.
    pub const GRADED: Self = Self {
        is_wide: true,
        is_long: true,
    };

    /// LAPACK's, for a matrix of this shape.
    pub fn of(rows: usize, cols: usize) -> Self {
        Self {
            is_wide: rows < cols,
            is_long: rows.max(cols) >= rows.min(cols) * 11 / 6,
        }
    }
}

/// Overwrites `a`, which must not be wide. `None` if it is not finite.
pub fn condense(
    stream: &Stream,
    a: View,
    Path { is_wide, is_long }: Path,
) -> Result<Option<Condensed>> {
    let Some(factor) = normalise(stream, &a)? else {
        return Ok(None);
    };
    let (n, mut outer, mut inner) = (a.cols, [None, None], a.clone());
    if is_long {
        outer[usize::from(is_wide)] = Some(qr::factor(stream, &a, Convention::Lapack)?.0);
        inner = View::aligned(stream.memory(), n, n, a.prec)?;
        copy(stream, &a.window(0..n, 0..n), &inner, Mode::PLAIN)?;
        arrange(stream, &inner, Pattern::Upper)?;
        if is_wide {
            inner = transposed(stream, &inner)?;
        }
    }
    let diagonals = bidiagonalise(stream, &inner)?;
    let mut sides = [
        (Reflectors::within(&inner, false, 0), inner.rows),
        (Reflectors::within(&inner, true, 1), n),
    ];
    let is_lower = is_wide && !is_long;
    if is_lower {
        sides.reverse();
    }
    let ([left, right], [outer_left, outer_right]) = (sides, outer);
    let basis = |inner, outer| Basis { inner, outer };
    Ok(Some(Condensed {
        factor,
        diagonals,
        is_lower,
        bases: [basis(left, outer_left), basis(right, outer_right)],
    }))
}

impl Basis {
    /// The first `count` vectors of this `length`, from the last side that the `spectrum` still has.
    pub fn vectors(
        &self,
        stream: &Stream,
        spectrum: &mut Spectrum,
        [length, count]: [usize; 2],
    ) -> Result<View> {
        let from = spectrum.vectors.pop();
        let from = from.ok_or_else(|| Error::internal("a side has no vectors"))?;
        let (n, (inner, height)) = (from.rows, &self.inner);
        let to = View::aligned(stream.memory(), length, count, from.prec)?;
        if length > n {
            assign(stream, &to, Source::Identity)?;
        }
        let sorted = Source::Columns {
            from: &from,
            order: Some(&spectrum.order),
            factors: &vec![1.0; n],
        };
        assign(stream, &to.window(0..n, 0..count.min(n)), sorted)?;
        drop(from);
        inner.apply(stream, &to.window(0..*height, 0..count.min(*height)), false)?;
        if let Some(outer) = &self.outer {
            outer.apply(stream, &to, false)?;
        }
        Ok(to)
    }
}
