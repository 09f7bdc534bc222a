//! `determinant()`.

use ggmlvk_core::api::{self, Family, Lu, Work};

use crate::args::{Args, Planned};
use crate::context::context;
use crate::plan::{from_one, Op, Outcome, Plan, NOT_FINITE};

pub const OPS: &[Op] = &[Op::new("determinant", Family::Solvers, plan)];

fn plan(args: &Args) -> Planned<Plan> {
    let x = args.square(c"x")?;
    args.flag(c"logarithm", true)?;
    Ok(Plan::new(Work::lu(x.shape[0], 0)).run(move |launch| {
        let call = api::getrf(context(), launch.operand(x)?, None, launch.options);
        launch.finish(call, outcome)
    }))
}

fn outcome(found: Lu) -> Outcome {
    match found {
        Lu::Factored { pivots, diagonal } => Outcome::Done(vec![
            ("pivots", from_one(pivots)),
            ("diagonal", diagonal.into()),
        ]),
        Lu::NotFinite => NOT_FINITE,
    }
}
