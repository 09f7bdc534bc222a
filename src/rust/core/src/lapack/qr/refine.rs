//! Takes the rounding out of the residuals of a fit that is exact, or nearly so.
//!
//! R warns of an "essentially perfect fit" only if the residuals are a few roundoffs of the response,
//! and blocks of reflectors leave more than that.

use crate::blas::trsm::solve_in_place;
use crate::kernels::copy::{copy, Mode};
use crate::kernels::factor::triangular::Form;
use crate::kernels::householder::reflect_extended;
use crate::kernels::residual::subtract_fit;
use crate::lapack::reflectors::Reflectors;
use crate::lapack::scaling::largest_entries;
use crate::runtime::{Stream, View};
use crate::Result;

/// The matrix that was factored, and the order in which its columns were taken.
pub struct Design {
    pub matrix: View,
    pub pivots: Vec<usize>,
}

/// Whether some column is fitted so well that rounding may make up much of its residuals.
pub fn fits_closely(stream: &Stream, effects: &View, rank: usize) -> Result<bool> {
    if rank == 0 || rank == effects.rows {
        return Ok(false);
    }
    let largest = |rows| largest_entries(stream, &effects.window(rows, 0..effects.cols));
    let (Some(fitted), Some(left)) = (largest(0..rank)?, largest(rank..effects.rows)?) else {
        return Ok(false);
    };
    let close = effects.prec.roundoff().sqrt();
    Ok(fitted
        .iter()
        .zip(left)
        .any(|(fitted, left)| left.abs() < close * fitted.abs()))
}

/// Computes the `effects` beyond the rank again, and destroys `y`.
///
/// With the design and the coefficients of a `fit`, it fits what those leave of `y`, and corrects them
/// too. The rounding of the factors then counts only in proportion to that remainder. With the factors
/// alone, their own rounding is all that is left.
pub fn refine(
    stream: &Stream,
    q: &Reflectors,
    fit: Option<(Design, View)>,
    y: &View,
    effects: &View,
) -> Result<()> {
    let (rank, all) = (q.heads.cols, 0..y.cols);
    if let Some((design, b)) = fit {
        subtract_fit(stream, y, &design.matrix, &design.pivots[..rank], &b)?;
        q.apply(stream, y, true)?;
        let (r, step) = (
            q.packed.window(0..rank, 0..rank),
            y.window(0..rank, all.clone()),
        );
        solve_in_place(stream, &r, Form::UPPER, &step)?;
        copy(
            stream,
            &step,
            &b,
            Mode {
                transpose: false,
                add: true,
            },
        )?;
    } else {
        reflect_extended(stream, &q.packed, &q.heads, y)?;
    }
    let beyond = |x: &View| x.window(rank..y.rows, all.clone());
    copy(stream, &beyond(y), &beyond(effects), Mode::PLAIN)
}
