//! `backsolve()` and `forwardsolve()`.

use std::ffi::CStr;

use ggmlvk_core::api::{self, Family, Form, Work};

use crate::args::{Args, Planned};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan, VALUE};

pub const OPS: &[Op] = &[
    Op::new("backsolve", Family::Solvers, |args| plan(args, c"r", true)),
    Op::new("forwardsolve", Family::Solvers, |args| {
        plan(args, c"l", false)
    }),
];

fn plan(args: &Args, triangle: &'static CStr, is_upper: bool) -> Planned<Plan> {
    let a = args.columns(triangle)?;
    let b = args.table(c"x").or_else(|_| args.columns(c"x"))?;
    let ([rows, cols], [height, sides]) = (a.shape, b.shape);
    let size = args.count(c"k", cols, rows.min(cols).min(height))?;
    let form = Form {
        upper: args.flag(c"upper.tri", is_upper)?,
        transposed: args.flag(c"transpose", false)?,
        unit: false,
    };
    let plan = Plan::new(Work::triangular(size, sides)).matrix(VALUE, [size, sides]);
    Ok(plan.run(move |launch| {
        let (a, b, x) = (
            launch.operand(a)?,
            launch.operand(b)?,
            launch.output(VALUE)?,
        );
        let call = api::trsm(context(), a, form, size, b, x, launch.options);
        launch.finish(call, Outcome::from)
    }))
}
