//! Reductions of resident matrices.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, Extremes, Margin, MatrixRef, Run, Summary, Sums, Ties};

use crate::call::{run, Started};
use crate::context::context;
use crate::reply::reply;
use crate::values::{cells, choice, optional, Fields};
use crate::{object, registry};

const MARGINS: [(&str, Margin); 3] = [
    ("rows", Margin::Rows),
    ("columns", Margin::Columns),
    ("whole", Margin::Whole),
];

/// Fills `result` with the `summary` of each row, each column or the whole, and `counts`, unless
/// that is `NULL`, with the number of terms of each.
#[extendr]
fn sums(options: List, x: Robj, wanted: List, result: Robj, counts: Robj) -> Robj {
    const SUMMARIES: [(&str, Summary); 3] = [
        ("sum", Summary::Sum),
        ("mean", Summary::Mean),
        ("squares", Summary::SumOfSquares),
    ];
    run(&options, |loans, options| {
        let sums = Sums {
            summary: choice(&wanted.text("summary")?, &SUMMARIES)?,
            margin: choice(&wanted.text("margin")?, &MARGINS)?,
            skip_na: wanted.flag("skip_na")?,
        };
        let (x, shape) = (loans.operand(&x)?, [result.len(), 1]);
        let to = loans.plain(&result, shape)?;
        let counts = optional(&counts, |counts| loans.plain(counts, shape))?;
        Ok(Started::finishing(
            api::sums(context(), x, sums, to, counts, options),
            |()| (),
        ))
    })
}

/// The least and the greatest `finite` value, and whether there is any of each other kind.
#[extendr]
fn extremes(options: List, x: Robj) -> Robj {
    let describe = |found: Vec<Extremes>| {
        let seen = found[0];
        list!(
            finite = seen.finite.map_or(Vec::new(), Vec::from),
            zero = seen.zero,
            infinity = seen.infinity,
            negative_infinity = seen.negative_infinity,
            nan = seen.nan,
            na = seen.na
        )
    };
    run(&options, |loans, options| {
        Ok(Started::finishing(
            api::extremes(context(), loans.operand(&x)?, Margin::Whole, options),
            describe,
        ))
    })
}

/// Whether some cell of the resident `x` is true, and whether some cell is false. It looks at no more
/// columns than it takes to see this many `cells`.
#[extendr]
fn truths(options: List, x: Robj, cells: f64) -> Robj {
    let describe = |found: Vec<Extremes>| {
        let is_true = found[0].range().is_some_and(|range| range != [0.0; 2]);
        vec![is_true, found[0].zero]
    };
    run(&options, |_, options| {
        let x = registry::device_copy(object::handle(&x)?)?;
        let part = x.leading((cells as usize).div_ceil(x.shape()[0]))?;
        let call = api::extremes(context(), MatrixRef::Resident(part), Margin::Whole, options);
        Ok(Started::finishing(call, describe))
    })
}

/// As [`truths`], for all of a plain vector.
#[extendr]
fn plain_truths(x: Robj) -> Robj {
    reply(|| {
        let cells = cells(&x)?;
        Ok(Vec::from([true, false].map(|truth| match cells {
            Run::Real(x) => x.iter().any(|x| !x.is_nan() && (*x != 0.0) == truth),
            Run::Integer(x) => x.iter().any(|&x| x != i32::MIN && (x != 0) == truth),
        })))
    })
}

/// The `greatest` or else the least value of each row or column, as R's `max()` and `min()` give it.
/// If one has no value at all, the reply is `NULL`.
#[extendr]
fn margin_extremes(options: List, x: Robj, margin: &str, greatest: bool, skip_na: bool) -> Robj {
    let extreme = move |seen: Extremes| match seen {
        Extremes { na: true, .. } if !skip_na => Some(f64::na()),
        Extremes { nan: true, .. } if !skip_na => Some(f64::NAN),
        _ => seen.range().map(|range| range[usize::from(greatest)]),
    };
    let describe = move |found: Vec<Extremes>| {
        let all: Option<Vec<_>> = found.into_iter().map(extreme).collect();
        all.map_or(Robj::from(()), Robj::from)
    };
    run(&options, |loans, options| {
        let call = api::extremes(
            context(),
            loans.operand(&x)?,
            choice(margin, &MARGINS)?,
            options,
        );
        Ok(Started::finishing(call, describe))
    })
}

/// Fills `result` as `max.col()` would, with 0 for each row in which that might draw a random number.
#[extendr]
fn row_argmax(options: List, x: Robj, ties: &str, result: Robj) -> Robj {
    // This is twice R's tolerance, so that rounding hides no tie.
    const TIES: [(&str, Ties); 3] = [
        ("first", Ties::First),
        ("last", Ties::Last),
        ("random", Ties::Flag(2e-5)),
    ];
    run(&options, |loans, options| {
        let (x, ties) = (loans.operand(&x)?, choice(ties, &TIES)?);
        Ok(Started::making(loans.result(&result)?, |to| {
            api::row_argmax(context(), x, ties, to, options)
        }))
    })
}

#[extendr]
fn max_argmax_columns() -> f64 {
    api::MAX_ARGMAX_COLUMNS as f64
}

#[extendr]
fn product_factors(options: List, x: Robj, skip_na: bool) -> Robj {
    run(&options, |loans, options| {
        let call = api::product_factors(context(), loans.operand(&x)?, skip_na, options);
        Ok(Started::finishing(call, |factors| factors))
    })
}

/// The positions of the cells that are true, or else missing, counted from 1.
#[extendr]
fn which_cells(options: List, x: Robj, find_na: bool) -> Robj {
    let from_one = |positions: Vec<usize>| {
        positions
            .into_iter()
            .map(|at| (at + 1) as f64)
            .collect::<Vec<_>>()
    };
    run(&options, |loans, options| {
        Ok(Started::finishing(
            api::which(context(), loans.operand(&x)?, find_na, options),
            from_one,
        ))
    })
}

extendr_module! {
    mod reduce;
    fn sums;
    fn extremes;
    fn truths;
    fn plain_truths;
    fn margin_extremes;
    fn row_argmax;
    fn max_argmax_columns;
    fn product_factors;
    fn which_cells;
}
