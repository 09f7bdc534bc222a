//! QR factorisations, LAPACK's and those of R's LINPACK.

use ggmlvk_core::api::{self, Family, Pivoting, Projection, Qr, Result, Work};

use crate::arguments::{Argument, Arguments, Workspace};
use crate::matrix::Matrix;
use crate::session::Session;
use crate::Offer;

/// Factors `a` in place and writes its `taus`. Gives the pivots, counted from 0, and the rank.
fn factor(
    s: &Session<'_>,
    (a, taus): (Matrix, Argument),
    pivoting: Pivoting,
    fit: Option<Projection>,
) -> Result<Option<(Vec<usize>, usize)>> {
    let qr = s.scratch(a.shape)?;
    let (from, to) = (a.operand(&s.lease), qr.result(&s.lease));
    let call = api::geqp(s.context, from, pivoting, to, fit, s.options);
    let Qr::Factored {
        pivots,
        rank,
        taus: found,
    } = s.wait(call)?
    else {
        return Ok(None);
    };
    a.copy_from(qr);
    taus.set_reals(found);
    Ok(Some((pivots, rank)))
}

/// LINPACK's work, which takes one reflector at a time, as if it had been done in blocks.
fn blocked(shape: [usize; 2]) -> Work {
    let work = Work::qr(shape, 0);
    Work {
        bytes_reread: work.bytes_reread / 16.0,
        ..work
    }
}

pub fn dgeqrf(arguments: Arguments<'_>) -> Option<Offer> {
    let [m, n, a, lda, tau, work, lwork, info] = arguments.all()?;
    let a = a.matrix([m.extent()?, n.extent()?], lda)?;
    let workspace = Workspace::new([work, lwork, info], a.shape[1])?;
    Offer::new(blocked(a.shape), Family::Solvers, move |s| {
        Ok(factor(s, (a, tau), Pivoting::None, None)?.is_some_and(|_| workspace.succeed()))
    })
}

pub fn dgeqp3(arguments: Arguments<'_>) -> Option<Offer> {
    let [m, n, a, lda, jpvt, tau, work, lwork, info] = arguments.all()?;
    let a = a.matrix([m.extent()?, n.extent()?], lda)?;
    let workspace = Workspace::new([work, lwork, info], 3 * a.shape[1] + 1)?;
    // Any other value holds its column at the front.
    jpvt.integers(a.shape[1])
        .all(|mark| mark == 0)
        .then_some(())?;
    Offer::new(Work::qr(a.shape, 0), Family::Solvers, move |s| {
        Ok(
            factor(s, (a, tau), Pivoting::Lapack, None)?.is_some_and(|(pivots, _)| {
                jpvt.set_integers(pivots.iter().map(|column| column + 1));
                workspace.succeed()
            }),
        )
    })
}

/// `fit` makes the least-squares problem with this many `responses`, if there is one.
fn linpack(
    x: Matrix,
    [tol, k, qraux, jpvt]: [Argument; 4],
    responses: usize,
    fit: impl FnOnce(&Session<'_>) -> Option<Projection> + 'static,
) -> Option<Offer> {
    let tol = Some(tol.real()).filter(|tol| tol.is_finite())?;
    Offer::new(Work::qr(x.shape, responses), Family::Solvers, move |s| {
        let found = factor(s, (x, qraux), Pivoting::Linpack { tol }, fit(s))?;
        Ok(found.is_some_and(|(pivots, rank)| {
            let labels = Vec::from_iter(jpvt.integers(pivots.len()));
            jpvt.set_integers(pivots.iter().map(|&column| labels[column] as usize));
            k.set_integers([rank]);
            true
        }))
    })
}

pub fn dqrdc2(arguments: Arguments<'_>) -> Option<Offer> {
    let [x, ldx, n, p, tol, k, qraux, jpvt, _] = arguments.all()?;
    let x = x.matrix([n.extent()?, p.extent()?], ldx)?;
    linpack(x, [tol, k, qraux, jpvt], 0, |_| None)
}

pub fn dqrls(arguments: Arguments<'_>) -> Option<Offer> {
    let [x, n, p, y, ny, tol, b, rsd, qty, k, jpvt, qraux, _] = arguments.all()?;
    let (rows, cols, count) = (n.extent()?, p.extent()?, ny.extent()?);
    let [y, rsd, qty] = [y, rsd, qty].map(|column| column.matrix([rows, count], n));
    let (y, rsd, qty, b) = (y?, rsd?, qty?, b.matrix([cols, count], p)?);
    linpack(
        x.matrix([rows, cols], n)?,
        [tol, k, qraux, jpvt],
        count,
        move |s| {
            Some(Projection {
                y: y.operand(&s.lease),
                effects: Some(qty.result(&s.lease)),
                coefficients: Some(b.result(&s.lease)),
                residuals: Some(rsd.result(&s.lease)),
            })
        },
    )
}
