//! Prepares the commonest elementwise call and its result, since R's own code for that would take
//! several times as long as queueing the work does.

use std::sync::Arc;
use std::time::Duration;

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, catching, Elementwise, Operand};

use crate::context::context;
use crate::elementwise::{formula, operand};
use crate::handle::Handle;
use crate::loans::{new_resident, Loans};
use crate::object::{self, attribute, current_handle, has_class, is_bare, raw, resident, TYPES};
use crate::residence::resident_absent;
use crate::small::is_small_work;
use crate::values::{self, choice, Fields};
use crate::{call, options, report};

/// The R type of a resident matrix or a plain scalar. R's code decides which other attributes a
/// result keeps.
fn type_of(x: &Robj) -> Option<&'static str> {
    let x = raw(x);
    let is_usual = match has_class(x) {
        true => current_handle(x).is_some() && is_bare(x),
        false => object::length(x) == 1 && !object::is_object(x) && attribute(x, c"dim").is_none(),
    };
    object::type_of(x).filter(|_| is_usual).map(|known| known.0)
}

fn shortcut(op: &str, compiled: &List, list: List, labelled: usize) -> Option<Robj> {
    if is_small_work(list.clone().into(), 0.0) {
        return None;
    }
    let given: Vec<_> = list.values().collect();
    let types = given.iter().map(type_of).collect::<Option<Vec<_>>>()?;
    let key = types.join(" ");
    let glsl = values::list(&compiled.field(&key))?;
    let is_resident = |x: &&Robj| has_class(raw(x));
    let like = given.iter().find(is_resident)?;
    let kind = choice(glsl.field("type").as_str()?, &TYPES).ok()?;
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
    let made = call::values(&to);
    let handle = Handle(raw(&made));
    handle.update(|state| state.kind = kind);
    let mut labelled = given.iter().take(labelled).filter(is_resident);
    let dimnames = labelled.find_map(|x| attribute(raw(x), c"dimnames"));
    let dimnames = [(c"dimnames", dimnames.unwrap_or(raw(&Robj::from(()))))];
    Some(object::new_object(handle, Some(raw(like)), &dimnames))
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
