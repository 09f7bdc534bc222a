//! Prepares the commonest products, since R's own code for that would take
//! several times as long as queueing the work does.
//!
//! A shortcut gives the resident result, or for small work the list of the operands' plain forms.
//! If anything is unusual, fails or has to wait, it gives `NULL`. R then makes the call in the usual
//! way, which meets any error again.

use std::time::Duration;

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, catching, Call, Deferred, MatrixMut, MatrixRef, Product};

use crate::context::context;
use crate::handle::Handle;
use crate::loans::new_resident;
use crate::object::{
    self, attribute, current_handle, has_class, matrix_shape, plain_forms, raw, HOME,
};
use crate::rapi::{R_NilValue, SEXP};
use crate::small::{elements, is_quick, is_small_work};
use crate::{call, options, registry, report};

const REASON: &str = "an operand is already on the GPU";

fn attempt(shortcut: impl FnOnce() -> Option<Robj>) -> Robj {
    catching(|| Ok(shortcut()))
        .ok()
        .flatten()
        .unwrap_or_else(|| ().into())
}

/// The device copy of `x`, if that is a resident matrix that has a usable one.
fn on_devices(x: SEXP) -> Option<Deferred> {
    let handle =
        current_handle(x).filter(|&handle| has_class(x) && registry::use_in_turn(handle))?;
    registry::device_copy(handle)
        .ok()
        .filter(|matrix| !matrix.shape().contains(&0))
}

/// Queues a call, and returns the handle of its result.
fn queue(start: impl FnOnce(MatrixMut) -> Call<()>) -> Option<Robj> {
    let to = new_resident();
    let mut call = start(to.clone());
    call.advance(Duration::ZERO).ok()??;
    report::follow(call.watch(), REASON);
    call.detach();
    Some(call::values(&to))
}

fn or_null(x: Option<SEXP>) -> SEXP {
    // SAFETY: R's `NULL` is always alive.
    x.unwrap_or(unsafe { R_NilValue })
}

/// `op` is `%*%`, `crossprod` or `tcrossprod`, and `operands` has one or two.
#[extendr]
fn product_shortcut(op: &str, operands: Robj) -> Robj {
    attempt(|| {
        let transposed = [op == "crossprod", op == "tcrossprod"];
        let (x, y) = (elements(&operands).next()?, elements(&operands).last()?);
        // A plain vector counts as one row on the left, and as one column on the right.
        let extent = |x, margin: bool| match matrix_shape(x) {
            Some(shape) => Some(shape[usize::from(margin)] as i32),
            None => (!object::is_object(x)).then_some(1),
        };
        let shape = [extent(x, transposed[0])?, extent(y, !transposed[1])?];
        let cells = f64::from(shape[0]) * f64::from(shape[1]);
        if is_small_work(&operands, cells) {
            return is_quick(&operands, cells).then(|| plain_forms(&operands))?;
        }
        registry::start_turn();
        let unlabelled = |x| on_devices(x).filter(|_| attribute(x, c"dimnames").is_none());
        let (a, b) = (unlabelled(x)?, unlabelled(y)?);
        if a.prec() != b.prec() || extent(x, !transposed[0]) != extent(y, transposed[1]) {
            return None;
        }
        let (a, b) = (a.compute().ok()?, b.compute().ok()?);
        let b = (operands.len() == 2).then_some(MatrixRef::Resident(b));
        let product = Product::new(MatrixRef::Resident(a), b, transposed);
        let options = options::current(op.into()).ok()?;
        let made = queue(|to| api::gemm(context(), product, to, &options))?;
        let (dim, home) = (Robj::from(shape), or_null(attribute(x, HOME)));
        Some(object::new_object(
            Handle(raw(&made)),
            None,
            &[(c"dim", raw(&dim)), (HOME, home)],
        ))
    })
}

extendr_module! {
    mod shortcut;
    fn product_shortcut;
}
