//! Prepares the commonest elementwise call and its result, since R's own code for that would take
//! several times as long as queueing the work does.

use std::ffi::CStr;
use std::sync::Arc;
use std::time::Duration;

use extendr_api::prelude::*;
use extendr_ffi::{R_NilValue, R_do_slot, R_do_slot_assign, Rf_getAttrib, Rf_install, SEXP};
use ggmlvk_core::api::{self, catching, Elementwise, Operand};

use crate::context::context;
use crate::elementwise::{formula, operand};
use crate::loans::{new_resident, Loans};
use crate::registry::{resident, resident_absent};
use crate::values::{self, Fields};
use crate::{call, options, report};

// R objects are opaque, and only ever passed by pointer.
#[allow(improper_ctypes)]
extern "C" {
    fn Rf_shallow_duplicate(x: SEXP) -> SEXP;
}

/// `x` must be a `ggmlvk_matrix`.
fn slot(x: &Robj, name: &CStr) -> Robj {
    // SAFETY: this is R's thread, and the class has the slot.
    unsafe { Robj::from_sexp(R_do_slot(x.get(), Rf_install(name.as_ptr()))) }
}

fn is_scaled(x: &Robj) -> bool {
    // SAFETY: this is R's thread, and neither attribute is made on demand.
    let has =
        |name: &CStr| unsafe { Rf_getAttrib(x.get(), Rf_install(name.as_ptr())) != R_NilValue };
    has(c"scaled:center") || has(c"scaled:scale")
}

/// The R type of a resident matrix or a plain scalar.
fn type_of(x: &Robj) -> Option<&'static str> {
    const TYPES: [&str; 3] = ["double", "integer", "logical"];
    // R's code decides which of the attributes of `scale()` a result keeps.
    if is_scaled(x) {
        return None;
    }
    let class = x.get_attrib(class_symbol());
    let index = match x.rtype() {
        Rtype::S4 if class.as_ref()?.as_str()? == "ggmlvk_matrix" => {
            let name = slot(x, c".type");
            return TYPES.into_iter().find(|known| name.as_str() == Some(known));
        }
        Rtype::Doubles => 0,
        Rtype::Integers => 1,
        Rtype::Logicals => 2,
        _ => return None,
    };
    (x.len() == 1 && class.is_none() && x.get_attrib(dim_symbol()).is_none()).then(|| TYPES[index])
}

fn shortcut(op: &str, compiled: &List, list: List, labelled: usize) -> Option<Robj> {
    let given: Vec<_> = list.values().collect();
    let types = given.iter().map(type_of).collect::<Option<Vec<_>>>()?;
    let key = types.join(" ");
    let glsl = values::list(&compiled.field(&key))?;
    let is_resident = |x: &&Robj| x.rtype() == Rtype::S4;
    let like = given.iter().find(is_resident)?;
    if !resident_absent(list).is_empty() {
        return None;
    }
    let first = resident(like).ok()?;
    let (shape, prec) = (first.shape(), first.prec());
    let is_alike = |x: &Operand| match x {
        Operand::Matrix(x) => x
            .resident()
            .is_some_and(|x| x.shape() == shape && x.prec() == prec),
        Operand::Scalar(_) => true,
    };
    let mut loans = Loans::default();
    let operands = given
        .iter()
        .map(|x| operand(x, shape[0], prec, &mut loans).ok().filter(is_alike));
    let job = Elementwise {
        operands: operands
            .collect::<Option<_>>()
            .filter(|_| !shape.contains(&0))?,
        formula: Arc::new(formula(&glsl).ok()?),
        shape,
    };
    let to = new_resident();
    let mut call = api::elementwise(
        context(),
        job,
        to.clone(),
        &options::current(op.into()).ok()?,
    );
    call.advance(Duration::ZERO).ok()??;
    report::follow(call.watch(), "an operand is already on the GPU");
    call.detach();
    let values = call::values(&to);
    let labels = given.iter().take(labelled).filter(is_resident);
    let labels = labels.map(|x| slot(x, c".labels")).find(|x| x.len() > 0);
    let slots = [
        (c".values", values),
        (c".labels", labels.unwrap_or_else(|| List::new(0).into())),
        (c".type", glsl.field("type")),
    ];
    // SAFETY: this is R's thread, and each object is protected by its `Robj`.
    unsafe {
        let result = Robj::from_sexp(Rf_shallow_duplicate(like.get()));
        for (name, value) in slots {
            R_do_slot_assign(result.get(), Rf_install(name.as_ptr()), value.get());
        }
        Some(result)
    }
}

/// The resident result, if the operands are scalars and like matrices that are on their devices,
/// `compiled` has the GLSL for their types, and nothing fails or has to wait. Otherwise `NULL`,
/// and R makes the call in the usual way, which meets any error again.
#[extendr]
fn elementwise_shortcut(op: &str, compiled: List, operands: List, labelled: i32) -> Robj {
    catching(|| Ok(shortcut(op, &compiled, operands, labelled as usize)))
        .ok()
        .flatten()
        .unwrap_or_else(|| ().into())
}

extendr_module! {
    mod elementwise_shortcut;
    fn elementwise_shortcut;
}
