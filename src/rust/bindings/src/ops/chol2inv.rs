//! `chol2inv()`.

use ggmlvk_core::api::{self, Family, Work};

use crate::args::{Args, Planned};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan, VALUE};

pub const OPS: &[Op] = &[Op::new("chol2inv", Family::Solvers, plan)];

fn plan(args: &Args) -> Planned<Plan> {
    let x = args.matrix(c"x")?;
    let [rows, cols] = x.shape;
    let size = args.count(c"size", cols, rows.min(cols))?;
    let plan = Plan::new(Work::cholesky(size, true)).matrix(VALUE, [size; 2]);
    Ok(plan.run(move |launch| {
        let (u, to) = (launch.operand(x)?, launch.output(VALUE)?);
        let call = api::potri(context(), u, size, to, launch.options);
        launch.finish(call, Outcome::from)
    }))
}
