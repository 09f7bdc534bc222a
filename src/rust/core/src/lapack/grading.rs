//! Sorts the rows and columns of a badly scaled matrix, with the largest first.
//!
//! A reduction keeps the digits of small values only if it meets the large entries first. The signs
//! of LAPACK's vectors follow from the given order, though. So the values of such a matrix come from
//! a sorted copy, and its vectors from the matrix as it stands.

use super::orient::is_small;
use super::scaling::largest_by;
use crate::kernels::copy::{copy, Mode};
use crate::kernels::factor::{arrange, Pattern};
use crate::kernels::householder::{assign, Source};
use crate::kernels::reduce::Margin;
use crate::runtime::{Stream, View};
use crate::Result;

/// The ratio of two scales from which a matrix is sorted. LAPACK does not block a small one, and so
/// loses less there than we do. For a large one, a second reduction costs more and gains less.
fn uneven(a: &View) -> f64 {
    match is_small([a.rows, a.cols]) {
        true => 3.0,
        false => 32.0,
    }
}

/// The order of the rows and that of the columns, where they need one.
pub struct Grading([Option<Vec<usize>>; 2]);

/// The order for the `scales` of the rows or the columns of `a`. Only the largest can be those of its
/// values, and a zero loses nothing.
fn falling(scales: &[f64], a: &View) -> Option<Vec<usize>> {
    let largest = scales.iter().copied().fold(0.0, f64::max);
    let is_low = |scale: f64| scale > 0.0 && scale * uneven(a) < largest;
    let small = scales.iter().filter(|&&scale| is_low(scale)).count();
    let large = scales.iter().filter(|&&scale| scale > 0.0).count() - small;
    (small > 0 && large < a.rows.min(a.cols)).then(|| {
        let mut order = Vec::from_iter(0..scales.len());
        order.sort_by(|&i, &j| scales[j].total_cmp(&scales[i]));
        order
    })
}

impl Grading {
    /// `None` if the matrix is evenly scaled, or not finite.
    pub fn of(stream: &Stream, a: &View) -> Result<Option<Self>> {
        let scales = |of: &View, margin| -> Result<_> {
            let largest = largest_by(stream, of, margin)?.unwrap_or_default();
            Ok(Vec::from_iter(largest.into_iter().map(f64::abs)))
        };
        let of_columns = scales(a, Margin::Columns)?;
        let columns = falling(&of_columns, a);
        // A reflector does not depend on its column's units, so the rows are compared without those.
        let mut even = a.clone();
        if columns.is_some() {
            let undo = |&scale: &f64| if scale > 0.0 { scale.recip() } else { 1.0 };
            let scaled = Source::Columns {
                from: a,
                order: None,
                factors: &Vec::from_iter(of_columns.iter().map(undo)),
            };
            even = View::aligned(stream.memory(), a.rows, a.cols, a.prec)?;
            assign(stream, &even, scaled)?;
        }
        // The device reads the numbers of the rows in the matrix's own precision.
        let can_number = a.rows as f64 * a.prec.roundoff() <= 1.0;
        let rows = falling(&scales(&even, Margin::Rows)?, a).filter(|_| can_number);
        let orders = [rows, columns];
        Ok(orders.iter().any(Option::is_some).then_some(Self(orders)))
    }

    /// The same for a symmetric matrix with this `diagonal`, which stays symmetric.
    pub fn of_symmetric(stream: &Stream, a: &View, diagonal: &[f64]) -> Result<Option<Self>> {
        let largest = largest_by(stream, a, Margin::Columns)?.unwrap_or_default();
        let root = largest.iter().fold(0.0, |most, x| x.abs().max(most)).sqrt();
        // For a covariance matrix this is each variable's standard deviation.
        let scale = |(own, entry): (&f64, &f64)| entry.abs().sqrt().max(own.abs() / root);
        let scales = Vec::from_iter(largest.iter().zip(diagonal).map(scale));
        Ok(falling(&scales, a).map(|order| Self([Some(order.clone()), Some(order)])))
    }

    /// Both orders backwards, for a matrix of this `order`.
    pub fn reversal(order: usize) -> Self {
        Self([(); 2].map(|()| Some((0..order).rev().collect())))
    }

    /// A copy of `from` with its rows in order.
    pub fn sort_rows(&self, stream: &Stream, from: &View) -> Result<View> {
        let to = View::aligned(stream.memory(), from.rows, from.cols, from.prec)?;
        match &self.0[0] {
            Some(rows) => {
                let rows = Vec::from_iter(rows.iter().map(|&i| i as f64));
                let order = &stream.column(&rows, from.prec)?;
                arrange(stream, &to, Pattern::Rows { order, from })?;
            }
            None => copy(stream, from, &to, Mode::PLAIN)?,
        }
        Ok(to)
    }

    /// Writes `from` into `to` with its rows and its columns in order. They may be the same.
    pub fn sort(&self, stream: &Stream, from: &View, to: &View) -> Result<()> {
        let sorted = Source::Columns {
            from: &self.sort_rows(stream, from)?,
            order: self.0[1].as_deref(),
            factors: &vec![1.0; from.cols],
        };
        assign(stream, to, sorted)
    }
}
