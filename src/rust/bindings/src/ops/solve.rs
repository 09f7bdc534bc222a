//! `solve()`.

use ggmlvk_core::api::{self, Family, Precision, Work};

use crate::args::{require, Args, Declined, Planned};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan, VALUE};

pub const OPS: &[Op] = &[Op::new("solve", Family::Solvers, plan)];

fn plan(args: &Args) -> Planned<Plan> {
    let a = args.square(c"a")?;
    let b = args.get(c"b").map(|_| args.columns(c"b")).transpose()?;
    let shape @ [rows, sides] = b.unwrap_or(a).shape;
    require(rows == a.shape[0], Declined::NotOurs)?;
    let tol = args.get(c"tol").map(|_| args.number(c"tol", 0.0));
    let tol = tol.transpose()?;
    let plan = Plan::new(Work::lu(rows, sides)).matrix(VALUE, shape);
    Ok(plan.run(move |launch| {
        let epsilon = match launch.options.prec {
            None | Some(Precision::F64) => f64::EPSILON,
            Some(_) => f32::EPSILON.into(),
        };
        let (a, b, x) = (
            launch.operand(a)?,
            launch.optional(b)?,
            launch.output(VALUE)?,
        );
        let call = api::gesv(context(), a, b, tol.unwrap_or(epsilon), x, launch.options);
        launch.finish(call, Outcome::from)
    }))
}
