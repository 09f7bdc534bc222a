//! Products with a sparse factor, and the restarted decomposition that irlba's adapter is made of.

use ggmlvk_core::api::{
    self, Family, MatrixMut, Multiplied, Restarted, Restarts, Standardised, Work,
};

use crate::args::{Args, Declined, Planned};
use crate::context::context;
use crate::options;
use crate::plan::{Op, Outcome, Plan, DONE, NOT_FINITE, VALUE};
use crate::reply::Error;
use crate::sexp::robj;
use crate::sparse::Factor;
use crate::values::extents;

pub const OPS: &[Op] = &[
    Op::new("sparse_product", Family::Products, product),
    Op::new("restarted_svd", Family::Products, restarted),
];

/// R has worked out the `extents`: the rows, the columns and the depth.
fn product(args: &Args) -> Planned<Plan> {
    let transposed = [args.flag(c"flips_x", false)?, args.flag(c"flips_y", false)?];
    let (x, y) = (args.required(c"x")?, args.required(c"y")?);
    let [m, n, k] = extents(&robj(args.required(c"extents")?)).map_err(|_| Declined::NotOurs)?;
    let a = Factor::new(x, if transposed[0] { [k, m] } else { [m, k] });
    let b = Factor::new(y, if transposed[1] { [n, k] } else { [k, n] });
    let threads = options::threads().unwrap_or(None);
    let work = match (a.entries(), b.entries()) {
        (Some(left), Some(right)) => Work::two_sparse([left, right], [m, n, k], threads),
        (Some(entries), None) => Work::sparse_product(entries, [m, n, k], threads),
        (None, Some(entries)) => Work::sparse_product(entries, [n, m, k], threads),
        (None, None) => return Err(Declined::NotOurs),
    };
    let plan = Plan::new(work).plain(VALUE, [m, n]).in_doubles(true);
    Ok(plan.run(move |launch| {
        let factors = [a.lend(launch.loans())?, b.lend(launch.loans())?];
        let MatrixMut::Host(to) = launch.output(VALUE)? else {
            return Err(Error::internal("a resident product of a sparse matrix"));
        };
        let call = api::sparse_product(context(), factors, transposed, to, launch.options);
        launch.finish(call, |ending| match ending {
            Multiplied::Done => DONE,
            Multiplied::NeitherFinite => Outcome::Undecided("neither_finite"),
        })
    }))
}

/// The `start` is needed only to run it.
fn restarted(args: &Args) -> Planned<Plan> {
    let shape @ [rows, cols] =
        extents(&robj(args.required(c"shape")?)).map_err(|_| Declined::NotOurs)?;
    let x = Factor::new(args.required(c"x")?, shape);
    let wanted = Restarts {
        count: args.count(c"count", 0, rows.min(cols))?,
        size: args.count(c"size", 0, rows.min(cols))?,
        tol: args.number(c"tol", 0.0)?,
        value_tol: args.number(c"value_tol", 0.0)?,
        max_iterations: args.count(c"maxit", 1, usize::MAX)?,
    };
    let vectors = [c"centre", c"scale", c"start"].map(|name| args.present(name));
    let plan = Plan::new(Work::restarted_svd(shape, x.entries(), wanted.size))
        .plain(c"u", [rows, wanted.count])
        .plain(c"v", [cols, wanted.count]);
    Ok(plan.in_doubles(true).run(move |launch| {
        let [centre, scale, start] = vectors.map(|given| {
            given
                .map(|x| launch.loans().on_host(&robj(x), [cols, 1]))
                .transpose()
        });
        let matrix = Standardised {
            x: x.lend(launch.loans())?,
            centre: centre?,
            scale: scale?,
        };
        let start = start?.ok_or_else(|| Error::internal("no start vector"))?;
        let to = [launch.output(c"u")?, launch.output(c"v")?];
        let call = api::restarted_svd(context(), matrix, start, wanted, to, launch.options);
        launch.finish(call, |found| match found {
            Restarted::Converged {
                values,
                iterations,
                products,
            } => Outcome::Done(vec![
                ("d", values.into()),
                ("iterations", (iterations as i32).into()),
                ("products", (products as i32).into()),
            ]),
            Restarted::OutOfIterations => Outcome::Undecided("not_converged"),
            Restarted::Exhausted => Outcome::Undecided("exhausted"),
            Restarted::NotFinite => NOT_FINITE,
        })
    }))
}
