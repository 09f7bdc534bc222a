//! Plans each call of an operation, and decides at once whatever needs no device.
//!
//! The first question must take far less than a microsecond. If it cannot settle a call, R gets a
//! *job*: an environment with the arguments that the plan has read. R then routes the job, gives it
//! vectors for its outputs, starts it and waits, since all of that may raise conditions.
//!
//! R changes a vector in place only while it counts no other reference, and never takes back those
//! of dead lists or of frames that a handler has seen. So only the job holds the operands and the
//! value, and it is emptied as the call ends.

use std::time::Duration;

use extendr_api::prelude::*;
use ggmlvk_core::api::{catching, Reason, Work};

use crate::args::{is_given, variable, Args, Declined, Planned};
use crate::call::{run, Started};
use crate::class::has_class;
use crate::loans::Loans;
use crate::object::{current_handle, is_bare, plain_forms, resident_result};
use crate::plan::{Launch, Op, Plan};
use crate::rapi::{self, R_NilValue, Rboolean, CAR, CDR, SEXP, SEXPTYPE, TYPEOF, VECTOR_ELT};
use crate::reply::{Error, Result};
use crate::route::{explain, reason_for_host, work_for_r, WITH_OPERANDS};
use crate::sexp::{attribute, is_object, is_s4, length, raw, robj, symbol, word};
use crate::values::elements;
use crate::{handle::Handle, ops, options, profile, registry, report, small};

/// A call with no longer operand is left to R for its size, whatever else stands in the way.
const TINY_CELLS: usize = 4096;

/// What `new_caller()` in R says of the function that makes a call.
struct Caller<'a> {
    name: &'a str,
    /// "plain", "resident" or "inner" for a mask, and otherwise "method".
    mode: &'a [u8],
    /// Symbols, or a call that lists the dots.
    operands: SEXP,
    /// The symbols of the arguments that no plan reads.
    others: SEXP,
    /// Whether another class of first operand has its own method, which may not evaluate the rest.
    dispatches: bool,
    /// Whether it hides a generic of this package's, which must get any S4 operand.
    hides_generic: bool,
}

impl Caller<'_> {
    fn read(list: SEXP) -> Self {
        // SAFETY: R passes such a list, which outlives the call.
        let field = |n| unsafe { VECTOR_ELT(list, n) };
        Self {
            name: std::str::from_utf8(word(field(0)).unwrap_or_default()).unwrap_or_default(),
            mode: word(field(1)).unwrap_or_default(),
            operands: field(2),
            others: field(3),
            dispatches: crate::values::flag(field(4)) == Some(true),
            hides_generic: crate::values::flag(field(5)) == Some(true),
        }
    }

    fn is_mask(&self) -> bool {
        self.mode != b"method"
    }

    fn op(&self) -> Planned<&'static Op> {
        ops::find(self.name.as_bytes()).ok_or(Declined::NotOurs)
    }

    fn plan(&self, args: &Args) -> Planned<Plan> {
        let mut plan = (self.op()?.plan)(args)?;
        if args.keeps && plan.outputs.iter().any(|output| output.may_stay) {
            plan.work = plan.work.kept();
        }
        Ok(plan)
    }

    /// The operands that were given, which this evaluates.
    fn operands<'a>(&self, args: &'a Args) -> impl Iterator<Item = SEXP> + Clone + 'a {
        elements(self.operands).filter_map(|name| args.by_symbol(name))
    }

    /// Whether any operand `is` so, of those that R's own code is sure to evaluate.
    fn has(&self, args: &Args, frame: SEXP, is: fn(SEXP) -> bool) -> bool {
        // SAFETY: the caller's list keeps its operands alive.
        if unsafe { TYPEOF(self.operands) } == SEXPTYPE::LANGSXP {
            // SAFETY: this is R's thread, and the list of the dots is read before R next allocates.
            return elements(unsafe { rapi::Rf_eval(self.operands, frame) }).any(is);
        }
        let is_foreign = |x| self.dispatches && is_object(x) && !has_class(x);
        let mut found = false;
        for (n, x) in self.operands(args).enumerate() {
            found |= is(x);
            if n == 0 && is_foreign(x) {
                break;
            }
        }
        found
    }
}

/// What the first question finds.
enum Verdict {
    /// R's own code goes on.
    LeftToR,
    Value(Robj),
    /// With the reason, if the work is known to belong on the host for its size.
    Job(Option<Reason>),
}

fn for_plain(caller: &Caller, args: &Args, plan: Planned<Plan>) -> Verdict {
    let is_tiny = || {
        caller
            .operands(args)
            .all(|x| length(x) <= TINY_CELLS && !is_object(x))
    };
    let reason = match plan {
        Ok(plan) => reason_for_host(plan.work, caller.is_mask()),
        Err(Declined::NotOurs) if caller.is_mask() => return Verdict::LeftToR,
        Err(Declined::Lacking(_)) if caller.is_mask() && is_tiny() => {
            reason_for_host(Work::default(), false)
        }
        Err(_) => None,
    };
    match reason {
        Some(reason) if caller.is_mask() && !profile::is_on() => {
            // The small steps inside a function such as lm() must not hide its large one.
            if caller.mode != b"inner" || reason != Reason::Small {
                report::left_to_r(caller.name, &explain(reason));
            }
            Verdict::LeftToR
        }
        reason => Verdict::Job(reason),
    }
}

/// Queues work that needs nothing from R: its operands are alike, bare and on their devices.
fn queued(caller: &Caller, args: &Args, plan: Plan) -> Option<Robj> {
    registry::start_turn();
    let like = caller.operands(args).next()?;
    let state = current_handle(like)?.state();
    let is_ready = |x| {
        let is_alike = |handle: Handle| handle.state().prec == state.prec;
        let handle = current_handle(x).filter(|&handle| has_class(x) && is_alike(handle));
        handle.is_some_and(registry::use_in_turn)
            && is_bare(x)
            && attribute(x, c"dimnames").is_none()
    };
    let is_usual = plan.is_certain && plan.cells() > 0 && state.kind == SEXPTYPE::REALSXP;
    let shape = plan.outputs.first().filter(|_| is_usual)?.shape;
    caller.operands(args).all(is_ready).then_some(())?;
    let (options, mut loans) = (options::current(caller.name.into()).ok()?, Loans::default());
    let mut started = plan.run?(&mut Launch::new(&options, &mut loans, None, plan.outputs)).ok()?;
    let found = started.advance(Duration::ZERO, true).ok()??;
    report::follow(started.watch(), WITH_OPERANDS);
    let (handle, dim) = (
        elements(raw(&found)).next()?,
        Robj::from(shape.map(|n| n as i32)),
    );
    let attributes = [(c"dim", raw(&dim))];
    Some(resident_result(Handle(handle), &attributes, Some(like)))
}

/// The arguments, with plain forms for resident ones, if base R can simply be given those.
fn for_base_r(args: &Args, cells: usize) -> Option<Robj> {
    let given = args.as_list();
    small::is_quick(&given, cells as f64).then(|| plain_forms(&given))?
}

fn for_resident(caller: &Caller, args: &Args, plan: Planned<Plan>, is_direct: bool) -> Verdict {
    let Ok(plan) = plan else {
        return Verdict::Job(None);
    };
    let is_small = small::is_small(caller.operands(args), plan.weight());
    let at_once = || match is_small {
        true => for_base_r(args, plan.cells()),
        false => queued(caller, args, plan),
    };
    // R meets any error again.
    let value = is_direct.then(|| catching(|| Ok(at_once())).ok()?);
    let job = Verdict::Job(is_small.then_some(Reason::Small));
    value.flatten().map_or(job, Verdict::Value)
}

/// The first question. `.External2()` passes a caller, whether a method may do without a job, and
/// the caller's frame. The answer is `NULL` for R's own code, or a job. Without one, it is the
/// call's value, or for small work the list of the plain arguments.
///
/// # Safety
/// Only R may call it.
#[no_mangle]
pub unsafe extern "C" fn ggmlvk_offer(_: SEXP, _: SEXP, given: SEXP, frame: SEXP) -> SEXP {
    // SAFETY: R passes a list of pairs, whose first holds the routine itself.
    let (list, is_direct) = unsafe { (CAR(CDR(given)), CAR(CDR(CDR(given)))) };
    let caller = Caller::read(list);
    let args = Args::new(frame, None, caller.mode == b"resident");
    let has_resident = caller.has(&args, frame, has_class);
    let is_direct = has_resident
        && crate::values::flag(is_direct) == Some(true)
        && !elements(caller.others).any(|name| is_given(frame, name));
    let plan = caller.plan(&args);
    let cells = plan.as_ref().map_or(0, Plan::cells);
    let verdict = match has_resident {
        true => for_resident(&caller, &args, plan, is_direct),
        false if plan.is_err() && caller.hides_generic && caller.has(&args, frame, is_s4) => {
            Verdict::Job(None)
        }
        false => for_plain(&caller, &args, plan),
    };
    // SAFETY: this is R's thread, and each new object is protected until the job or R holds it.
    unsafe {
        let reason = match verdict {
            Verdict::LeftToR => return R_NilValue,
            Verdict::Value(value) => return raw(&value),
            Verdict::Job(reason) => reason,
        };
        let job = rapi::Rf_protect(rapi::R_NewEnv(frame, 0, 0));
        args.copy_to(job);
        let define = |name, value: Robj| rapi::Rf_defineVar(symbol(name), raw(&value), job);
        rapi::Rf_defineVar(symbol(c".caller"), list, job);
        rapi::Rf_defineVar(symbol(c".frame"), frame, job);
        define(c".cells", (cells as f64).into());
        define(c".has_resident", has_resident.into());
        define(
            c".small",
            reason.map_or(().into(), |why| (&*explain(why)).into()),
        );
        rapi::Rf_unprotect(1);
        job
    }
}

/// The plan for a job as it now stands, whose arguments R may have converted.
fn replan(job: SEXP) -> (Planned<&'static Op>, Planned<Plan>) {
    let field = |name| variable(job, symbol(name));
    let (Some(caller), Some(frame)) = (field(c".caller").map(Caller::read), field(c".frame"))
    else {
        return (Err(Declined::NotOurs), Err(Declined::NotOurs));
    };
    let args = Args::new(frame, Some(job), caller.mode == b"resident");
    let plan = caller.plan(&args);
    args.copy_to(job);
    (caller.op(), plan)
}

/// For `.External()`: what R needs to know of a job's plan, or what the package is `lacking` for it.
///
/// # Safety
/// Only R may call it.
#[no_mangle]
pub unsafe extern "C" fn ggmlvk_describe(given: SEXP) -> SEXP {
    // SAFETY: R passes a list of pairs, whose first holds the routine itself.
    let described = match replan(unsafe { CAR(CDR(given)) }) {
        (Ok(op), Ok(plan)) => {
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

/// Whether `x` is a resident matrix, or a list with one at any depth.
#[extendr]
fn holds_resident(x: Robj) -> bool {
    let mut unseen = vec![raw(&x)];
    while let Some(x) = unseen.pop() {
        if has_class(x) {
            return true;
        }
        unseen.extend(elements(x));
    }
    false
}

extendr_module! {
    mod runner;
    fn job_start;
    fn job_end;
    fn holds_resident;
}
