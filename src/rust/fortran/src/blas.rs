//! Products and triangular solves.

use ggmlvk_core::api::{self, Family, Form, Product, Result, Solution, Work};

use crate::arguments::{Argument, Arguments};
use crate::matrix::{Matrix, Part};
use crate::session::Session;
use crate::{range, Offer};

fn stored([rows, cols]: [usize; 2], transposed: bool) -> [usize; 2] {
    match transposed {
        true => [cols, rows],
        false => [rows, cols],
    }
}

/// With an `alpha` of zero, the BLAS does not read its operands.
fn factor(alpha: Argument) -> Option<f64> {
    Some(alpha.real()).filter(|alpha| alpha.is_normal())
}

/// Sets `part` of `c` to `product + beta * c`. With a `beta` of zero, `c` is no input.
fn update(s: &Session<'_>, product: Product, beta: f64, c: Matrix, part: Part) -> Result<bool> {
    let is_direct = beta == 0.0 && matches!(part, Part::Whole);
    let sums = if is_direct { c } else { s.scratch(c.shape)? };
    s.wait(api::gemm(
        s.context,
        product,
        sums.result(&s.lease),
        s.options,
    ))?;
    if beta != 0.0 {
        c.fill(part, |row, col| sums.at(row, col) + beta * c.at(row, col));
    } else if !is_direct {
        c.fill(part, |row, col| sums.at(row, col));
    }
    Ok(true)
}

pub fn dgemm(arguments: Arguments<'_>) -> Option<Offer> {
    let [transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc] = arguments.all()?;
    let transposed = [transa.is_transposed()?, transb.is_transposed()?];
    let (m, n, k, alpha) = (m.extent()?, n.extent()?, k.extent()?, factor(alpha)?);
    let a = a.matrix(stored([m, k], transposed[0]), lda)?;
    let b = b.matrix(stored([k, n], transposed[1]), ldb)?;
    let c = c.matrix([m, n], ldc)?;
    Offer::new(
        Work::product([m, n, k], false),
        Family::Products,
        move |s| {
            let (alpha, a, b) = range::for_product(s, alpha, a, Some(b))?;
            let product = Product::new(
                a.operand(&s.lease),
                b.map(|b| b.operand(&s.lease)),
                transposed,
            );
            update(s, Product { alpha, ..product }, beta.real(), c, Part::Whole)
        },
    )
}

pub fn dsyrk(arguments: Arguments<'_>) -> Option<Offer> {
    let [uplo, trans, n, k, alpha, a, lda, beta, c, ldc] = arguments.all()?;
    let (upper, transposed) = (uplo.is_upper()?, trans.is_transposed()?);
    let (n, k, alpha) = (n.extent()?, k.extent()?, factor(alpha)?);
    let a = a.matrix(stored([n, k], transposed), lda)?;
    let (c, part) = (c.matrix([n, n], ldc)?, Part::Triangle { upper });
    Offer::new(Work::product([n, n, k], true), Family::Products, move |s| {
        let (alpha, a, _) = range::for_product(s, alpha, a, None)?;
        let product = Product::new(a.operand(&s.lease), None, [transposed, !transposed]);
        update(s, Product { alpha, ..product }, beta.real(), c, part)
    })
}

pub fn dtrsm(arguments: Arguments<'_>) -> Option<Offer> {
    let [side, uplo, transa, diag, m, n, alpha, a, lda, b, ldb] = arguments.all()?;
    // A triangle on the right is its transpose on the left of the transposed sides.
    let on_right = side.letter(b"LR")? == b'R';
    let form = Form {
        upper: uplo.is_upper()?,
        transposed: transa.is_transposed()? != on_right,
        unit: diag.letter(b"UN")? == b'U',
    };
    let (b, alpha) = (b.matrix([m.extent()?, n.extent()?], ldb)?, factor(alpha)?);
    let shape @ [order, count] = stored(b.shape, on_right);
    let a = a.matrix([order, order], lda)?;
    Offer::new(Work::triangular(order, count), Family::Solvers, move |s| {
        let (sides, x) = (s.scratch(shape)?, s.scratch(shape)?);
        let [before, after] = range::for_solve(alpha, b);
        sides.fill(Part::Whole, |row, col| {
            before * b.at_flipped(on_right, row, col)
        });
        let [a, sides] = [a, sides].map(|x| x.operand(&s.lease));
        let call = api::trsm(
            s.context,
            a,
            form,
            order,
            sides,
            x.result(&s.lease),
            s.options,
        );
        let is_solved = s.wait(call)? == Solution::Solved;
        if is_solved {
            b.fill(Part::Whole, |row, col| {
                after * x.at_flipped(on_right, row, col)
            });
        }
        Ok(is_solved)
    })
}
