//! Matrix products.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, host, Product, Split};

use crate::call::{run, Started};
use crate::context::context;
use crate::reply::reply;
use crate::values::{counts, doubles, extents, Fields};

/// `form` is what `product_form()` makes in R. `replicas` has the number of devices in each group
/// that divides the result's columns. Without it, the devices divide the result's longer side.
#[extendr]
fn gemm(options: List, form: List, replicas: Robj, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let ([m, n], k) = (extents(&form.field("shape"))?, form.count("depth")?);
        let transposed = [form.flag("transposes_x")?, form.flag("transposes_y")?];
        let mut factor = |name, [rows, cols]: [usize; 2], transposed| {
            loans.shaped(
                &form.field(name),
                if transposed {
                    [cols, rows]
                } else {
                    [rows, cols]
                },
            )
        };
        let a = factor("x", [m, k], transposed[0])?;
        let b = match form.flag("symmetric")? {
            true => None,
            false => Some(factor("y", [k, n], transposed[1])?),
        };
        let split = match replicas.is_null() {
            true => Split::LongerSide,
            false => Split::Replicas(counts(&replicas)?),
        };
        let product = Product {
            split,
            ..Product::new(a, b, transposed)
        };
        Ok(Started::making(loans.result(&result)?, |to| {
            api::gemm(context(), product, to, options)
        }))
    })
}

/// Where each band ends.
#[extendr]
fn band_ends(rows: f64, weights: Robj, coarse: bool) -> Robj {
    reply(|| {
        // A copy of the weights, their running sums, and two sets of bands.
        host::require_host_memory(48 * weights.len())?;
        let cut = if coarse {
            api::coarse_bands
        } else {
            api::bands
        };
        Ok(cut(rows as usize, &doubles(&weights)?)
            .iter()
            .map(|band| band.end as f64)
            .collect::<Vec<_>>())
    })
}

extendr_module! {
    mod product;
    fn gemm;
    fn band_ends;
}
