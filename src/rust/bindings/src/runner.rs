//! Plans each call of an operation, and decides at once whatever needs no device.
//!
//! The first question must take far less than a microsecond. If it cannot settle a call, R gets a
//! *job*: an environment with the arguments that the plan has read. R then routes the job, gives it
//! vectors for its outputs, starts it and waits, since all of that may raise conditions.

use std::time::Duration;

use extendr_api::prelude::*;
use ggmlvk_core::api::threaded::Unfinished;
use ggmlvk_core::api::{catching, Reason, Work};

use crate::args::{Args, Declined, Planned, TINY_CELLS};
use crate::caller::{Caller, Mode};
use crate::class::has_class;
use crate::loans::Loans;
use crate::object::{current_handle, is_bare, plain_forms, resident_result};
use crate::ops::Entry;
use crate::options::Wish;
use crate::plan::{Launch, Plan};
use crate::rapi::{self, R_NilValue, CAR, CDR, SEXP, SEXPTYPE};
use crate::reply::Error;
use crate::route::{explain, reason_for_host, WITH_OPERANDS};
use crate::sexp::{attribute, is_object, is_s4, length, raw, symbol};
use crate::threads::{Gate, Left, Stage, ThreadOp, PASS_VALUES, STANDBY_STEPS};
use crate::values::{elements, flag};
use crate::{handle::Handle, ops, options, profile, registry, report, small};

pub fn plan_for(entry: Entry, args: &Args) -> Planned<Plan> {
    let Entry::Devices(op, _) = entry else {
        return Err(Declined::NotOurs);
    };
    let mut plan = (op.plan)(args)?;
    if args.keeps && plan.may_stay() {
        plan.work = plan.work.kept();
    }
    Ok(plan)
}

/// What the first question finds.
enum Verdict {
    /// R's own code goes on.
    LeftToR,
    /// It is not protected.
    Value(SEXP),
    /// With the reason, if the work is known to belong on the host for its size.
    Job(Option<Reason>),
    JobOnThreads,
    /// A job for which the threads stand by.
    JobWithStandby(Option<Reason>),
}

impl Verdict {
    /// The `other` verdict, if only this one would end with R's own code.
    fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        let is_for_r = matches!(self, Self::LeftToR | Self::Job(Some(_)));
        match is_for_r.then(other) {
            None | Some(Self::LeftToR) => self,
            Some(verdict) => verdict,
        }
    }
}

/// The small steps inside a function such as lm() must not hide its large one in the report.
fn left_to_r(caller: Caller, name: &'static str, reason: Reason) -> Verdict {
    if caller.mode != Mode::Inner || reason != Reason::Small {
        report::left_to_r(name, explain(reason));
    }
    Verdict::LeftToR
}

fn for_threads(caller: Caller, op: &'static ThreadOp, args: &Args) -> Verdict {
    let (left, is_slight) = match Gate::open(op, Stage::Offer(caller), args) {
        (Ok(value), _) => return Verdict::Value(value),
        (Err(left), is_slight) => (left, is_slight),
    };
    let is_quiet = || !profile::is_on() && options::is_lenient();
    match left {
        Left::Declined(Declined::NotOurs) => Verdict::LeftToR,
        Left::Small => left_to_r(caller, op.name, Reason::Small),
        Left::Declined(_) | Left::Unfinished(Unfinished::Undecided(_)) if is_slight => {
            left_to_r(caller, op.name, Reason::Small)
        }
        left => match reason_to_leave(&left).filter(|_| is_quiet()) {
            Some(reason) => {
                report::left_to_r(op.name, reason);
                Verdict::LeftToR
            }
            None => Verdict::JobOnThreads,
        },
    }
}

/// Follows "because", if R's own code may simply go on.
pub fn reason_to_leave(left: &Left) -> Option<String> {
    match left {
        Left::Declined(Declined::Lacking(what)) => {
            Some(format!("the threads have no code for {what}"))
        }
        Left::Declined(_) => Some("the threads have no code for these arguments".into()),
        Left::Small => Some(explain(Reason::Small).into()),
        Left::Unwanted => Some(r#"`device` is "cpu""#.into()),
        Left::Unfinished(Unfinished::Undecided(reason)) => Some((*reason).into()),
        Left::Unfinished(Unfinished::Failed(full @ Error::Memory(_))) => {
            Some(format!("the threads failed: {full}"))
        }
        _ => None,
    }
}

fn for_plain(caller: Caller, name: &'static str, args: &Args, plan: Planned<Plan>) -> Verdict {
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
        Some(reason) if caller.is_mask() && !profile::is_on() => left_to_r(caller, name, reason),
        reason => Verdict::Job(reason),
    }
}

/// For an operation whose long work the threads take if no device is to have it.
fn with_standby(caller: Caller, name: &'static str, args: &Args, plan: Planned<Plan>) -> Verdict {
    let is_free = || caller.is_mask() && options::wish() == Ok(Wish::Auto);
    match plan {
        Ok(plan) if plan.work.scalar_steps >= STANDBY_STEPS && is_free() => {
            Verdict::JobWithStandby(reason_for_host(plan.work, true))
        }
        plan => for_plain(caller, name, args, plan),
    }
}

/// For an operation that also has a pass on the `threads`. That beats an upload, unless the result
/// would stay on the devices or the caller has asked for those.
fn for_either(
    caller: Caller,
    threads: &'static ThreadOp,
    args: &Args,
    plan: Planned<Plan>,
) -> Verdict {
    let stays = args.keeps && plan.as_ref().is_ok_and(Plan::may_stay);
    let is_small = plan.as_ref().is_ok_and(|plan| plan.cells() < PASS_VALUES);
    let on_devices = || for_plain(caller, threads.name, args, plan);
    let on_threads = || for_threads(caller, threads, args);
    if is_small || !caller.is_mask() || options::wish() != Ok(Wish::Auto) {
        on_devices()
    } else if stays {
        on_devices().or_else(on_threads)
    } else {
        on_threads().or_else(on_devices)
    }
}

fn for_adapter(caller: Caller, name: &'static str, args: &Args) -> Verdict {
    let is_short = caller.has_short_operands(args);
    match is_short.then(|| reason_for_host(Work::default(), false)) {
        Some(Some(reason)) if !profile::is_on() => left_to_r(caller, name, reason),
        reason => Verdict::Job(reason.flatten()),
    }
}

/// Queues work that needs nothing from R: its operands are alike, bare and on their devices.
fn queued(caller: Caller, name: &str, args: &Args, plan: Plan) -> Option<Robj> {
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
    let (options, mut loans) = (options::current(name.into()).ok()?, Loans::default());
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

fn for_resident(
    caller: Caller,
    name: &str,
    args: &Args,
    plan: Planned<Plan>,
    is_direct: bool,
) -> Verdict {
    let Ok(plan) = plan else {
        return Verdict::Job(None);
    };
    let is_small = small::is_small(caller.operands(args), plan.weight());
    let at_once = || match is_small {
        true => for_base_r(args, plan.cells()),
        false => queued(caller, name, args, plan),
    };
    // R meets any error again.
    let value = is_direct.then(|| catching(|| Ok(at_once())).ok()?);
    let job = Verdict::Job(is_small.then_some(Reason::Small));
    value
        .flatten()
        .map_or(job, |value| Verdict::Value(raw(&value)))
}

/// For `.Call()`, which is quicker than the first question: whether a mask's first `operand` shows
/// that R's own code gets the call.
///
/// # Safety
/// Only R may call it.
#[no_mangle]
pub unsafe extern "C" fn ggmlvk_glance(list: SEXP, operand: SEXP) -> SEXP {
    let caller = Caller::new(list);
    let is_slight = caller.is_slight(operand) && !caller.is_replaced();
    // SAFETY: this is R's thread.
    unsafe { rapi::Rf_ScalarLogical(is_slight.into()) }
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
    let caller = Caller::new(list);
    let args = Args::new(frame, None, caller.mode == Mode::Resident);
    let (entry, mut cells) = (ops::named(caller.name()), 0);
    let is_replaced = caller.is_replaced();
    let has_object = !is_replaced && caller.has(&args, is_object);
    let has_resident = has_object && caller.has(&args, has_class);
    let is_for_generic = has_object && caller.hides_generic() && caller.has(&args, is_s4);
    let verdict = match entry {
        _ if is_replaced => Verdict::Job(None),
        Entry::Devices(op, threads) => {
            let plan = plan_for(entry, &args);
            cells = plan.as_ref().map_or(0, Plan::cells);
            let is_direct = || flag(is_direct) == Some(true) && !caller.has_others(frame);
            match has_resident {
                true => for_resident(caller, op.name, &args, plan, is_direct()),
                false if plan.is_err() && is_for_generic => Verdict::Job(None),
                false => match threads {
                    Some(threads) if threads.is_standby => {
                        with_standby(caller, op.name, &args, plan)
                    }
                    Some(threads) => for_either(caller, threads, &args, plan),
                    None => for_plain(caller, op.name, &args, plan),
                },
            }
        }
        Entry::Adapter(name) => for_adapter(caller, name, &args),
        _ if has_resident || is_for_generic => Verdict::Job(None),
        Entry::Threads(op) => for_threads(caller, op, &args),
        Entry::Absent => Verdict::LeftToR,
    };
    // SAFETY: this is R's thread, and each new object is protected until the job or R holds it.
    unsafe {
        let (reason, mark) = match verdict {
            Verdict::LeftToR => return R_NilValue,
            Verdict::Value(value) => return value,
            Verdict::Job(reason) => (reason, None),
            Verdict::JobOnThreads => (None, Some(c".on_threads")),
            Verdict::JobWithStandby(reason) => (reason, Some(c".has_standby")),
        };
        let job = rapi::Rf_protect(rapi::R_NewEnv(frame, 0, 0));
        args.copy_to(job);
        let define = |name, value: Robj| rapi::Rf_defineVar(symbol(name), raw(&value), job);
        rapi::Rf_defineVar(symbol(c".caller"), list, job);
        rapi::Rf_defineVar(symbol(c".frame"), frame, job);
        define(c".cells", (cells as f64).into());
        if let Some(mark) = mark {
            define(mark, true.into());
        }
        if is_replaced {
            define(c".is_replaced", true.into());
        }
        define(c".has_resident", has_resident.into());
        define(
            c".small",
            reason.map_or(().into(), |why| (&*explain(why)).into()),
        );
        rapi::Rf_unprotect(1);
        job
    }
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
    fn holds_resident;
}
