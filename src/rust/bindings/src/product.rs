//! Matrix products.

use extendr_api::prelude::*;
use ggmlvk_core::linalg::{Operand, Product};
use ggmlvk_core::plan::bands;
use ggmlvk_core::Precision;

use crate::registry::resident;
use crate::reply::{reply, Error, Result};
use crate::task::{awaited, queued, Running};
use crate::values::{doubles, extents, placement};

/// Reads what `product_form()` in R makes. Plain operands need `running`.
fn read(form: &List, prec: &str, running: Option<&Running>) -> Result<(Product, [usize; 2])> {
    let field = |index: usize| form.elt(index).map_err(Error::internal);
    let ([m, n, k], [left, right, symmetric]) = (extents(&field(2)?)?, extents(&field(3)?)?);
    let transposed = [left == 1, right == 1];
    let operand = |side: usize, [rows, cols]: [usize; 2]| {
        let x = field(side)?;
        match running.filter(|_| x.rtype() != Rtype::S4) {
            Some(running) if transposed[side] => {
                running.matrix(&x, [cols, rows]).map(Operand::Host)
            }
            Some(running) => running.matrix(&x, [rows, cols]).map(Operand::Host),
            None => resident(&x).map(Operand::Resident),
        }
    };
    let operands = [operand(0, [m, k])?, operand(1, [k, n])?];
    let prec = Precision::parse(prec)?;
    Ok((
        Product {
            operands,
            transposed,
            symmetric: symmetric == 1,
            prec,
        },
        [m, n],
    ))
}

/// Two plain operands, split by the result's rows (`side` 0) or columns (`side` 1).
#[extendr]
fn product_split(
    task: i32,
    form: List,
    prec: &str,
    ids: Robj,
    weights: Robj,
    side: i32,
    result: Robj,
) -> Robj {
    awaited(task, |running| {
        let (product, shape) = read(&form, prec, Some(running))?;
        let result = running.result(&result, shape)?;
        product.split(
            &placement(&ids, &weights)?,
            side as usize,
            &result,
            &running.token,
        )
    })
}

/// A plain result from at least one resident operand.
#[extendr]
fn product_in_place(task: i32, form: List, prec: &str, result: Robj) -> Robj {
    awaited(task, |running| {
        let (product, shape) = read(&form, prec, Some(running))?;
        product.in_place(&running.result(&result, shape)?, &running.token)
    })
}

#[extendr]
fn product_resident(op: &str, form: List, prec: &str) -> Robj {
    queued(op, |token| read(&form, prec, None)?.0.resident(token))
}

/// Where each band ends.
#[extendr]
fn band_ends(rows: f64, weights: Robj, coarse: bool) -> Robj {
    reply(|| {
        // A copy of the weights, their running sums, and two sets of bands.
        ggmlvk_core::runtime::require_host_memory(48 * weights.len())?;
        let cut = if coarse { bands::coarse } else { bands::bands };
        Ok(cut(rows as usize, &doubles(&weights)?)
            .iter()
            .map(|band| band.end as f64)
            .collect::<Vec<_>>())
    })
}

extendr_module! {
    mod product;
    fn product_split;
    fn product_in_place;
    fn product_resident;
    fn band_ends;
}
