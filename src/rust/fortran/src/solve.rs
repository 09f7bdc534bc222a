//! Cholesky and LU factorisations, and what stands on them.

use ggmlvk_core::api::{
    self, Cholesky, Error, Family, Form, Lu, MatrixMut, MatrixRef, NewResident, Result, Solution,
    Work,
};

use crate::arguments::Arguments;
use crate::matrix::{Matrix, Part};
use crate::session::Session;
use crate::Offer;

/// A routine that replaces a triangle. `compute` maps an upper triangle to an upper triangle.
fn replacing_triangle(
    arguments: Arguments<'_>,
    inverts: bool,
    compute: fn(&Session<'_>, MatrixRef, MatrixMut) -> Result<bool>,
) -> Option<Offer> {
    let [uplo, n, a, lda, info] = arguments.all()?;
    let (upper, n) = (uplo.is_upper()?, n.extent()?);
    let a = a.matrix([n, n], lda)?;
    Offer::new(Work::cholesky(n, inverts), Family::Solvers, move |s| {
        let from = if upper {
            a
        } else {
            s.triangle(a, false, true)?
        };
        let to = s.scratch(a.shape)?;
        let succeeded = compute(s, from.operand(&s.lease), to.result(&s.lease))?;
        if succeeded {
            a.fill(Part::Triangle { upper }, |row, col| {
                to.at_flipped(!upper, row, col)
            });
            info.set_integers([0]);
        }
        Ok(succeeded)
    })
}

pub fn dpotrf(arguments: Arguments<'_>) -> Option<Offer> {
    replacing_triangle(arguments, false, |s, a, to| {
        Ok(s.wait(api::potrf(s.context, a, to, s.options))? == Cholesky::Factored)
    })
}

pub fn dpotri(arguments: Arguments<'_>) -> Option<Offer> {
    replacing_triangle(arguments, true, |s, u, to| {
        let n = u.shape()[0];
        Ok(s.wait(api::potri(s.context, u, n, to, s.options))? == Solution::Solved)
    })
}

/// The pivots of `a`, counted from 0, unless it is singular or not finite.
fn factor(s: &Session<'_>, a: Matrix, lu: MatrixMut) -> Result<Option<Vec<usize>>> {
    let call = api::getrf(s.context, a.operand(&s.lease), Some(lu), s.options);
    Ok(match s.wait(call)? {
        Lu::Factored { pivots, diagonal } if !diagonal.contains(&0.0) => Some(pivots),
        _ => None,
    })
}

pub fn dgetrf(arguments: Arguments<'_>) -> Option<Offer> {
    let [m, n, a, lda, ipiv, info] = arguments.all()?;
    let n = n.extent().filter(|&n| m.extent() == Some(n))?;
    let a = a.matrix([n, n], lda)?;
    Offer::new(Work::lu(n, 0), Family::Solvers, move |s| {
        let lu = s.scratch(a.shape)?;
        let Some(pivots) = factor(s, a, lu.result(&s.lease))? else {
            return Ok(false);
        };
        a.copy_from(lu);
        ipiv.set_integers(pivots.iter().map(|row| row + 1));
        info.set_integers([0]);
        Ok(true)
    })
}

fn made(result: &NewResident) -> Result<MatrixRef> {
    let matrix = result.get().map(MatrixRef::Resident);
    matrix.ok_or_else(|| Error::internal("a step left no result"))
}

pub fn dgesv(arguments: Arguments<'_>) -> Option<Offer> {
    let [n, nrhs, a, lda, ipiv, b, ldb, info] = arguments.all()?;
    let (n, count) = (n.extent()?, nrhs.extent()?);
    let (a, b) = (a.matrix([n, n], lda)?, b.matrix([n, count], ldb)?);
    Offer::new(Work::lu(n, count), Family::Solvers, move |s| {
        let (factors, halfway) = (NewResident::default(), NewResident::default());
        let Some(pivots) = factor(s, a, MatrixMut::Resident(factors.clone()))? else {
            return Ok(false);
        };
        let mut order = Vec::from_iter(0..n);
        (0..n).for_each(|row| order.swap(row, pivots[row]));
        let (lu, x, factors) = (s.scratch(a.shape)?, s.scratch(b.shape)?, made(&factors)?);
        x.fill(Part::Whole, |row, col| b.at(order[row], col));
        let solves = |form, from, to| -> Result<bool> {
            let call = api::trsm(s.context, factors.clone(), form, n, from, to, s.options);
            Ok(s.wait(call)? == Solution::Solved)
        };
        let to_halfway = MatrixMut::Resident(halfway.clone());
        if !solves(Form::UNIT_LOWER, x.operand(&s.lease), to_halfway)?
            || !solves(Form::UPPER, made(&halfway)?, x.result(&s.lease))?
        {
            return Ok(false);
        }
        s.wait(api::copy(
            s.context,
            factors,
            0..n,
            lu.result(&s.lease),
            s.options,
        ))?;
        a.copy_from(lu);
        b.copy_from(x);
        ipiv.set_integers(pivots.iter().map(|row| row + 1));
        info.set_integers([0]);
        Ok(true)
    })
}
