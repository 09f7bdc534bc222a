//! An elementwise operation on resident matrices: it stays on the host, is deferred or is launched.

use std::sync::Arc;

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, Bounds, Deferrable, Deferred, Flags, Forecast, Formula, Precision};

use crate::call::{run, Started};
use crate::cells::{formula, plain_operand};
use crate::class::has_class;
use crate::context::context;
use crate::handle::Handle;
use crate::loans::Loans;
use crate::object::{self, current_handle, is_bare, matrix_shape, plain_forms};
use crate::rapi::{SEXP, SEXPTYPE};
use crate::reply::{classed, reply, Error, Result};
use crate::sexp::{attribute, dim, is_object, length, raw, robj, type_of, TYPES};
use crate::small::{is_quick, is_small_work};
use crate::values::elements;
use crate::values::{choice, extents, Fields};
use crate::{deferred, options, registry};

const REASON: &str = "an operand is already on the GPU";

/// Whether a kernel can take `x` for a result of this `shape`, recycling it as R does.
fn fits(x: SEXP, shape: [usize; 2]) -> bool {
    let cells = shape[0] * shape[1];
    match (is_object(x), dim(x)) {
        _ if cells == 0 || type_of(x).is_none() => false,
        (true, _) => has_class(x) && matrix_shape(x) == Some(shape),
        (false, None) => (1..=cells).contains(&length(x)),
        (false, _) => matrix_shape(x) == Some(shape) || attribute(x, c"per_column").is_some(),
    }
}

#[extendr]
fn operands_fit(operands: Robj, shape: Robj) -> bool {
    extents(&shape).is_ok_and(|shape| elements(raw(&operands)).all(|x| fits(x, shape)))
}

/// What the operands' types, shapes and precisions say of the work.
struct Plan {
    glsl: Robj,
    shape: [usize; 2],
    prec: Precision,
    form: Form,
}

/// How R gets the result.
struct Form {
    kind: SEXPTYPE,
    /// The operand whose attributes the result takes, and its dimnames. There is none if R has more
    /// to do: to choose among other attributes, to change the precision or to warn of a length.
    like: Option<(Robj, Robj)>,
}

impl Plan {
    fn new(compiled: &Robj, operands: &Robj, labelled: usize) -> Option<Self> {
        let like = elements(raw(operands)).find(|&x| has_class(x))?;
        let first = current_handle(like)?.state();
        let (mut prec, mut is_usual, mut types) = (first.prec, true, Vec::new());
        for x in elements(raw(operands)) {
            types.push(type_of(x).filter(|_| fits(x, first.shape))?.0);
            if is_object(x) {
                prec = prec.max(current_handle(x)?.state().prec);
            }
            is_usual &= match length(x) == first.length() {
                true => is_object(x) && is_bare(x),
                false => first.length() % length(x) == 0,
            };
        }
        let glsl = compiled.field(&types.join(" "));
        let kind = choice(glsl.field("type").as_str()?, &TYPES).ok()?;
        let mut labelled = elements(raw(operands)).take(labelled);
        let dimnames = labelled.find_map(|x| attribute(x, c"dimnames"));
        let like = (is_usual && prec == first.prec)
            .then(|| (robj(like), dimnames.map_or_else(|| ().into(), robj)));
        Some(Self {
            glsl,
            shape: first.shape,
            prec,
            form: Form { kind, like },
        })
    }

    /// The job, the bounds of its result, and whether it has to look for what R would warn of.
    fn job(&self, operands: &Robj, loans: &mut Loans) -> Result<(Deferrable, Bounds, bool)> {
        let mut job = Deferrable::new(Arc::new(formula(&self.glsl)?), self.shape);
        let mut inputs = Vec::new();
        for x in elements(raw(operands)) {
            let bounds = if is_object(x) {
                let matrix = registry::device_copy(object::handle(&robj(x))?)?;
                job.push_deferred(matrix.clone());
                matrix.bounds()
            } else {
                let (operand, bounds) = plain_operand(&robj(x), self.shape, self.prec, loans)?;
                job.push(operand);
                bounds
            };
            inputs.push(match type_of(x).map(|known| known.1) {
                Some(SEXPTYPE::LGLSXP) => bounds.and(Bounds::UNIT),
                Some(SEXPTYPE::INTSXP) => bounds.and(Bounds::INTEGERS),
                _ => bounds,
            });
        }
        let steps = self.glsl.field("steps");
        let forecast = Forecast::new(steps.as_str().unwrap_or_default(), &inputs, self.prec);
        let checked = (!forecast.is_safe).then(|| self.glsl.field("checked"));
        let code = checked.and_then(|code| code.as_str().map(String::from));
        let is_checked = code.is_some();
        if let Some(code) = code {
            let cost = self.glsl.number("cost")?;
            job.set_formula(Arc::new(Formula::Elementwise { code, cost }));
        }
        Ok((job, forecast.bounds, is_checked))
    }
}

impl Form {
    fn value(self, matrix: Deferred, flags: Flags) -> Robj {
        let made = object::handle_for(matrix);
        let Some((like, dimnames)) = self.like.filter(|_| flags == Flags::default()) else {
            let fields = list!(handle = made, missing = flags[0], doubtful = flags[1]);
            return classed("ggmlvk_cells", fields);
        };
        let handle = Handle(raw(&made));
        handle.update(|state| state.kind = self.kind);
        object::new_object(handle, Some(raw(&like)), &[(c"dimnames", raw(&dimnames))])
    }
}

fn start(op: &str, plan: Plan, operands: &Robj, may_defer: bool) -> Result<Robj> {
    let mut loans = Loans::default();
    let (job, bounds, is_checked) = plan.job(operands, &mut loans)?;
    let options = options::current(op.into())?;
    let can_wait = may_defer && deferred::can_wait(&job, &options);
    if can_wait && !is_checked {
        let result = deferred::defer(job, &options, REASON)?.with_bounds(bounds);
        return Ok(plan.form.value(result, Flags::default()));
    }
    let given = list!(op = op, reason = REASON, prec = plan.prec.name());
    Ok(run(&given, |kept, options| {
        *kept = loans;
        let job = if can_wait {
            job.chained_job()
        } else {
            job.job()
        }?;
        let call = api::elementwise_flagging(context(), job, options);
        let value = move |(matrix, flags)| {
            plan.form
                .value(Deferred::from(matrix).with_bounds(bounds), flags)
        };
        Ok(match is_checked {
            true => Started::finishing(call, value),
            false => Started::queueing(call, value),
        })
    }))
}

/// `compiled` has the GLSL for each combination of types so far. The dimnames are the first that the
/// leading `labelled` operands have. Beside the replies of any call, this gives:
/// - the resident result;
/// - a `ggmlvk_cells`, with the result's `handle` and the kernel's flags, for R to finish;
/// - the list of the operands' plain forms, for small work;
/// - `NULL` if R has first to translate the formula, or to put the operands on their devices, or if
///   they do not fit. R then finds a route, and calls again with `is_routed`.
#[extendr]
fn elementwise(
    op: &str,
    compiled: Robj,
    operands: Robj,
    labelled: i32,
    may_defer: bool,
    is_routed: bool,
) -> Robj {
    reply(|| {
        if !is_routed && is_small_work(&operands, 0.0) {
            let forms = is_quick(&operands, 0.0).then(|| plain_forms(&operands));
            return Ok(forms.flatten().unwrap_or_else(|| ().into()));
        }
        let are_ready = || {
            registry::start_turn();
            let mut matrices = elements(raw(&operands)).filter(|&x| is_object(x));
            matrices.all(|x| current_handle(x).is_some_and(registry::use_in_turn))
        };
        match Plan::new(&compiled, &operands, labelled as usize) {
            Some(plan) if is_routed || are_ready() => start(op, plan, &operands, may_defer),
            None if is_routed => Err(Error::internal("routed operands do not fit")),
            _ => Ok(().into()),
        }
    })
}

extendr_module! {
    mod elementwise;
    fn operands_fit;
    fn elementwise;
}
