//! Reads the arguments of R's functions of one vector, for a call of their own or through `apply()`.

use std::ffi::c_int;

use ggmlvk_core::api::threaded::{
    Adjustment, Centred, Lines, Mad, MissingAt, Pair, Quantiles, Sorting, Statistic, Sums, Ties,
    COLUMNS_AT_ONCE, LINES_AT_ONCE,
};
use ggmlvk_core::api::Run;

use crate::args::{require, Args, Declined, Planned, THESE_ARGUMENTS};
use crate::rapi::{self, SEXPTYPE};
use crate::sexp::{dim, type_of};
use crate::values::flag;
use crate::vectors::Numbers;

extern "C" {
    fn ggmlvk_total(x: *const f64, count: usize) -> f64;
    fn ggmlvk_add(running: *mut u8, x: *const f64, count: usize) -> f64;
    fn ggmlvk_mean(x: *const f64, count: usize, refines: c_int) -> f64;
    fn ggmlvk_variance(x: *const f64, count: usize) -> f64;
    fn ggmlvk_line_sums(
        x: *const f64,
        layout: &[usize; 4],
        skips: c_int,
        are_means: c_int,
        sums: *mut f64,
    );
    fn ggmlvk_deviation(x: *const f64, count: usize, mean: f64, rounds_first: c_int) -> f64;
    fn ggmlvk_covariances(
        x: &[*const f64; 5],
        means: &[f64; 5],
        count: usize,
        found: &mut [f64; 4],
    );
    fn ggmlvk_pairwise(
        x: *const f64,
        y: *const f64,
        count: usize,
        correlates: c_int,
        found: &mut f64,
    ) -> c_int;
    fn ggmlvk_harmonic(last: f64) -> f64;
}

pub const SUMS: Sums = Sums {
    // SAFETY: it reads the slice and nothing else.
    total: |x| unsafe { ggmlvk_total(x.as_ptr(), x.len()) },
    // SAFETY: as above.
    mean: |x, refines| unsafe { ggmlvk_mean(x.as_ptr(), x.len(), refines.into()) },
    // SAFETY: as above.
    variance: |x| unsafe { ggmlvk_variance(x.as_ptr(), x.len()) },
    // SAFETY: as above, and the sum has room for any `long double`.
    add: |sum, x| unsafe { ggmlvk_add(sum.as_mut_ptr(), x.as_ptr(), x.len()) },
    lines: line_sums,
    // SAFETY: it reads the slice and nothing else.
    deviation: |(x, mean), rounds| unsafe {
        ggmlvk_deviation(x.as_ptr(), x.len(), mean, rounds.into())
    },
    covariances,
    pairwise,
};

fn covariances([a, b, c, d]: [Centred; COLUMNS_AT_ONCE], y: Centred) -> [f64; COLUMNS_AT_ONCE] {
    let (all, mut found) = ([a, b, c, d, y], [0.0; 4]);
    assert!(all.iter().all(|x| x.0.len() == y.0.len()));
    let (cells, means) = (all.map(|x| x.0.as_ptr()), all.map(|x| x.1));
    // SAFETY: the columns have one length.
    unsafe { ggmlvk_covariances(&cells, &means, y.0.len(), &mut found) };
    found
}

fn pairwise(x: &[f64], y: &[f64], correlates: bool) -> Pair {
    assert_eq!(x.len(), y.len());
    let (correlates, mut found) = (correlates.into(), 0.0);
    // SAFETY: the columns have one length.
    match unsafe { ggmlvk_pairwise(x.as_ptr(), y.as_ptr(), x.len(), correlates, &mut found) } {
        0 => Pair::Found(found),
        1 => Pair::TooFewRows,
        _ => Pair::Constant,
    }
}

fn line_sums(lines: Lines, sums: &mut [f64]) {
    let layout @ [count, length, across, along] =
        [sums.len(), lines.length, lines.across, lines.along];
    assert!((1..=LINES_AT_ONCE).contains(&count) && length > 0);
    assert!((count - 1) * across + (length - 1) * along < lines.cells.len());
    let [skips, are_means] = [lines.skips_missing, lines.are_means].map(c_int::from);
    // SAFETY: the lines lie within the cells, and there is room for each sum.
    unsafe {
        ggmlvk_line_sums(
            lines.cells.as_ptr(),
            &layout,
            skips,
            are_means,
            sums.as_mut_ptr(),
        )
    }
}

fn harmonic(last: f64) -> f64 {
    // SAFETY: it is arithmetic alone.
    unsafe { ggmlvk_harmonic(last) }
}

/// The statistic for R's function of this `name`, of the values `x`.
pub fn read(name: &[u8], args: &Args, x: Numbers) -> Planned<Statistic<'static>> {
    let skips = || args.flag(c"na.rm", false);
    // R gives the middle of logicals as a logical.
    let of_numbers = || require(x.kind != SEXPTYPE::LGLSXP, Declined::Lacking("logicals"));
    Ok(match name {
        b"sort" => Statistic::Sort(sorting(args, MissingAt::Nowhere)?),
        b"order" => Statistic::Order(sorting(args, MissingAt::Last)?),
        b"rank" => rank(args)?,
        b"p.adjust" => adjustment(args)?,
        b"quantile" => of_numbers().and_then(|()| quantiles(args))?,
        b"median" => Statistic::Median(of_numbers().and_then(|()| skips())?),
        b"mad" => of_numbers().and_then(|()| mad(args))?,
        b"sum" => Statistic::Sum(skips()?),
        b"mean" => Statistic::Mean(skips()?),
        b"var" => Statistic::Variance(skips()?),
        b"sd" => Statistic::Deviation(skips()?),
        b"min" => Statistic::Min(skips()?),
        b"max" => Statistic::Max(skips()?),
        b"range" => Statistic::Range(skips()?),
        _ => return Err(Declined::NotOurs),
    })
}

/// The type in which the core writes a statistic of `x`. Where that is double but R's result for
/// integers need not be, the core says which it is.
pub fn written_as(statistic: Statistic, x: Numbers) -> SEXPTYPE {
    match statistic {
        Statistic::Sort(_) => x.kind,
        Statistic::Rank(Ties::Average, _) => SEXPTYPE::REALSXP,
        Statistic::Order(_) | Statistic::Rank(..) => SEXPTYPE::INTSXP,
        _ => SEXPTYPE::REALSXP,
    }
}

/// Whether R's result is of integers, though the core wrote doubles, which it said were `is_double`.
pub fn is_whole(args: &Args, statistic: Statistic, x: Numbers, is_double: bool) -> bool {
    let may_be = match statistic {
        Statistic::Quantiles(how) => how.kind != 7 && is_set(args, c".keeps_integers"),
        _ => true,
    };
    may_be && !is_double && !x.is_real() && written_as(statistic, x) == SEXPTYPE::REALSXP
}

fn is_set(args: &Args, name: &'static std::ffi::CStr) -> bool {
    args.setting(name).and_then(flag) == Some(true)
}

/// Whether `na.last` is `NA`.
pub fn drops_missing(args: &Args) -> bool {
    let is_na = |x: Numbers| x.length == 1 && x.kind == SEXPTYPE::LGLSXP && flag(x.value).is_none();
    (args.get(c"na.last")).is_some_and(|value| Numbers::new(value).is_ok_and(is_na))
}

fn missing_at(args: &Args, default: MissingAt) -> Planned<MissingAt> {
    match args.get(c"na.last").map(flag) {
        None => Ok(default),
        Some(Some(true)) => Ok(MissingAt::Last),
        Some(Some(false)) => Ok(MissingAt::First),
        Some(None) => require(drops_missing(args), THESE_ARGUMENTS).map(|()| MissingAt::Nowhere),
    }
}

pub fn sorting(args: &Args, missing: MissingAt) -> Planned<Sorting> {
    let decreasing = args.flag(c"decreasing", false)?;
    let methods = [
        ("auto", true),
        ("radix", true),
        ("shell", false),
        ("quick", false),
    ];
    require(
        args.choice(c"method", &methods)?,
        Declined::Lacking("this method"),
    )?;
    let missing = missing_at(args, missing)?;
    Ok(Sorting {
        decreasing,
        missing,
    })
}

/// The caller has to leave out missing values itself, if [`drops_missing`].
fn rank(args: &Args) -> Planned<Statistic<'static>> {
    let rules = [
        ("average", Ok(Ties::Average)),
        ("first", Ok(Ties::First)),
        ("last", Ok(Ties::Last)),
        ("random", Err(Declined::Lacking("random ties"))),
        ("max", Ok(Ties::Max)),
        ("min", Ok(Ties::Min)),
    ];
    let ties = args.choice(c"ties.method", &rules)??;
    let missing = match args.get(c"na.last").and_then(crate::sexp::word) {
        Some(b"keep") => MissingAt::Nowhere,
        _ => missing_at(args, MissingAt::Last)?,
    };
    Ok(Statistic::Rank(ties, missing))
}

fn adjustment(args: &Args) -> Planned<Statistic<'static>> {
    let methods = [
        ("holm", Ok(Adjustment::Holm)),
        ("hochberg", Ok(Adjustment::Hochberg)),
        ("hommel", Err(Declined::Lacking("Hommel's method"))),
        ("bonferroni", Ok(Adjustment::Bonferroni)),
        ("BH", Ok(Adjustment::BenjaminiHochberg)),
        ("BY", Ok(Adjustment::BenjaminiYekutieli(harmonic))),
        ("fdr", Ok(Adjustment::BenjaminiHochberg)),
        ("none", Err(Declined::NotOurs)),
    ];
    let method = args.choice(c"method", &methods)??;
    let tests = args.get(c"n").map(|_| args.number(c"n", 0.0)).transpose()?;
    let is_count = |tests: f64| tests.fract() == 0.0 && tests < f64::from(i32::MAX);
    require(tests.is_none_or(is_count), THESE_ARGUMENTS)?;
    Ok(Statistic::Adjust(method, tests))
}

fn quantiles(args: &Args) -> Planned<Statistic<'static>> {
    let levels = match args.get(c"probs") {
        Some(probs) => {
            require(dim(probs).is_none(), THESE_ARGUMENTS)?;
            Numbers::new(probs)?.cells()
        }
        None => Run::Real(&[0.0, 0.25, 0.5, 0.75, 1.0]),
    };
    let is_level = |at| (0.0..=1.0).contains(&levels.at(at));
    require(
        !levels.is_empty() && (0..levels.len()).all(is_level),
        THESE_ARGUMENTS,
    )?;
    let (skips_missing, kind) = (args.flag(c"na.rm", false)?, args.number(c"type", 7.0)?);
    require(
        kind.fract() == 0.0 && (1.0..=9.0).contains(&kind),
        Declined::NotOurs,
    )?;
    Ok(Statistic::Quantiles(Quantiles {
        levels,
        kind: kind as u8,
        skips_missing,
        is_fuzz_relative: is_set(args, c".is_fuzz_relative"),
    }))
}

/// A number with no attribute, which R's result would inherit.
fn bare_number(args: &Args, name: &'static std::ffi::CStr) -> Planned<Option<f64>> {
    let Some(value) = args.get(name) else {
        return Ok(None);
    };
    let is_double = type_of(value).is_some_and(|known| known.1 == rapi::SEXPTYPE::REALSXP);
    require(
        is_double && Numbers::new(value)?.names().is_none(),
        THESE_ARGUMENTS,
    )?;
    args.number(name, 0.0).map(Some)
}

fn mad(args: &Args) -> Planned<Statistic<'static>> {
    let skips = args.flag(c"na.rm", false)?;
    let side = match [args.flag(c"low", false)?, args.flag(c"high", false)?] {
        [true, true] => return Err(Declined::NotOurs),
        [low, high] => (low || high).then_some(usize::from(high)),
    };
    let how = Mad {
        constant: bare_number(args, c"constant")?.unwrap_or(1.4826),
        centre: bare_number(args, c"center")?,
        side,
    };
    Ok(Statistic::Mad(how, skips))
}
