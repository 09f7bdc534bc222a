//! `%*%`, `crossprod()` and `tcrossprod()`.

use ggmlvk_core::api::{self, Family, Product, Split, Work};

use crate::args::{require, usual_shape, vector_length, Args, Declined, Matrix, Planned};
use crate::context::context;
use crate::object::matrix_shape;
use crate::plan::{Op, Outcome, Plan, VALUE};
use crate::rapi::{self, Rboolean, SEXP};
use crate::sexp::{dim, is_s4, length, robj};
use crate::values::{counts, extents};

pub const OPS: &[Op] = &[
    Op::new("%*%", Family::Products, |args| plan(args, [false, false])),
    Op::new("crossprod", Family::Products, |args| {
        plan(args, [true, false])
    }),
    Op::new("tcrossprod", Family::Products, |args| {
        plan(args, [false, true])
    }),
];

fn flipped([rows, cols]: [usize; 2], flips: bool) -> [usize; 2] {
    if flips {
        [cols, rows]
    } else {
        [rows, cols]
    }
}

/// The rows, columns and depth of the product, where all versions of R agree on them.
fn usual_extents(x: SEXP, y: SEXP, transposed: [bool; 2]) -> Option<[usize; 3]> {
    // The outer extent and the depth that a factor may have. R takes a vector for whichever fits.
    let readings = |x, depth_first, may_lie, may_stand| match matrix_shape(x) {
        Some(shape) => [Some(flipped(shape, depth_first)), None],
        None if dim(x).is_some() || length(x) == 0 => [None; 2],
        None => [(may_lie, [1, length(x)]), (may_stand, [length(x), 1])]
            .map(|(is_allowed, reading): (bool, _)| is_allowed.then_some(reading)),
    };
    let (is_plain, has_matrix) = (transposed == [false; 2], dim(x).or(dim(y)).is_some());
    let may_stand = transposed[1] || is_plain && has_matrix;
    let left = readings(x, transposed[0], !transposed[1] || has_matrix, may_stand);
    let right = readings(y, !transposed[1], !transposed[1], may_stand);
    let mut pairs = left.into_iter().flat_map(|a| right.map(|b| a.zip(b)));
    let ([m, k], [n, _]) = pairs.find_map(|pair| pair.filter(|(a, b)| a[1] == b[1]))?;
    Some([m, n, k])
}

fn check_factor(x: SEXP) -> Planned<()> {
    // SAFETY: `x` is alive.
    let may_multiply = is_s4(x) || unsafe { rapi::Rf_isNumber(x) } == Rboolean::TRUE;
    require(may_multiply, Declined::Doubtful)?;
    vector_length(x).map_or_else(|| usual_shape(x).map(drop), |_| Ok(()))
}

/// The package's own functions may set the `.extents`, which base R has then worked out, and the
/// number of devices in each of the `.replicas` that divide the result's columns.
fn plan(args: &Args, transposed: [bool; 2]) -> Planned<Plan> {
    let x = args.get(c"x").ok_or(Declined::Doubtful)?;
    let y = args.present(c"y");
    require(y.is_some() || transposed != [false; 2], Declined::Doubtful)?;
    let other = y.unwrap_or(x);
    let whole @ [m, n, k] = match args.setting(c".extents") {
        Some(given) => extents(&robj(given)).map_err(|_| Declined::NotOurs)?,
        None => {
            let checks = check_factor(x).and(check_factor(other));
            let found = match checks {
                Err(declined) if is_s4(x) || is_s4(other) => Err(declined),
                _ => usual_extents(x, other, transposed).ok_or(Declined::Doubtful),
            };
            found.and_then(|found| checks.map(|()| found))?
        }
    };
    let factor = |value, shape, flips| Matrix {
        value,
        shape: flipped(shape, flips),
    };
    let a = factor(x, [m, k], transposed[0]);
    let b = y.map(|y| factor(y, [k, n], transposed[1]));
    let replicas = args.setting(c".replicas");
    let plan = Plan::new(Work::product(whole, y.is_none())).matrix(VALUE, [m, n]);
    Ok(plan.certain().run(move |launch| {
        let replicas = replicas.map(|sizes| counts(&robj(sizes))).transpose()?;
        let product = Product {
            split: replicas.map_or(Split::LongerSide, Split::Replicas),
            ..Product::new(launch.operand(a)?, launch.optional(b)?, transposed)
        };
        let call = api::gemm(context(), product, launch.output(VALUE)?, launch.options);
        launch.queue(call, Outcome::from)
    }))
}
