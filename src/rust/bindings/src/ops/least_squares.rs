//! The heavy step of `lm.fit()`, `lm.wfit()` and `glm.fit()`.

use ggmlvk_core::api::{self, Family, Projection, Work};

use super::qr::linpack;
use super::reflect::responses;
use crate::args::{Args, Planned};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan};

pub const OPS: &[Op] = &[Op::new(".lm.fit", Family::Solvers, plan)];

fn plan(args: &Args) -> Planned<Plan> {
    let x = args.matrix(c"x")?;
    let y = responses(args, x.shape[0])?;
    let pivoting = linpack(args, x)?;
    let plan = Plan::new(Work::qr(x.shape, y.shape[1]))
        .plain(c"factors", x.shape)
        .plain(c"coefficients", [x.shape[1], y.shape[1]])
        .plain(c"residuals", y.shape)
        .plain(c"effects", y.shape);
    Ok(plan.in_doubles(true).run(move |launch| {
        let fit = Projection {
            y: launch.operand(y)?,
            effects: launch.wanted(c"effects")?,
            coefficients: launch.wanted(c"coefficients")?,
            residuals: launch.wanted(c"residuals")?,
        };
        let (a, qr) = (launch.operand(x)?, launch.output(c"factors")?);
        let call = api::geqp(context(), a, pivoting, qr, Some(fit), launch.options);
        launch.finish(call, Outcome::from)
    }))
}
