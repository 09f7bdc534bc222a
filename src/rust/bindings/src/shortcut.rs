//! Prepares the commonest elementwise calls and products, since R's own code for that would take
//! several times as long as queueing the work does.
//!
//! A shortcut gives the resident result, or for small work the list of the operands' plain forms.
//! If anything is unusual, fails or has to wait, it gives `NULL`. R then makes the call in the usual
//! way, which meets any error again.

use std::sync::Arc;
use std::time::Duration;

use extendr_api::prelude::*;
use ggmlvk_core::api::{
    self, catching, Call, Deferrable, Deferred, MatrixMut, MatrixRef, Operand, Product,
};

use crate::context::context;
use crate::elementwise::formula;
use crate::handle::Handle;
use crate::loans::new_resident;
use crate::object::{
    self, attribute, current_handle, has_class, is_bare, matrix_shape, plain_forms, raw, robj,
    TYPES,
};
use crate::rapi::{R_NilValue, SEXP};
use crate::small::{elements, is_quick, is_small_work};
use crate::values::{self, choice, doubles, Fields};
use crate::{call, deferred, options, registry, report};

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

/// Gives the `job` a scalar, or a matrix with the shape and precision of `like`. R's code decides
/// which other attributes a result keeps.
fn add_operand(job: &mut Deferrable, x: SEXP, like: &Deferred) -> Option<()> {
    if object::is_object(x) {
        let fits = |matrix: &Deferred| {
            matrix.shape() == like.shape() && matrix.prec() == like.prec() && is_bare(x)
        };
        return on_devices(x).filter(fits).map(|x| job.push_deferred(x));
    }
    let is_scalar = object::length(x) == 1 && attribute(x, c"dim").is_none();
    let value = is_scalar.then(|| doubles(&robj(x)).ok())??[0];
    let overflows = value.is_finite() && like.prec().accumulator().round(value).is_infinite();
    (!overflows).then(|| job.push(Operand::Scalar(value)))
}

/// `compiled` has the GLSL for each combination of types so far. The dimnames are the first that the
/// leading `labelled` operands have. The result is computed later if it `may_wait`, and can.
#[extendr]
fn elementwise_shortcut(
    op: &str,
    compiled: Robj,
    operands: Robj,
    labelled: i32,
    may_wait: bool,
) -> Robj {
    attempt(|| {
        if is_small_work(&operands, 0.0) {
            return is_quick(&operands, 0.0).then(|| plain_forms(&operands))?;
        }
        let types = elements(&operands).map(|x| object::type_of(x).map(|known| known.0));
        let glsl = values::list(&compiled.field(&types.collect::<Option<Vec<_>>>()?.join(" ")))?;
        let kind = choice(glsl.field("type").as_str()?, &TYPES).ok()?;
        registry::start_turn();
        let like = elements(&operands).find(|&x| has_class(x))?;
        let first = on_devices(like)?;
        let mut job = Deferrable::new(Arc::new(formula(&glsl).ok()?), first.shape());
        elements(&operands).try_for_each(|x| add_operand(&mut job, x, &first))?;
        let options = options::current(op.into()).ok()?;
        let made = if may_wait && deferred::can_wait(&job, &options) {
            deferred::defer(job, &options, REASON).ok()?
        } else {
            let job = job.job().ok()?;
            queue(|to| api::elementwise(context(), job, to, &options))?
        };
        let handle = Handle(raw(&made));
        handle.update(|state| state.kind = kind);
        let mut labelled = elements(&operands).take(labelled as usize);
        let dimnames = or_null(labelled.find_map(|x| attribute(x, c"dimnames")));
        Some(object::new_object(
            handle,
            Some(like),
            &[(c"dimnames", dimnames)],
        ))
    })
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
        let dim = Robj::from(shape);
        let attributes = [(c"dim", raw(&dim))];
        Some(object::resident_result(
            Handle(raw(&made)),
            &attributes,
            Some(x),
        ))
    })
}

extendr_module! {
    mod shortcut;
    fn elementwise_shortcut;
    fn product_shortcut;
}
