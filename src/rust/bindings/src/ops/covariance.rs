//! `cor()`, `cov()` and `var()`.

use ggmlvk_core::api::{self, Covariance, Covariances, Family, Missing, Work};

use crate::args::{require, Args, Declined, Planned};
use crate::context::context;
use crate::plan::{Op, Outcome, Plan, DONE, VALUE};

const fn op(name: &'static str, plan: fn(&Args) -> Planned<Plan>) -> Op {
    Op {
        name,
        family: Family::Products,
        plan,
    }
}

pub const OPS: &[Op] = &[
    op("var", |args| plan(args, false)),
    op("cov", |args| plan(args, false)),
    op("cor", |args| plan(args, true)),
];

const USES: [(&str, Missing); 5] = [
    ("everything", Missing::Propagate),
    ("all.obs", Missing::Refuse),
    ("complete.obs", Missing::DropRows),
    ("na.or.complete", Missing::DropRows),
    ("pairwise.complete.obs", Missing::Pairwise),
];

/// Whether each method uses ranks.
const METHODS: [(&str, Planned<bool>); 3] = [
    ("pearson", Ok(false)),
    ("kendall", Err(Declined::Lacking("Kendall's method"))),
    ("spearman", Ok(true)),
];

fn plan(args: &Args, correlates: bool) -> Planned<Plan> {
    let has_y = args.present(c"y").is_some();
    // Two vectors give a single number.
    let (x, y) = match args.table(c"x") {
        Ok(x) if !has_y => (x, None),
        Ok(x) => (x, Some(args.table(c"y").or_else(|_| args.columns(c"y"))?)),
        Err(_) if has_y => (args.columns(c"x")?, Some(args.table(c"y")?)),
        Err(declined) => return Err(declined),
    };
    let ([rows, m], [other_rows, n]) = (x.shape, y.unwrap_or(x).shape);
    require(rows == other_rows, Declined::NotOurs)?;
    require(rows > 1, Declined::Lacking("a single row"))?;
    let missing = match args.get(c"use").is_none() && args.flag(c"na.rm", false)? {
        true => Missing::DropRows,
        false => args.choice(c"use", &USES)?,
    };
    let ranks = args.choice(c"method", &METHODS)??;
    let lacking = Declined::Lacking("Spearman's method on each pair's own rows");
    require(!ranks || missing != Missing::Pairwise, lacking)?;
    let plan = Plan::new(Work::covariances([m, n, rows], !has_y)).matrix(VALUE, [m, n]);
    Ok(plan.run(move |launch| {
        let job = Covariance {
            x: launch.operand(x)?,
            y: launch.optional(y)?,
            correlates,
            ranks,
            missing,
        };
        let call = api::covariance(context(), job, launch.output(VALUE)?, launch.options);
        launch.queue(call, outcome)
    }))
}

fn outcome(found: Covariances) -> Outcome {
    match found {
        Covariances::Computed {
            zero_deviation: true,
        } => Outcome::Done(vec![("warning", "the standard deviation is zero".into())]),
        Covariances::Computed { .. } => DONE,
        Covariances::HasMissing => Outcome::Refused("missing", 0.0),
        Covariances::TooFewRows => Outcome::Undecided("too_few_rows"),
    }
}
