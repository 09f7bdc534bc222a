//! The first question of a masked function, whose answer must take far less than a microsecond.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, forked, Precision, Reason};

use crate::context::context;
use crate::object::{has_class, is_object, length, raw, word};
use crate::options::{self, wish, Wish};
use crate::rapi::{self, R_NilValue, Rboolean, CAR, CDR, SEXP, SEXPTYPE, TYPEOF};
use crate::reply::reply;
use crate::route::explain;
use crate::small::elements;
use crate::{profile, report, workload};

/// A mask may outlive the acceleration, or be sent to another process. It then does nothing.
static ON: AtomicBool = AtomicBool::new(false);
static HAS_DEVICE: AtomicBool = AtomicBool::new(false);

#[extendr]
fn masks_switch(on: bool, has_device: bool) {
    HAS_DEVICE.store(has_device, Relaxed);
    ON.store(on, Relaxed);
}

fn is_s4(x: SEXP) -> bool {
    // SAFETY: `x` is alive.
    is_object(x) && unsafe { rapi::Rf_isS4(x) == Rboolean::TRUE }
}

/// Whether a product that no device could take will probably fail. R's code then has to word the
/// primitive's error with the user's call.
fn is_mistake(mut operands: impl Iterator<Item = SEXP>) -> bool {
    // SAFETY: each operand is alive.
    operands.all(|x| match unsafe { TYPEOF(x) } {
        SEXPTYPE::VECSXP => true,
        SEXPTYPE::CPLXSXP => false,
        _ => !is_object(x),
    })
}

/// Why the call stays on the host, if that can be told at once.
fn reason_for_host(work: api::Work) -> Option<Reason> {
    wish().ok().filter(|wish| *wish == Wish::Auto)?;
    if !HAS_DEVICE.load(Relaxed) {
        return Some(Reason::NoDevice);
    }
    let reason = api::reason_for_host(context(), work, Precision::F64).ok()?;
    reason.or_else(|| forked().then_some(Reason::Forked))
}

/// Whether the package has to look at a call. `.External()` passes the function's name, the mask's
/// mode and the operands.
///
/// # Safety
/// Only R may call it.
#[no_mangle]
pub unsafe extern "C" fn ggmlvk_may_gain(arguments: SEXP) -> SEXP {
    // SAFETY: R passes a list of pairs, whose first holds the routine itself.
    let mut all = std::iter::successors(Some(arguments), |&pair| unsafe {
        Some(CDR(pair)).filter(|&rest| rest != R_NilValue)
    })
    // SAFETY: as above.
    .map(|pair| unsafe { CAR(pair) })
    .skip(1);
    let mut answer = || {
        let (name, mode) = (word(all.next()?)?, word(all.next()?)?);
        if all.clone().any(is_s4) {
            return Some(true);
        }
        let Some(work) = workload::of_mask(name, mode == b"resident", all.clone()) else {
            let is_product = matches!(name, b"%*%" | b"crossprod" | b"tcrossprod");
            return Some(is_product && is_mistake(all.clone()));
        };
        let Some(reason) = reason_for_host(work).filter(|_| !profile::is_on()) else {
            return Some(true);
        };
        // The small steps inside a function such as lm() must not hide its large one.
        if mode != b"inner" {
            report::left_to_r(std::str::from_utf8(name).ok()?, &explain(reason));
        }
        Some(false)
    };
    let may_gain = ON.load(Relaxed) && answer() == Some(true);
    // SAFETY: R keeps its logical constants alive.
    unsafe { rapi::Rf_ScalarLogical(may_gain.into()) }
}

/// Gets the best device ready while the script goes on.
#[extendr]
fn prepare_device() -> Robj {
    reply(|| api::prepare(context(), &options::current("prepare".into())?))
}

/// Whether a device could take this call of a masked function.
#[extendr]
fn has_work(name: &str, operands: Robj) -> bool {
    workload::of_call(name.as_bytes(), elements(&operands)).is_some()
}

/// Whether `x` is a resident matrix, or a list with one at any depth.
#[extendr]
fn holds_resident(x: Robj) -> bool {
    let mut unseen = vec![raw(&x)];
    while let Some(x) = unseen.pop() {
        if has_class(x) {
            return true;
        }
        // SAFETY: `x` is alive, and is indexed only if it is a list.
        unsafe {
            if TYPEOF(x) == SEXPTYPE::VECSXP {
                unseen.extend((0..length(x) as isize).map(|n| rapi::VECTOR_ELT(x, n)));
            }
        }
    }
    false
}

extendr_module! {
    mod masks;
    fn masks_switch;
    fn prepare_device;
    fn has_work;
    fn holds_resident;
}
