//! The commonest elementwise call in one step, since R's own code for it would take several times
//! as long as queueing does.

use std::ffi::CStr;
use std::sync::Arc;

use extendr_api::prelude::*;
use extendr_ffi::{R_NilValue, R_do_slot, R_do_slot_assign, Rf_getAttrib, Rf_install, SEXP};
use ggmlvk_core::linalg::cells::{Cells, Operand};

use crate::cells::{formula, operand};
use crate::registry::{resident, resident_absent};
use crate::task::queued;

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

fn direct(op: &str, compiled: &List, list: List, labelled: usize) -> Option<Robj> {
    let given: Vec<_> = list.values().collect();
    let types = given.iter().map(type_of).collect::<Option<Vec<_>>>()?;
    let key = types.join(" ");
    let at = compiled.names()?.position(|name| name == key)?;
    let glsl = List::try_from(compiled.elt(at).ok()?).ok()?;
    let is_resident = |x: &&Robj| x.rtype() == Rtype::S4;
    let like = given.iter().find(is_resident)?;
    if !resident_absent(list).is_empty() {
        return None;
    }
    let first = resident(like).ok()?;
    let (shape, prec) = ([first.rows, first.cols], first.prec);
    let operands = given.iter().map(|x| {
        operand(x, first.rows, prec, None).ok().filter(|x| match x {
            Operand::Resident(x) => [x.rows, x.cols] == shape && x.prec == prec,
            _ => true,
        })
    });
    let cells = Cells {
        operands: operands
            .collect::<Option<_>>()
            .filter(|_| !shape.contains(&0))?,
        formula: Arc::new(formula(&glsl).ok()?),
        shape,
        prec,
    };
    let values = queued(op, |token| cells.compute(&first.placement, token));
    if !values.is_real() {
        return None;
    }
    let labels = given.iter().take(labelled).filter(is_resident);
    let labels = labels.map(|x| slot(x, c".labels")).find(|x| x.len() > 0);
    let slots = [
        (c".values", values),
        (c".labels", labels.unwrap_or_else(|| List::new(0).into())),
        (c".type", glsl.elt(2).ok()?),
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
/// `compiled` has the GLSL for their types, and nothing fails. Otherwise `NULL`, and
/// `planned_cells()` in R starts afresh.
#[extendr]
fn cells_direct(op: &str, compiled: List, operands: List, labelled: i32) -> Robj {
    direct(op, &compiled, operands, labelled as usize).unwrap_or_else(|| ().into())
}

extendr_module! {
    mod cells_direct;
    fn cells_direct;
}
