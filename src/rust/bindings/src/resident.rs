//! Moves matrices to, from and among devices.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, forked, MatrixMut, MatrixRef};

use crate::call::{run, Started};
use crate::context::context;
use crate::loans::new_resident;
use crate::object::{handle, resident};
use crate::registry;
use crate::values::{extents, optional, Fields};

/// Copies `from$x`, which is plain if it comes with a `shape`, or only its `rows` from one number
/// up to another. The copy is resident, unless it goes into `to$result`, from its `first_row` on.
#[extendr]
fn copy_matrix(options: List, from: List, to: List) -> Robj {
    run(&options, |loans, options| {
        let x = match optional(&from.field("shape"), extents)? {
            Some(shape) => loans.shaped(&from.field("x"), shape)?,
            None => match registry::fetched(handle(&from.field("x"))?).filter(|_| forked()) {
                Some(cells) => MatrixRef::Host(cells),
                None => MatrixRef::Resident(resident(&from.field("x"))?),
            },
        };
        let [height, width] = x.shape();
        let [low, high] = optional(&from.field("rows"), extents)?.unwrap_or([0, height]);
        let target = match to.field("result") {
            result if result.is_null() => new_resident(),
            result => {
                let rows = to.count("first_row")?..to.count("first_row")? + high - low;
                let whole = [result.len().checked_div(width).unwrap_or(rows.end), width];
                MatrixMut::Host(loans.plain(&result, whole)?.window(rows, 0..width))
            }
        };
        Ok(Started::making(target, |to| {
            api::copy(context(), x, low..high, to, options)
        }))
    })
}

#[extendr]
fn reshape(options: List, x: Robj, shape: Robj) -> Robj {
    run(&options, |_, options| {
        let (x, shape) = (resident(&x)?, extents(&shape)?);
        Ok(Started::making(new_resident(), |to| {
            api::reshape(context(), x, shape, to, options)
        }))
    })
}

extendr_module! {
    mod resident;
    fn copy_matrix;
    fn reshape;
}
