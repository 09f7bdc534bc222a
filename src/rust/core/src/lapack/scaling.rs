//! Scales matrices by their largest entries.

use crate::kernels::householder::{assign, Source};
use crate::kernels::reduce::{Margin, Reduce, Reduction};
use crate::precision::{exponent, ldexp};
use crate::runtime::{Stream, View};
use crate::{Precision, Result};

/// The three numbers that this `reduction` gives for each row or column, one kind after the other.
fn tallies(stream: &Stream, a: &View, margin: Margin, reduction: Reduction) -> Result<Vec<f64>> {
    let (lines, terms) = match margin {
        Margin::Rows => (a.rows, a.cols),
        _ => (a.cols, a.rows),
    };
    let found = View::scratch(stream.memory(), lines, 3, a.prec)?;
    let reduce = Reduce {
        reduction,
        margin,
        skip_na: false,
        terms,
        prec: a.prec,
    };
    reduce.run(stream, a, &found)?;
    stream.read(&found)
}

/// The sum of the squares in each column.
pub fn column_squares(stream: &Stream, a: &View) -> Result<Vec<f64>> {
    let mut found = tallies(stream, a, Margin::Columns, Reduction::Squares)?;
    found.truncate(a.cols);
    Ok(found)
}

/// Each row's or column's entry of the largest magnitude, or `None` if an entry is not finite.
pub fn largest_by(stream: &Stream, a: &View, margin: Margin) -> Result<Option<Vec<f64>>> {
    let found = tallies(stream, a, margin, Reduction::Range)?;
    let lines = found.len() / 3;
    let largest = |j: usize| {
        let [least, greatest, kinds] = [0, 1, 2].map(|n| found[n * lines + j]);
        // The lowest bit only tells of a zero.
        (kinds <= 1.0).then_some(if greatest >= -least { greatest } else { least })
    };
    Ok((0..lines).map(largest).collect())
}

/// As [`largest_by`], for the columns.
pub fn largest_entries(stream: &Stream, a: &View) -> Result<Option<Vec<f64>>> {
    largest_by(stream, a, Margin::Columns)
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

/// The `values` of a matrix before it was multiplied by `factor`.
pub fn unscaled(values: Vec<f64>, factor: f64) -> Vec<f64> {
    values.into_iter().map(|x| x / factor).collect()
}
