//! `chol()`.

use ggmlvk_core::api::{self, Cholesky, Family, Work};

use crate::args::{require, Args, Declined, Planned};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan, DONE, NOT_FINITE, VALUE};

pub const OPS: &[Op] = &[Op::new("chol", Family::Solvers, plan)];

fn plan(args: &Args) -> Planned<Plan> {
    let x = args.square(c"x")?;
    let pivots = args.flag(c"pivot", false)?;
    require(!pivots, Declined::Lacking("`pivot = TRUE`"))?;
    let plan = Plan::new(Work::cholesky(x.shape[0], false)).matrix(VALUE, x.shape);
    Ok(plan.run(move |launch| {
        let (a, u) = (launch.operand(x)?, launch.output(VALUE)?);
        launch.finish(api::potrf(context(), a, u, launch.options), outcome)
    }))
}

fn outcome(found: Cholesky) -> Outcome {
    match found {
        Cholesky::Factored => DONE,
        Cholesky::NotFinite => NOT_FINITE,
        Cholesky::NotPositiveDefinite { order } => Outcome::Refused("indefinite", order as f64),
    }
}
