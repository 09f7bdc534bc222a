//! `eigen()` of a symmetric matrix.

use ggmlvk_core::api::{self, Family, Work};

use crate::args::{require, Args, Declined, Matrix, Planned};
use crate::class::has_class;
use crate::context::context;
use crate::plan::{Op, Outcome, Plan};
use crate::rapi::{REAL_ELT, SEXPTYPE};
use crate::sexp::type_of;

pub const OPS: &[Op] = &[Op::new("eigen", Family::Solvers, plan)];

/// Whether the first row of a plain matrix is far from its first column. The declaration has the
/// full test, which needs the matrix on a device.
fn is_lopsided(x: Matrix) -> bool {
    let is_double = type_of(x.value).is_some_and(|known| known.1 == SEXPTYPE::REALSXP);
    // SAFETY: it is a matrix of doubles, and each place lies within it.
    let cell = |at: usize| unsafe { REAL_ELT(x.value, at as isize) };
    let differs = |n| {
        let (down, across) = (cell(n), cell(n * x.shape[0]));
        (down - across).abs() > 1e-6 * (1.0 + down.abs())
    };
    is_double && !has_class(x.value) && (0..x.shape[0]).any(differs)
}

fn plan(args: &Args) -> Planned<Plan> {
    let x = args.classed_table(c"x")?;
    let [order, cols] = x.shape;
    require(order == cols, Declined::NotOurs)?;
    let may_be_symmetric = match args.get(c"symmetric") {
        Some(_) => args.flag(c"symmetric", true)?,
        None => !is_lopsided(x),
    };
    let lacking = Declined::Lacking("a matrix that is not symmetric");
    require(may_be_symmetric, lacking)?;
    let has_vectors = !args.flag(c"only.values", false)?;
    let plan = Plan::new(Work::eigen(order, order * usize::from(has_vectors)));
    let plan = plan.matrix(c"vectors", has_vectors.then_some(x.shape));
    Ok(plan.run(move |launch| {
        let (a, vectors) = (launch.operand(x)?, launch.wanted(c"vectors")?);
        let call = api::syevd(context(), a, vectors, launch.options);
        launch.finish(call, Outcome::from)
    }))
}
