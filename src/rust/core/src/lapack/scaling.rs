//! Scales matrices and vectors by their largest entries.

use crate::kernels::householder::{assign, Source};
use crate::kernels::reduce::{Margin, Reduce, Reduction};
use crate::precision::{exponent, ldexp};
use crate::runtime::{Stream, View};
use crate::{Precision, Result};

/// The three numbers that this `reduction` gives for each column, one kind after the other.
pub fn by_columns(stream: &Stream, a: &View, reduction: Reduction) -> Result<Vec<f64>> {
    let found = View::scratch(stream.memory(), a.cols, 3, a.prec)?;
    let reduce = Reduce {
        reduction,
        margin: Margin::Columns,
        skip_na: false,
        terms: a.rows,
        prec: a.prec,
    };
    reduce.run(stream, a, &found)?;
    stream.read(&found)
}

/// Each column's entry of the largest magnitude, or `None` if an entry is not finite.
pub fn largest_entries(stream: &Stream, a: &View) -> Result<Option<Vec<f64>>> {
    let found = by_columns(stream, a, Reduction::Range)?;
    let largest = |j: usize| {
        let [least, greatest, kinds] = [0, 1, 2].map(|n| found[n * a.cols + j]);
        // The lowest bit only tells of a zero.
        (kinds <= 1.0).then_some(if greatest >= -least { greatest } else { least })
    };
    Ok((0..a.cols).map(largest).collect())
}

/// A power of two within the range of `prec` that brings `largest` to about 1.
pub fn unit_factor(largest: f64, prec: Precision) -> f64 {
    let most = if prec == Precision::F64 { 1020 } else { 125 };
    match largest == 0.0 {
        true => 1.0,
        false => ldexp(1.0, -exponent(largest).clamp(-most, most)),
    }
}

/// Brings the largest entry of `a` to about 1, and returns the factor, unless an entry is not finite.
pub fn normalise(stream: &Stream, a: &View) -> Result<Option<f64>> {
    let Some(largest) = largest_entries(stream, a)? else {
        return Ok(None);
    };
    let factor = unit_factor(
        largest.iter().fold(0.0, |most, x| x.abs().max(most)),
        a.prec,
    );
    assign(
        stream,
        a,
        Source::Columns {
            from: a,
            order: None,
            factors: &vec![factor; a.cols],
        },
    )?;
    Ok(Some(factor))
}

/// Makes the largest entry of each column positive, and returns the signs that did so.
pub fn fix_signs(stream: &Stream, vectors: &View) -> Result<Vec<f64>> {
    let largest = largest_entries(stream, vectors)?.ok_or_else(super::divide::no_convergence)?;
    let factors: Vec<_> = largest.into_iter().map(f64::signum).collect();
    assign(
        stream,
        vectors,
        Source::Columns {
            from: vectors,
            order: None,
            factors: &factors,
        },
    )?;
    Ok(factors)
}
