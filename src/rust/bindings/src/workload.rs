//! The work in a call of one of the R functions that `ggml_accelerate()` masks.

use ggmlvk_core::api::Work;

use crate::object::{dim, has_class, inherits, is_object, length, matrix_shape, type_of};
use crate::rapi::{R_NilValue, INTEGER_ELT, REAL_ELT, SEXP, SEXPTYPE, TYPEOF, VECTOR_ELT};
use crate::values::raw_field;

/// The shape of a plain or resident matrix of numbers.
fn matrix(x: SEXP) -> Option<[usize; 2]> {
    matrix_shape(x).filter(|shape| !shape.contains(&0) && (!is_object(x) || has_class(x)))
}

/// The length of a plain vector of numbers.
fn vector(x: SEXP) -> Option<usize> {
    let is_plain = type_of(x).is_some() && !is_object(x) && dim(x).is_none();
    Some(length(x)).filter(|&count| is_plain && count > 0)
}

/// As [`matrix`], where a vector is one column.
fn columns(x: SEXP) -> Option<[usize; 2]> {
    matrix(x).or_else(|| Some([vector(x)?, 1]))
}

/// As [`matrix`], where a data frame of plain vectors counts too.
fn table(x: SEXP) -> Option<[usize; 2]> {
    // SAFETY: `x` is alive, and is indexed only if it is a list.
    matrix(x).or_else(|| unsafe {
        (inherits(x, c"data.frame") && TYPEOF(x) == SEXPTYPE::VECSXP).then_some(())?;
        let mut heights = (0..length(x) as isize).map(|n| vector(VECTOR_ELT(x, n)));
        let rows = heights.next()??;
        heights
            .all(|other| other == Some(rows))
            .then_some([rows, length(x)])
    })
}

fn order(x: SEXP) -> Option<usize> {
    matrix(x).and_then(|[rows, cols]| (rows == cols).then_some(rows))
}

/// The outer extent and the depth that a factor may have. R takes a vector for whichever fits.
fn readings(x: SEXP, depth_first: bool, as_column: bool) -> Option<[[usize; 2]; 2]> {
    match matrix(x) {
        Some([rows, cols]) => Some(
            [if depth_first {
                [cols, rows]
            } else {
                [rows, cols]
            }; 2],
        ),
        None if as_column => vector(x).map(|count| [[count, 1], [1, count]]),
        None => vector(x).map(|count| [[1, count], [count, 1]]),
    }
}

fn product(x: SEXP, y: Option<SEXP>, transposed: [bool; 2]) -> Option<Work> {
    let left = readings(x, transposed[0], transposed[1])?;
    let right = y.map_or(Some(left), |y| readings(y, !transposed[1], transposed[1]))?;
    let mut pairs = left.into_iter().flat_map(|a| right.map(|b| (a, b)));
    let ([m, k], [n, _]) = pairs.find(|(a, b)| a[1] == b[1])?;
    Some(Work::product([m, n, k], y.is_none()))
}

fn covariance(x: SEXP, y: Option<SEXP>) -> Option<Work> {
    let [rows, m] = table(x)?;
    let [_, n] = y.map_or(Some([rows, m]), |y| table(y).or(columns(y)))?;
    Some(Work::covariances([m, n, rows], y.is_none()))
}

/// The order of the large identity matrix that `diag(x)` would make.
fn identity_order(x: SEXP) -> Option<usize> {
    let kind = type_of(x).filter(|_| vector(x) == Some(1))?.1;
    // SAFETY: it is a vector of this type, with one cell.
    let order = unsafe {
        match kind {
            SEXPTYPE::REALSXP => REAL_ELT(x, 0),
            SEXPTYPE::INTSXP => INTEGER_ELT(x, 0).into(),
            _ => 0.0,
        }
    };
    (512.0..1e6).contains(&order).then_some(order as usize)
}

/// A pass over a matrix, which takes R this many `steps` for each cell.
fn pass([rows, cols]: [usize; 2], steps: f64) -> Work {
    Work::pass(rows * cols, rows * cols, steps)
}

/// As [`of_call`], where a device `keeps` the large results that the function may leave there.
pub fn of_mask(name: &[u8], keeps: bool, operands: impl Iterator<Item = SEXP>) -> Option<Work> {
    let is_fetched = name.starts_with(b"qr") || matches!(name, b"dist" | b"t");
    // An identity matrix gains only by staying.
    of_call(name, operands)
        .filter(|_| keeps || name != b"diag")
        .map(|work| {
            if keeps && !is_fetched {
                work.kept()
            } else {
                work
            }
        })
}

/// `None` if no device could take the call. The operands come in the order in which R's function
/// evaluates them, and one that is absent is `NULL`.
pub fn of_call(name: &[u8], operands: impl Iterator<Item = SEXP>) -> Option<Work> {
    // SAFETY: R's `NULL` is always alive.
    let mut operands = operands.map(|x| Some(x).filter(|&x| x != unsafe { R_NilValue }));
    let (first, y) = (operands.next()?, operands.next().flatten());
    if let b"cor" | b"cov" = name {
        return covariance(y?, first);
    }
    let x = first?;
    let count = |absent| y.map_or(Some(absent), |y| Some(columns(y)?[1]));
    Some(match name {
        b"%*%" => product(x, Some(y?), [false, false])?,
        b"crossprod" => product(x, y, [true, false])?,
        b"tcrossprod" => product(x, y, [false, true])?,
        b"chol" => Work::cholesky(order(x)?, false),
        b"chol2inv" => Work::cholesky(order(x)?, true),
        b"solve" => Work::lu(order(x)?, count(order(x)?)?),
        b"determinant" => Work::lu(order(x)?, 0),
        b"backsolve" | b"forwardsolve" => Work::triangular(order(x)?, count(1)?),
        b"eigen" => Work::eigen(order(x)?, order(x)?),
        b"svd" | b"La.svd" => table(x).map(|shape| Work::svd(shape, shape[0].min(shape[1])))?,
        b"qr" | b"lm.fit" => Work::qr(matrix(x)?, count(0)?),
        b"qr.Q" | b"qr.coef" | b"qr.qy" | b"qr.qty" | b"qr.resid" => {
            let shape = matrix(raw_field(x, "qr").filter(|_| inherits(x, c"qr"))?)?;
            Work::reflections(shape, count(shape[0].min(shape[1]))?)
        }
        b"var" => covariance(x, y)?,
        b"dist" => table(x).map(|[rows, cols]| Work::distances(rows, cols))?,
        b"as.matrix" if inherits(x, c"dist") => Work::pass(length(x), 2 * length(x), 20.0),
        b"outer" => Work::pass(0, vector(x)?.checked_mul(vector(y?)?)?, 5.0),
        b"diag" => identity_order(x).map(|n| Work::pass(0, n * n, 1.0))?,
        b"scale" => pass(table(x)?, 20.0),
        b"sweep" => pass(matrix(x)?, 10.0),
        b"t" => pass(matrix(x)?, 5.0),
        _ => return None,
    })
}
