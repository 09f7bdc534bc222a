//! The functions that use the factors of a QR decomposition, which are plain.

use ggmlvk_core::api::{self, Family, Projection, Work};

use crate::args::{require, Args, Declined, Matrix, Planned};
use crate::context::context;
use crate::object::matrix_shape;
use crate::plan::{Op, Outcome, Plan, VALUE};
use crate::rapi::SEXP;
use crate::sexp::{dim, inherits, is_s4, length, robj, type_of};
use crate::values::{doubles, raw_field};

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Q,
    Product,
    Effects,
    Coefficients,
    Residuals,
}

pub const OPS: &[Op] = &[
    Op::new("qr.Q", Family::Solvers, |args| plan(args, Part::Q)),
    Op::new("qr.qy", Family::Solvers, |args| plan(args, Part::Product)),
    Op::new("qr.qty", Family::Solvers, |args| plan(args, Part::Effects)),
    Op::new("qr.coef", Family::Solvers, |args| {
        plan(args, Part::Coefficients)
    }),
    Op::new("qr.resid", Family::Solvers, |args| {
        plan(args, Part::Residuals)
    }),
    Op::new("qr.fitted", Family::Solvers, |args| {
        let qr = factors(args.required(c"qr")?)?;
        let count = responses(args, qr.shape[0])?.shape[1];
        Ok(Plan::new(Work::reflections(qr.shape, 2 * count)).in_doubles(true))
    }),
];

/// The matrix in a decomposition.
pub fn factors(qr: SEXP) -> Planned<Matrix> {
    let found = raw_field(qr, "qr").filter(|_| inherits(qr, c"qr"));
    Matrix::new(found.ok_or(Declined::NotOurs)?, |_| None)
}

/// The argument `y`, with this many `rows`. It may be numbers of any S3 class, such as a time series.
pub fn responses(args: &Args, rows: usize) -> Planned<Matrix> {
    let classed = |y| {
        let is_other = is_s4(y) || inherits(y, c"factor");
        type_of(y).filter(|_| !is_other)?;
        matrix_shape(y).or_else(|| dim(y).is_none().then(|| [length(y), 1]))
    };
    let y = Matrix::new(args.required(c"y")?, classed)?;
    require(y.shape[0] == rows, Declined::NotOurs).map(|()| y)
}

/// The declaration sets the `.heads` of the reflectors.
fn plan(args: &Args, part: Part) -> Planned<Plan> {
    let qr = factors(args.required(c"qr")?)?;
    let [rows, cols] = qr.shape;
    let y = (part != Part::Q)
        .then(|| responses(args, rows))
        .transpose()?;
    let count = match y {
        Some(y) => y.shape[1],
        None if args.flag(c"complete", false)? => rows,
        None => rows.min(cols),
    };
    let height = if part == Part::Coefficients {
        cols
    } else {
        rows
    };
    let heads = args.setting(c".heads");
    let plan = Plan::new(Work::reflections(qr.shape, count)).plain(VALUE, [height, count]);
    Ok(plan.in_doubles(true).run(move |launch| {
        let heads = heads.map_or(Ok(Vec::new()), |heads| doubles(&robj(heads)))?;
        let (qr, to) = (launch.operand(qr)?, launch.output(VALUE)?);
        let call = match launch.optional(y)? {
            Some(y) if part != Part::Product => {
                let wanted = |own| (part == own).then(|| to.clone());
                let fit = Projection {
                    y,
                    effects: wanted(Part::Effects),
                    coefficients: wanted(Part::Coefficients),
                    residuals: wanted(Part::Residuals),
                };
                api::project(context(), qr, heads, fit, launch.options)
            }
            y => api::ormqr(context(), qr, heads, y, count, to, launch.options),
        };
        launch.finish(call, Outcome::from)
    }))
}
