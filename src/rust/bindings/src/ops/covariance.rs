//! `cor()`, `cov()` and `var()`.

use ggmlvk_core::api::threaded::{Moments, Table};
use ggmlvk_core::api::{self, Covariance, Covariances, Family, Method, Missing, Work};

use super::statistics::SUMS;
use crate::args::{require, Args, Declined, Matrix, Planned};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan, VALUE};
use crate::rapi::{SEXP, SEXPTYPE};
use crate::threads::{Gate, Served, ThreadOp};
use crate::vectors::{filled, Numbers};

pub const OPS: &[Op] = &[
    Op::new("var", Family::Products, |args| plan(args, false)),
    Op::new("cov", Family::Products, |args| plan(args, false)),
    Op::new("cor", Family::Products, |args| plan(args, true)),
];

pub static THREAD_OPS: [ThreadOp; 3] = [
    ThreadOp::standby("var", |args, gate| on_threads(args, gate, false)),
    ThreadOp::standby("cov", |args, gate| on_threads(args, gate, false)),
    ThreadOp::standby("cor", |args, gate| on_threads(args, gate, true)),
];

/// With fewer rows or columns, the threads' passes over the cells take as long as all of R's work.
const LEAST_SHAPE: [usize; 2] = [32, 8];
const ZERO_DEVIATION: &str = "the standard deviation is zero";

const USES: [(&str, Missing); 5] = [
    ("everything", Missing::Propagate),
    ("all.obs", Missing::Refuse),
    ("complete.obs", Missing::DropRows),
    ("na.or.complete", Missing::DropRows),
    ("pairwise.complete.obs", Missing::Pairwise),
];

const METHODS: [(&str, Method); 3] = [
    ("pearson", Method::Pearson),
    ("kendall", Method::Kendall),
    ("spearman", Method::Spearman),
];

/// `x`, any `y`, and whether both are vectors. Those give a single number, for which only Kendall's
/// method takes R long.
fn operands(args: &Args) -> Planned<(Matrix, Option<Matrix>, bool)> {
    let has_y = args.present(c"y").is_some();
    match args.table(c"x") {
        Ok(x) if !has_y => Ok((x, None, false)),
        Ok(x) => Ok((
            x,
            Some(args.table(c"y").or_else(|_| args.columns(c"y"))?),
            false,
        )),
        Err(_) if has_y => match (args.columns(c"x")?, args.table(c"y")) {
            (x, Err(_)) if args.choice(c"method", &METHODS) == Ok(Method::Kendall) => {
                Ok((x, Some(args.columns(c"y")?), true))
            }
            (x, y) => Ok((x, Some(y?), false)),
        },
        Err(declined) => Err(declined),
    }
}

fn missing(args: &Args) -> Planned<Missing> {
    match args.get(c"use").is_none() && args.flag(c"na.rm", false)? {
        true => Ok(Missing::DropRows),
        false => args.choice(c"use", &USES),
    }
}

fn work(extents: [usize; 3], symmetric: bool, method: Method, is_pairwise: bool) -> Work {
    let [m, n, rows] = extents;
    let of_ranks = match (method, is_pairwise) {
        (Method::Pearson, _) => return Work::covariances(extents, symmetric),
        (Method::Kendall, _) => Work::kendall(extents, symmetric, is_pairwise),
        (Method::Spearman, true) => Work::pairwise_spearman(extents, symmetric),
        (Method::Spearman, false) => Work::covariances(extents, symmetric),
    };
    of_ranks.after_ranking(if symmetric { m } else { m + n }, rows)
}

fn plan(args: &Args, correlates: bool) -> Planned<Plan> {
    let (x, y, are_vectors) = operands(args)?;
    let ([rows, m], [other_rows, n]) = (x.shape, y.unwrap_or(x).shape);
    require(rows == other_rows, Declined::NotOurs)?;
    require(rows > 1, Declined::Lacking("a single row"))?;
    let (missing, method) = (missing(args)?, args.choice(c"method", &METHODS)?);
    let is_pairwise = missing == Missing::Pairwise;
    if is_pairwise && method != Method::Pearson {
        require(correlates, Declined::NotOurs)?;
        // Whether R gives an error for that depends on how the column's own correlation rounds.
        require(m > 1 || y.is_some(), Declined::Lacking("a single column"))?;
    }
    let lacking = Declined::Lacking("this method with so many rows");
    require(rows <= method.most_rows(missing), lacking)?;
    let plan = Plan::new(work([m, n, rows], y.is_none(), method, is_pairwise));
    let plan = match are_vectors {
        true => plan.plain(VALUE, [1, 1]),
        false => plan.matrix(VALUE, [m, n]),
    };
    Ok(plan.run(move |launch| {
        let job = Covariance {
            x: launch.operand(x)?,
            y: launch.optional(y)?,
            correlates,
            method,
            missing,
        };
        let call = api::covariance(context(), job, launch.output(VALUE)?, launch.options);
        launch.queue(call, outcome)
    }))
}

fn outcome(found: Covariances) -> Outcome {
    match found {
        Covariances::Computed { zero_deviations } => {
            Outcome::warning(ZERO_DEVIATION, zero_deviations as f64)
        }
        Covariances::HasMissing => Outcome::Refused("missing", 0.0),
        Covariances::TooFewRows => Outcome::Undecided("too_few_rows"),
    }
}

/// For a call that has a plan.
fn on_threads(args: &Args, gate: &Gate, correlates: bool) -> Served<SEXP> {
    let (x, y, _) = operands(args)?;
    let (missing, method) = (missing(args)?, args.choice(c"method", &METHODS)?);
    let ranks = method == Method::Spearman && missing != Missing::Pairwise;
    let lacking = Declined::Lacking("this method");
    require(ranks || method == Method::Pearson, lacking)?;
    let shape = [x, y.unwrap_or(x)].map(|x| x.shape[1]);
    let is_ample = x.shape[0] >= LEAST_SHAPE[0] && shape[0].max(shape[1]) >= LEAST_SHAPE[1];
    require(is_ample, Declined::Lacking("so few rows or columns"))?;
    let cells_of = |x: Matrix| Numbers::plain(x.value).map(|own| (own.cells(), x.shape));
    let given = [Some(cells_of(x)?), y.map(cells_of).transpose()?];

    let result = gate.allocate_matrix(SEXPTYPE::REALSXP, shape)?;
    let out = filled(result);
    let moments = Moments {
        correlates,
        ranks,
        missing,
        sums: SUMS,
    };
    let has_constant = gate.run(|team| {
        let tables = given.iter().flatten().map(|x| Table::new(x.0, x.1));
        moments.between(team, &mut tables.collect::<Result<Vec<_>, _>>()?, out)
    })?;
    if has_constant {
        args.leave_warning(ZERO_DEVIATION)?;
    }
    Ok(result)
}
