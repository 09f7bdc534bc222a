//! The factorisation `A P = Q R`, and least squares.
//!
//! The matrix is first factored as it stands. Its small triangle then tells the order of the columns,
//! and if that is another one, it is factored again.

mod factor;
mod project;
mod refine;
#[cfg(test)]
mod tests;

pub(super) use factor::factor;
pub use project::{ormqr, project, Projection};

use super::reflectors::Reflectors;
use super::scaling::{column_squares, largest_entries, unit_factor};
use crate::blas::blocked::diagonal;
use crate::blas::trsm::Solution;
use crate::kernels::copy::{copy, Mode};
use crate::kernels::factor::{arrange, Pattern};
use crate::kernels::householder::{assign, choose_pivots, Convention, Rule, Source};
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::runtime::{Stream, View};
use crate::{Error, Precision, Result};

/// Whose order of columns, and whose layout of the factors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pivoting {
    /// R's `dqrdc2`: a column moves to the end if less than `tol` of its norm is left of it.
    Linpack { tol: f64 },
    /// `dgeqp3`: the column of which most is left comes next.
    Lapack,
    /// `dgeqrf`: the columns stay in their order.
    None,
}

/// How a QR factorisation ended. Only `Factored` leaves results.
#[derive(Clone, Debug, PartialEq)]
pub enum Qr {
    Factored {
        /// The column of the matrix that each column of the factors stands for, counted from 0.
        pivots: Vec<usize>,
        rank: usize,
        /// LAPACK's `tau`, or LINPACK's `qraux`.
        taus: Vec<f64>,
    },
    /// The matrix, or what is fitted to it, has a missing or infinite value.
    NotFinite,
    /// A least-squares fit met an exact zero on the diagonal.
    Singular,
}

pub async fn geqp(
    scope: &Scope<'_>,
    a: &MatrixRef,
    pivoting: Pivoting,
    qr: MatrixMut,
    fit: Option<Projection>,
) -> Result<Qr> {
    let [m, n] = a.shape();
    let workspace = Workspace::new(scope, &[a], m)?;
    if matches!(pivoting, Pivoting::Linpack { .. }) && workspace.prec != Precision::F64 {
        return Err(Error::Input(
            "A rank can be decided only in double precision.".into(),
        ));
    }
    qr.require_shape([m, n])?;
    let (source, factors) = (workspace.corner(a, m, n)?, workspace.alloc(m, n)?);
    workspace.prepare(&qr);
    let (view, matrix) = (factors.clone(), fit.as_ref().map(|_| source.clone()));
    let work = move |stream: &Stream| pivoted(stream, &source, &view, pivoting);
    let Some((Qr::Factored { pivots, rank, taus }, q)) = scope.ask(&workspace.device, work).await?
    else {
        return Ok(Qr::NotFinite);
    };
    if let Some(fit) = fit {
        let design = matrix.map(|matrix| refine::Design {
            matrix,
            pivots: pivots.clone(),
        });
        match project::onto(scope, &workspace, q.first(rank), design, fit).await? {
            Solution::Solved => {}
            Solution::NotFinite => return Ok(Qr::NotFinite),
            _ => return Ok(Qr::Singular),
        }
    }
    workspace.hand_over(factors, qr)?;
    Ok(Qr::Factored { pivots, rank, taus })
}

fn pivoted(
    stream: &Stream,
    source: &View,
    a: &View,
    pivoting: Pivoting,
) -> Result<Option<(Qr, Reflectors)>> {
    let Some(largest) = largest_entries(stream, source)? else {
        return Ok(None);
    };
    let scales: Vec<_> = largest.iter().map(|&x| unit_factor(x, a.prec)).collect();
    let load = |order: &[usize]| {
        let factors = Vec::from_iter(order.iter().map(|&j| scales[j]));
        assign(
            stream,
            a,
            Source::Columns {
                from: source,
                order: Some(order),
                factors: &factors,
            },
        )
    };
    let (natural, count) = (Vec::from_iter(0..a.cols), a.rows.min(a.cols));
    load(&natural)?;
    let (convention, rule, weights): (_, _, Vec<_>) = match pivoting {
        Pivoting::Linpack { tol } => {
            let squares = column_squares(stream, a)?.into_iter();
            let weight = |square: f64| {
                if square == 0.0 {
                    1.0
                } else {
                    square.sqrt().recip()
                }
            };
            (
                Convention::Linpack,
                Rule::NextAbove(tol),
                squares.map(weight).collect(),
            )
        }
        Pivoting::None => (Convention::Lapack, Rule::NextAbove(0.0), vec![1.0; a.cols]),
        Pivoting::Lapack => {
            let least = scales.iter().copied().fold(f64::INFINITY, f64::min);
            (
                Convention::Lapack,
                Rule::Largest,
                scales.iter().map(|scale| least / scale).collect(),
            )
        }
    };
    let mut factors = factor(stream, a, convention)?;
    let chosen = choose(stream, a, &weights, rule)?;
    let pivots = arrange_columns(&chosen, [a.rows, a.cols], rule);
    if pivots != natural {
        load(&pivots)?;
        factors = factor(stream, a, convention)?;
    }
    let (q, taus) = factors;
    let restoring = Vec::from_iter(pivots.iter().map(|&j| scales[j].recip()));
    assign(
        stream,
        &a.window(0..count, 0..a.cols),
        Source::Upper {
            factors: &restoring,
        },
    )?;
    let mut taus: Vec<_> = stream.read(&taus)?.into_iter().step_by(2).collect();
    if convention == Convention::Linpack && a.rows <= a.cols {
        // The last row has no reflector, and LINPACK leaves the norms of what is left in it.
        let last = View::scratch(stream.memory(), 1, a.cols + 1 - count, a.prec)?;
        copy(
            stream,
            &a.window(count - 1..count, count - 1..a.cols),
            &last,
            Mode::PLAIN,
        )?;
        taus.splice(count - 1.., stream.read(&last)?.into_iter().map(f64::abs));
    }
    Ok(Some((
        Qr::Factored {
            pivots,
            rank: chosen.len(),
            taus,
        },
        q,
    )))
}

/// The columns that `rule` takes, from the triangle that `a` has been factored into.
fn choose(stream: &Stream, a: &View, weights: &[f64], rule: Rule) -> Result<Vec<usize>> {
    let count = a.rows.min(a.cols);
    if let Rule::NextAbove(tol) = rule {
        let left = diagonal(stream, &a.window(0..count, 0..count))?;
        if left
            .iter()
            .zip(weights)
            .all(|(left, weight)| left.abs() * weight >= tol)
        {
            return Ok((0..count).collect());
        }
    }
    let r = View::aligned(stream.memory(), count, a.cols, a.prec)?;
    copy(stream, &a.window(0..count, 0..a.cols), &r, Mode::PLAIN)?;
    arrange(stream, &r, Pattern::Upper)?;
    choose_pivots(stream, &r, weights, rule)
}

/// The order in which LAPACK or LINPACK leaves all the columns, after it has taken the `chosen` ones.
fn arrange_columns(chosen: &[usize], [rows, cols]: [usize; 2], rule: Rule) -> Vec<usize> {
    let mut order = Vec::from_iter(0..cols);
    if let Rule::Largest = rule {
        let mut places = order.clone();
        for (step, &column) in chosen.iter().enumerate() {
            let there = places[column];
            order.swap(step, there);
            places[order[there]] = there;
        }
        return order;
    }
    // Once the rows run out, the later columns are not looked at, and stay before those that moved.
    let examined = if chosen.len() == rows {
        chosen[rows - 1]
    } else {
        cols
    };
    order.sort_by_key(|column| *column < examined && chosen.binary_search(column).is_err());
    order
}
