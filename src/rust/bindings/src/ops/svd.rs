//! `svd()` and `La.svd()`.

use ggmlvk_core::api::{self, Family, Vectors, Work};

use crate::args::{require, Args, Planned, THESE_ARGUMENTS};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan};

pub const OPS: &[Op] = &[
    Op::new("svd", Family::Solvers, |args| plan(args, false)),
    Op::new("La.svd", Family::Solvers, |args| plan(args, true)),
];

/// The right vectors are the columns of `v`, or its rows if they come `as_rows`.
fn plan(args: &Args, as_rows: bool) -> Planned<Plan> {
    let x = args.classed_table(c"x")?;
    let [rows, cols] = x.shape;
    let count = |name, most: usize| {
        let count = args.number(name, rows.min(cols) as f64)?;
        require(count >= 0.0 && count.fract() == 0.0, THESE_ARGUMENTS)?;
        Ok((count as usize).min(most))
    };
    let (nu, nv) = (count(c"nu", rows)?, count(c"nv", cols)?);
    let right = if as_rows { [nv, cols] } else { [cols, nv] };
    let plan = Plan::new(Work::svd(x.shape, nu.max(nv)))
        .matrix(c"u", (nu > 0).then_some([rows, nu]))
        .matrix(c"v", (nv > 0).then_some(right));
    Ok(plan.run(move |launch| {
        let side = |count, as_rows| move |to| Vectors { count, as_rows, to };
        let u = launch.wanted(c"u")?.map(side(nu, false));
        let v = launch.wanted(c"v")?.map(side(nv, as_rows));
        let call = api::gesdd(context(), launch.operand(x)?, u, v, launch.options);
        launch.finish(call, Outcome::from)
    }))
}
