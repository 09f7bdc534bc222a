//! `t()`.

use ggmlvk_core::api::{self, Family, Work};

use crate::args::{require, usual_shape, Args, Declined, Matrix, Planned};
use crate::class::has_class;
use crate::context::context;
use crate::plan::{Op, Outcome, Plan, VALUE};
use crate::rapi::{SEXP, SEXPTYPE};
use crate::sexp::{attribute, type_of};

pub const OPS: &[Op] = &[Op::new("t", Family::Copies, plan)];

/// R gives the transpose of a time series a `tsp` that does not fit it, which only its own code can.
pub fn is_series(x: SEXP) -> bool {
    attribute(x, c"tsp").is_some()
}

fn plan(args: &Args) -> Planned<Plan> {
    let value = args.required(c"x")?;
    let shape @ [rows, cols] = usual_shape(value)?;
    let is_double = type_of(value).is_some_and(|known| known.1 == SEXPTYPE::REALSXP);
    let plan = Plan::new(Work::pass(rows * cols, rows * cols, 5.0));
    // A plain matrix is transposed for R's own code.
    let plan = match has_class(value) {
        true => plan.matrix(VALUE, [cols, rows]),
        false => {
            require(!is_series(value), Declined::NotOurs)?;
            require(is_double, Declined::Lacking("integer or logical cells"))?;
            plan.plain(VALUE, [cols, rows])
        }
    };
    Ok(plan.certain().run(move |launch| {
        let (x, to) = (
            launch.operand(Matrix { value, shape })?,
            launch.output(VALUE)?,
        );
        launch.queue(
            api::transpose(context(), x, to, launch.options),
            Outcome::from,
        )
    }))
}
