//! What R asks about a job, the environment of one call that the first question has not settled.
//!
//! R changes a vector in place only while it counts no other reference, and never takes back those
//! of dead lists or of frames that a handler has seen. So only the job holds the operands and the
//! value, and it is emptied as the call ends.

use extendr_api::prelude::*;
use ggmlvk_core::api::threaded::Unfinished;

use crate::args::{variable, Args, Declined, Planned};
use crate::call::{run, Started};
use crate::caller::{Caller, Mode};
use crate::class::has_class;
use crate::ops::{self, Entry};
use crate::plan::{Launch, Plan};
use crate::rapi::{self, R_NilValue, Rboolean, CAR, CDR, SEXP, SEXPTYPE};
use crate::reply::{reply, Error, Result};
use crate::route::work_for_r;
use crate::runner::{plan_for, reason_to_leave};
use crate::sexp::{length, raw, robj, symbol};
use crate::threads::{Gate, Left, Stage};

/// The operation of a job, and its arguments as they now stand, which R may have converted.
fn reread(job: SEXP) -> Option<(Entry, Args)> {
    let field = |name| variable(job, symbol(name));
    let caller = Caller::new(field(c".caller")?);
    let args = Args::new(field(c".frame")?, Some(job), caller.mode == Mode::Resident);
    Some((ops::named(caller.name()), args))
}

fn replan(job: SEXP) -> (Entry, Planned<Plan>) {
    let Some((entry, args)) = reread(job) else {
        return (Entry::Absent, Err(Declined::NotOurs));
    };
    let plan = plan_for(entry, &args);
    args.copy_to(job);
    (entry, plan)
}

/// For `.External()`: gives a job its `value` from the threads, and returns `NULL`. Or else it gives
/// the operation that `needs_proof` first, a `reason` for R's own code to go on, or a failure.
///
/// # Safety
/// Only R may call it.
#[no_mangle]
pub unsafe extern "C" fn ggmlvk_on_threads(given: SEXP) -> SEXP {
    // SAFETY: R passes a list of pairs, whose first holds the routine itself.
    let job = unsafe { CAR(CDR(given)) };
    let found = reread(job).and_then(|(entry, args)| Some((entry.on_threads()?, args)));
    let Some((op, args)) = found else {
        return raw(&reply(|| Err::<(), _>(Error::internal("no routine"))));
    };
    let stage = args
        .setting(c".is_proof")
        .map_or(Stage::Job, |_| Stage::Proof);
    let left = match Gate::open(op, stage, &args).0 {
        // SAFETY: this is R's thread, and the value is protected until the job holds it.
        Ok(value) => unsafe {
            rapi::Rf_protect(value);
            rapi::Rf_defineVar(symbol(c"value"), value, job);
            rapi::Rf_unprotect(1);
            return R_NilValue;
        },
        Err(left) => left,
    };
    raw(&reply(|| match (reason_to_leave(&left), left) {
        (Some(reason), left) => Ok(list!(
            reason = reason,
            is_fault = matches!(left, Left::Declined(Declined::NotOurs)),
            is_choice = matches!(left, Left::Small | Left::Unwanted)
        )),
        (_, Left::NeedsProof(name)) => Ok(list!(needs_proof = name)),
        (_, Left::Unfinished(Unfinished::Failed(error))) => Err(error),
        _ => Err(Error::internal("a job was left for no reason")),
    }))
}

/// Notes whether an operation on the threads has `passed` its proof, or with `NULL` forgets that.
#[extendr]
fn set_proven(name: &str, passed: Robj) {
    if let Some(op) = ops::find(name.as_bytes()).on_threads() {
        op.set_proven(passed.as_bool());
    }
}

/// For `.External()`: what R needs to know of a job's plan, or what the package is `lacking` for it.
///
/// # Safety
/// Only R may call it.
#[no_mangle]
pub unsafe extern "C" fn ggmlvk_describe(given: SEXP) -> SEXP {
    // SAFETY: R passes a list of pairs, whose first holds the routine itself.
    let described = match replan(unsafe { CAR(CDR(given)) }) {
        (Entry::Devices(op, _), Ok(plan)) => {
            let describe = |output: &crate::plan::Output| {
                let shape = output.shape.map(|n| n as f64);
                let name = output.name.to_str().unwrap_or_default();
                (
                    name,
                    list!(shape = shape, may_stay = output.may_stay).into(),
                )
            };
            let outputs: Vec<(_, Robj)> = plan.outputs.iter().map(describe).collect();
            list!(
                family = op.family.name(),
                needs_doubles = plan.needs_doubles,
                work = work_for_r(plan.work),
                cells = plan.cells() as f64,
                weight = plan.weight() as f64,
                outputs = List::from_pairs(outputs)
            )
        }
        (_, Err(Declined::Lacking(what))) => list!(lacking = what),
        (_, declined) => list!(is_doubtful = matches!(declined, Err(Declined::Doubtful))),
    };
    raw(&described.into())
}

#[extendr]
fn job_start(options: List, job: Robj) -> Robj {
    run(&options, |loans, options| -> Result<Started> {
        let (_, plan) = replan(raw(&job));
        let plan = plan.map_err(|_| Error::internal("a job has lost its plan"))?;
        let start = plan.run.ok_or_else(|| Error::internal("no routine"))?;
        start(&mut Launch::new(
            options,
            loans,
            Some(raw(&job)),
            plan.outputs,
        ))
    })
}

/// Empties a job, and returns its `value` or else `NULL`.
#[extendr]
fn job_end(job: Robj) -> Robj {
    let value = variable(raw(&job), symbol(c"value")).map_or_else(|| ().into(), robj);
    // SAFETY: this is R's thread, and the names are protected by their `Robj`.
    unsafe {
        let names = robj(rapi::R_lsInternal3(
            raw(&job),
            Rboolean::TRUE,
            Rboolean::FALSE,
        ));
        for n in 0..names.len() as isize {
            let name = rapi::Rf_installChar(rapi::STRING_ELT(raw(&names), n));
            rapi::Rf_defineVar(name, R_NilValue, raw(&job));
        }
    }
    value
}

/// Whether each of the `given` arguments of a job is resident, if it is one of the `operands` and is
/// not `NULL`. The answers have those names.
#[extendr]
fn job_residents(job: Robj, given: Robj, operands: Robj) -> Robj {
    // SAFETY: this is R's thread, both lists of names are strings, and the results are protected.
    unsafe {
        let strings = |x: SEXP| (0..length(x) as isize).map(move |n| rapi::STRING_ELT(x, n));
        let is_operand = |&name: &SEXP| strings(raw(&operands)).any(|other| other == name);
        let found = strings(raw(&given)).filter(is_operand).filter_map(|name| {
            let value = variable(raw(&job), rapi::Rf_installChar(name))?;
            (value != R_NilValue).then(|| (name, has_class(value)))
        });
        let [flags, names] = [SEXPTYPE::LGLSXP, SEXPTYPE::STRSXP]
            .map(|kind| robj(rapi::Rf_allocVector(kind, found.clone().count() as isize)));
        for ((name, is_resident), n) in found.zip(0..) {
            *rapi::LOGICAL(raw(&flags)).offset(n) = is_resident.into();
            rapi::SET_STRING_ELT(raw(&names), n, name);
        }
        rapi::Rf_setAttrib(raw(&flags), rapi::R_NamesSymbol, raw(&names));
        flags
    }
}

/// Gives a job's `value` these attributes, in their order. R's own ways would copy it.
#[extendr]
fn job_mark(job: Robj, marks: List) {
    let value = variable(raw(&job), symbol(c"value"));
    for (name, mark) in marks.iter() {
        let name = Symbol::from_string(name);
        // SAFETY: this is R's thread, all three are protected, and the attributes suit the value.
        value.map(|value| unsafe { rapi::Rf_setAttrib(value, name.get(), raw(&mark)) });
    }
}

extendr_module! {
    mod job;
    fn job_start;
    fn job_end;
    fn job_mark;
    fn job_residents;
    fn set_proven;
}
