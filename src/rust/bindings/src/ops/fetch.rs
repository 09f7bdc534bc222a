//! Brings R the resident matrix that an operation has put together.

use ggmlvk_core::api::{self, Family, Work};

use crate::args::{Args, Planned};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan, VALUE};

pub const OPS: &[Op] = &[Op::new("fetch", Family::Copies, plan)];

fn plan(args: &Args) -> Planned<Plan> {
    let x = args.matrix(c"x")?;
    let plan = Plan::new(Work::default()).plain(VALUE, x.shape);
    Ok(plan.run(move |launch| {
        let (from, to) = (launch.operand(x)?, launch.output(VALUE)?);
        let call = api::copy(context(), from, 0..x.shape[0], to, launch.options);
        launch.finish(call, Outcome::from)
    }))
}
