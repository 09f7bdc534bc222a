//! `dist()`, `as.matrix()` of its result, `ggml_dist()`, and the indices of `vegdist()`.

use ggmlvk_core::api::threaded::{row_distances, Norm, Table};
use ggmlvk_core::api::{self, Distances, Family, Index, MatrixRef, Metric, Terms, Work};

use crate::args::{require, usual_shape, Args, Declined, Matrix, Planned};
use crate::context::context;
use crate::plan::{Launch, Op, Outcome, Plan, NOT_FINITE, VALUE};
use crate::rapi::{SEXP, SEXPTYPE};
use crate::reply::Error;
use crate::sexp::{attribute, inherits, length, type_of, word};
use crate::threads::{Gate, Served, ThreadOp};
use crate::values::numbers;
use crate::vectors::{filled, Numbers};

pub const OPS: &[Op] = &[
    Op::new("as.matrix", Family::Copies, square_form),
    Op::new("dist", Family::Distances, lower_triangle),
    Op::new("host_distances", Family::Distances, between_sets),
    Op::new("community_distances", Family::Distances, between_sites),
];

pub static THREAD_OPS: [ThreadOp; 1] = [ThreadOp::standby("dist", on_threads)];

/// Fewer leave the threads and their vector units too little to share.
const LEAST_POINTS: usize = 32;

const METRICS: [(&str, Planned<Metric>); 6] = [
    ("euclidean", Ok(Metric::Euclidean)),
    ("maximum", Ok(Metric::Maximum)),
    ("manhattan", Ok(Metric::Manhattan)),
    ("canberra", Ok(Metric::Canberra)),
    ("binary", Ok(Metric::Binary)),
    (
        "minkowski",
        Err(Declined::Lacking("the method \"minkowski\"")),
    ),
];

const INDICES: [(&str, Index); 8] = [
    ("euclidean", Index::Euclidean),
    ("manhattan", Index::Manhattan),
    ("gower", Index::Gower),
    ("altGower", Index::AlternativeGower),
    ("bray", Index::BrayCurtis),
    ("jaccard", Index::Jaccard),
    ("canberra", Index::Canberra),
    ("clark", Index::Clark),
];

const NOT_FINITE_WARNING: &str = "treating non-finite values as NA";
/// `dist()` warns of each infinite term. R code takes as long over one warning as R's own loop does
/// over this many terms, so R's loop gets a matrix with more than a few of them.
const TERMS_PER_WARNING: f64 = 2500.0;
const FEW_WARNINGS: f64 = 1000.0;

fn warning_of_each(terms: Terms) -> Outcome {
    match terms.infinite > FEW_WARNINGS.max(terms.all / TERMS_PER_WARNING) {
        true => NOT_FINITE,
        false => Outcome::warning(NOT_FINITE_WARNING, terms.infinite),
    }
}

fn warning_once(terms: Terms) -> Outcome {
    Outcome::warning(NOT_FINITE_WARNING, terms.infinite.min(1.0))
}

fn metric(args: &Args) -> Planned<Metric> {
    // R takes this spelling too.
    match args.get(c"method").and_then(word) {
        Some(b"euclidian") => Ok(Metric::Euclidean),
        _ => args.choice(c"method", &METRICS)?,
    }
}

fn computing(plan: Plan, x: Matrix, y: Option<Matrix>, metric: Metric, packed: bool) -> Plan {
    plan.run(move |launch: &mut Launch| {
        let job = Distances {
            x: launch.operand(x)?,
            y: launch.optional(y)?,
            metric,
            packed,
        };
        let call = api::distances(context(), job, launch.output(VALUE)?, launch.options);
        launch.queue(
            call,
            if packed {
                warning_of_each
            } else {
                warning_once
            },
        )
    })
}

/// A set of points, which may be empty.
fn points(value: SEXP) -> Planned<Matrix> {
    usual_shape(value).map(|shape| Matrix { value, shape })
}

fn lower_triangle(args: &Args) -> Planned<Plan> {
    let x = args.table(c"x").or_else(|_| points(args.required(c"x")?))?;
    Ok(packed(x, metric(args)?))
}

/// For a call of `dist()` that has a plan.
fn on_threads(args: &Args, gate: &Gate) -> Served<SEXP> {
    let norm = match metric(args)? {
        Metric::Euclidean => Norm::Euclidean,
        Metric::Maximum => Norm::Maximum,
        Metric::Manhattan => Norm::Manhattan,
        _ => return Err(Declined::Lacking("this method").into()),
    };
    let (x, shape @ [points, _]) = Numbers::plain_matrix(args.matrix(c"x")?.value)?;
    require(points >= LEAST_POINTS, Declined::Lacking("so few rows"))?;
    let result = gate.allocate(SEXPTYPE::REALSXP, points * (points - 1) / 2)?;
    let (cells, out) = (x.cells(), filled(result));
    gate.run(|team| row_distances(team, &Table::new(cells, shape)?, norm, out))?;
    Ok(result)
}

fn between_sites(args: &Args) -> Planned<Plan> {
    let (x, index) = (args.table(c"x")?, args.choice(c"index", &INDICES)?);
    Ok(packed(x, Metric::Community(index)))
}

fn packed(x: Matrix, metric: Metric) -> Plan {
    let [points, depth] = x.shape;
    let pairs = points * points.saturating_sub(1) / 2;
    let plan = Plan::new(Work::distances(points, depth, metric)).plain(VALUE, [pairs, 1]);
    computing(plan, x, None, metric, true)
}

fn between_sets(args: &Args) -> Planned<Plan> {
    let x = points(args.required(c"x")?)?;
    let (y, metric) = (args.present(c"y").map(points).transpose()?, metric(args)?);
    let shape = [x.shape[0], y.unwrap_or(x).shape[0]];
    let plan = Plan::new(Work::distances(shape[0], x.shape[1], metric)).matrix(VALUE, shape);
    Ok(computing(plan, x, y, metric, false))
}

fn square_form(args: &Args) -> Planned<Plan> {
    let value = args.required(c"x")?;
    require(inherits(value, c"dist"), Declined::NotOurs)?;
    let size = attribute(value, c"Size").and_then(|size| numbers(size)?.next());
    let (size, pairs) = (size.unwrap_or(0.0), length(value));
    let is_double = type_of(value).is_some_and(|known| known.1 == SEXPTYPE::REALSXP);
    let is_whole = size >= 1.0 && size * (size - 1.0) == 2.0 * pairs as f64;
    require(is_double && is_whole, Declined::NotOurs)?;
    let (size, shape) = (size as usize, [pairs, 1]);
    let plan = Plan::new(Work::pass(pairs, 2 * pairs, 20.0)).matrix(VALUE, [size; 2]);
    Ok(plan.run(move |launch| {
        let MatrixRef::Host(packed) = launch.operand(Matrix { value, shape })? else {
            return Err(Error::internal("resident distances"));
        };
        let to = launch.output(VALUE)?;
        let call = api::square_form(context(), packed, size, to, launch.options);
        launch.queue(call, Outcome::from)
    }))
}
