//! `qr()`.

use ggmlvk_core::api::{self, Family, Pivoting, Work};

use crate::args::{require, Args, Declined, Matrix, Planned};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan};

pub const OPS: &[Op] = &[Op::new("qr", Family::Solvers, plan)];

/// LINPACK's rule for pivots, if LINPACK would take `x` and the call's `tol`.
pub fn linpack(args: &Args, x: Matrix) -> Planned<Pivoting> {
    let tol = args.number(c"tol", 1e-7)?;
    let fits = x.shape[0] * x.shape[1] <= i32::MAX as usize;
    require(fits && tol.is_finite(), Declined::NotOurs).map(|()| Pivoting::Linpack { tol })
}

fn plan(args: &Args) -> Planned<Plan> {
    let x = args.matrix(c"x")?;
    let is_lapack = args.flag(c"LAPACK", false)?;
    let pivoting = match is_lapack {
        true => Pivoting::Lapack,
        false => linpack(args, x)?,
    };
    let plan = Plan::new(Work::qr(x.shape, 0)).plain(c"factors", x.shape);
    Ok(plan.in_doubles(!is_lapack).run(move |launch| {
        let (a, qr) = (launch.operand(x)?, launch.output(c"factors")?);
        let call = api::geqp(context(), a, pivoting, qr, None, launch.options);
        launch.finish(call, Outcome::from)
    }))
}
