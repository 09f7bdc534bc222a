//! Uses the factors of a QR factorisation.

use super::refine::{fits_closely, refine, Design};
use crate::blas::blocked::{diagonal, first_zero};
use crate::blas::trsm::{solve_in_place, Solution};
use crate::kernels::copy::{copy, Mode};
use crate::kernels::factor::triangular::Form;
use crate::kernels::householder::{assign, Source};
use crate::lapack::reflectors::Reflectors;
use crate::lapack::scaling::largest_entries;
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::runtime::{HostMatrix, Stream, View};
use crate::{Error, Result};

/// What is wanted of the least-squares fit of the columns of `y` to the factors' leading columns.
pub struct Projection {
    pub y: MatrixRef,
    /// `Q'y`.
    pub effects: Option<MatrixMut>,
    /// A row for each column of the factors, which is 0 beyond the leading ones.
    pub coefficients: Option<MatrixMut>,
    pub residuals: Option<MatrixMut>,
}

/// The first reflectors of `qr`, one for each of their `heads`.
fn load(workspace: &Workspace<'_>, qr: &MatrixRef, heads: &[f64]) -> Result<Reflectors> {
    let [m, n] = qr.shape();
    if heads.is_empty() || heads.len() > m.min(n) {
        return Err(Error::Input(
            "The factors do not have that many reflectors.".into(),
        ));
    }
    let row = workspace.alloc(1, heads.len())?;
    workspace.load(
        &MatrixRef::Host(HostMatrix::owned(heads.into(), 1, heads.len())),
        &row,
    )?;
    Ok(Reflectors {
        packed: workspace.corner(qr, m, n)?,
        transposed: false,
        heads: row,
        shift: 0,
    })
}

fn load_responses(workspace: &Workspace<'_>, y: &MatrixRef, rows: usize) -> Result<View> {
    if y.shape()[0] != rows {
        return Err(Error::Input(
            format!("The right-hand sides must have {rows} rows.").into(),
        ));
    }
    let view = workspace.alloc(rows, y.shape()[1])?;
    workspace.load(y, &view).map(|()| view)
}

fn are_finite(stream: &Stream, q: &Reflectors, y: &View) -> Result<bool> {
    Ok(largest_entries(stream, &q.packed)?.is_some() && largest_entries(stream, y)?.is_some())
}

pub async fn ormqr(
    scope: &Scope<'_>,
    qr: &MatrixRef,
    heads: &[f64],
    y: Option<&MatrixRef>,
    cols: usize,
    to: MatrixMut,
) -> Result<Solution> {
    let m = qr.shape()[0];
    let workspace = Workspace::new(scope, &[y.unwrap_or(qr), qr], m)?;
    let (q, is_identity) = (load(&workspace, qr, heads)?, y.is_none());
    let c = y.map_or_else(
        || workspace.alloc(m, cols),
        |y| load_responses(&workspace, y, m),
    )?;
    workspace.prepare(&to);
    let multiply = move |stream: &Stream| {
        if is_identity {
            assign(stream, &c, Source::Identity)?;
        }
        if !are_finite(stream, &q, &c)? {
            return Ok(None);
        }
        q.apply(stream, &c, false).map(|()| Some(c))
    };
    match scope.ask(&workspace.device, multiply).await? {
        Some(product) => workspace.hand_over(product, to).map(|()| Solution::Solved),
        None => Ok(Solution::NotFinite),
    }
}

pub async fn project(
    scope: &Scope<'_>,
    qr: &MatrixRef,
    heads: &[f64],
    fit: Projection,
) -> Result<Solution> {
    let workspace = Workspace::new(scope, &[&fit.y, qr], qr.shape()[0])?;
    onto(scope, &workspace, load(&workspace, qr, heads)?, None, fit).await
}

/// The leading columns are those that `q` has reflectors for.
pub(super) async fn onto(
    scope: &Scope<'_>,
    workspace: &Workspace<'_>,
    q: Reflectors,
    design: Option<Design>,
    fit: Projection,
) -> Result<Solution> {
    let (m, n, rank) = (q.packed.rows, q.packed.cols, q.heads.cols);
    let effects = load_responses(workspace, &fit.y, m)?;
    let room = |to: &Option<MatrixMut>, rows| {
        to.as_ref()
            .map(|_| workspace.alloc(rows, effects.cols))
            .transpose()
    };
    let views = [
        Some(effects.clone()),
        room(&fit.coefficients, n)?,
        room(&fit.residuals, m)?,
    ];
    let [_, coefficients, residuals] = views.clone();
    let work = move |stream: &Stream| {
        if !are_finite(stream, &q, &effects)? {
            return Ok(Solution::NotFinite);
        }
        // The room for the residuals keeps `y` meanwhile.
        if let Some(y) = &residuals {
            copy(stream, &effects, y, Mode::PLAIN)?;
        }
        q.apply(stream, &effects, true)?;
        let part = |x: &View, rows| x.window(rows, 0..x.cols);
        let keep = |to: &View, rows: std::ops::Range<usize>| {
            assign(stream, to, Source::Zero)?;
            copy(
                stream,
                &part(&effects, rows.clone()),
                &part(to, rows),
                Mode::PLAIN,
            )
        };
        if let Some(coefficients) = &coefficients {
            keep(coefficients, 0..rank)?;
            if rank > 0 {
                let r = q.packed.window(0..rank, 0..rank);
                if let Some(info) = first_zero(&diagonal(stream, &r)?) {
                    return Ok(Solution::Singular { info });
                }
                solve_in_place(stream, &r, Form::UPPER, &part(coefficients, 0..rank))?;
            }
        }
        if let Some(residuals) = residuals {
            if fits_closely(stream, &effects, rank)? {
                let b = coefficients.map(|all| part(&all, 0..rank));
                refine(stream, &q, design.zip(b), &residuals, &effects)?;
            }
            keep(&residuals, rank..m)?;
            q.apply(stream, &residuals, false)?;
        }
        Ok(Solution::Solved)
    };
    let solution = scope.ask(&workspace.device, work).await?;
    let results = views
        .into_iter()
        .zip([fit.effects, fit.coefficients, fit.residuals]);
    for (view, to) in results
        .filter_map(|(view, to)| view.zip(to))
        .filter(|_| solution == Solution::Solved)
    {
        workspace.hand_over(view, to)?;
    }
    Ok(solution)
}
