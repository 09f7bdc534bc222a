//! `ggml_knn()`, on devices or on the host's threads.

use ggmlvk_core::api::{
    self, Family, Fault, MatrixMut, Measure, Neighbours, Queries, Searched, Work,
};

use crate::args::{require, usual_shape, Args, Declined, Matrix, Planned};
use crate::context::context;
use crate::options;
use crate::plan::{Op, Outcome, Plan};
use crate::reply::Error;

pub const OPS: &[Op] = &[Op::new("host_neighbours", Family::Distances, plan)];

const MEASURES: [(&str, Measure); 4] = [
    ("euclidean", Measure::Euclidean),
    ("cosine", Measure::Cosine),
    ("correlation", Measure::Correlation),
    ("manhattan", Measure::Manhattan),
];

/// R raises the error for a row that has no distances, or lets another package do so.
fn outcome(searched: Searched) -> Outcome {
    let (argument, row, fault) = match searched {
        Searched::Found { on_host } => {
            return Outcome::Done(vec![("on_host", (on_host as f64).into())]);
        }
        Searched::BadPoint(row, fault) => ("x", row, fault),
        Searched::BadQuery(row, fault) => ("query", row, fault),
    };
    let fault = match fault {
        Fault::NotFinite => "not_finite",
        Fault::TooLarge => "too_large",
        Fault::NoDirection => "no_direction",
    };
    Outcome::Done(vec![
        ("bad_argument", argument.into()),
        ("bad_row", (row as i32 + 1).into()),
        ("fault", fault.into()),
    ])
}

fn plan(args: &Args) -> Planned<Plan> {
    let x = args.table(c"x")?;
    let queries = |value| {
        let maybe_empty = || usual_shape(value).map(|shape| Matrix { value, shape });
        args.table(c"query").or_else(|_| maybe_empty())
    };
    let query = args.present(c"query").map(queries).transpose()?;
    let (measure, with_self) = (
        args.choice(c"method", &MEASURES)?,
        args.flag(c"self", false)?,
    );
    let ([points, columns], [rows, width]) = (x.shape, query.unwrap_or(x).shape);
    let count = args.count(c"k", 1, points - usize::from(query.is_none() && !with_self))?;
    require(width == columns, Declined::NotOurs)?;
    require(
        args.setting(c".on_host").is_some() || Neighbours::suits_devices(count, columns),
        Declined::Lacking("so many neighbours or columns"),
    )?;
    let threads = options::threads().ok().flatten();
    let work = Work::neighbours([rows, points, columns], count, measure, threads);
    let shape = [rows, count];
    let plan = Plan::new(work).plain(c"idx", shape).plain(c"dist", shape);
    Ok(plan.run(move |launch| {
        let job = Neighbours {
            points: launch.operand(x)?,
            queries: (launch.optional(query)?).map_or(Queries::Points { with_self }, Queries::Rows),
            count,
            measure,
        };
        let outputs = (launch.output(c"idx")?, launch.output(c"dist")?);
        let (MatrixMut::Host(indices), MatrixMut::Host(distances)) = outputs else {
            return Err(Error::internal("resident neighbours"));
        };
        let call = api::neighbours(context(), job, indices, distances, launch.options);
        launch.finish(call, outcome)
    }))
}
