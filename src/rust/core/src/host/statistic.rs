//! The functions of one vector that the threads can compute, as R defines them.

use super::filled::Filled;
use super::order::{self, Adjustment, MissingAt, Quantiles, Selection, Sorting, Ties};
use super::sweep::Lines;
use super::team::{Finished, Team, Unfinished};
use crate::precision::NA_REAL;
use crate::runtime::Run;

/// R adds in C's `long double`, which Rust lacks.
#[derive(Clone, Copy)]
pub struct Sums {
    pub total: fn(&[f64]) -> f64,
    /// The flag asks for a second pass, which R makes unless the values are integers.
    pub mean: fn(&[f64], bool) -> f64,
    pub variance: fn(&[f64]) -> f64,
    /// Goes on with a total, and returns it as it then stands.
    pub add: fn(&mut RunningSum, &[f64]) -> f64,
    /// The sums or the means of as many lines as there are results.
    pub lines: fn(Lines, &mut [f64]),
    /// The flag asks for the variance to be rounded before its root is taken.
    pub deviation: fn(Centred, bool) -> f64,
    pub covariances: fn([Centred; COLUMNS_AT_ONCE], Centred) -> [f64; COLUMNS_AT_ONCE],
    /// The covariance over the rows in which both columns are present, or with the flag their
    /// correlation.
    pub pairwise: fn(&[f64], &[f64], bool) -> Pair,
}

pub enum Pair {
    Found(f64),
    TooFewRows,
    Constant,
}

/// A column and its mean.
pub type Centred<'a> = (&'a [f64], f64);

/// As many sums as the x87 unit has registers for.
pub const COLUMNS_AT_ONCE: usize = 4;

/// Room for a `long double`, which is zero by default.
pub type RunningSum = [u8; 16];

#[derive(Clone, Copy)]
pub struct Mad {
    /// The median by default.
    pub centre: Option<f64>,
    pub constant: f64,
    /// Which of two middle deviations counts, 0 or 1. By default it is their mean.
    pub side: Option<usize>,
}

/// The flag of a summary says whether it skips missing values.
#[derive(Clone, Copy)]
pub enum Statistic<'a> {
    Sort(Sorting),
    Order(Sorting),
    Rank(Ties, MissingAt),
    Adjust(Adjustment, Option<f64>),
    Quantiles(Quantiles<'a>),
    Median(bool),
    Mad(Mad, bool),
    Sum(bool),
    Mean(bool),
    Variance(bool),
    Deviation(bool),
    Min(bool),
    Max(bool),
    Range(bool),
}

const OVERFLOWS: Unfinished = Unfinished::Undecided("an integer overflows");

impl Statistic<'_> {
    /// The length of the result for this many values, if none is left out.
    pub fn length(self, values: usize) -> usize {
        match self {
            Self::Sort(_) | Self::Order(_) | Self::Rank(..) | Self::Adjust(..) => values,
            Self::Quantiles(quantiles) => quantiles.levels.len(),
            Self::Range(_) => 2,
            _ => 1,
        }
    }

    pub fn drops_missing(self) -> bool {
        matches!(self, Self::Sort(how) | Self::Order(how) if how.missing == MissingAt::Nowhere)
    }

    /// Returns whether R gives doubles for these values even if they are integers.
    pub fn of(self, team: &Team, sums: Sums, values: Run, out: Filled) -> Finished<bool> {
        let is_whole = matches!(values, Run::Integer(_));
        let one = |value, is_double| {
            out.set(0, value);
            Ok(is_double)
        };
        match self {
            Self::Sort(sorting) => order::sort(team, values, sorting, out).map(|()| false),
            Self::Order(sorting) => order::order_by(team, &[values], sorting, out).map(|()| false),
            Self::Rank(ties, missing) => {
                order::rank(team, values, ties, missing, out).map(|()| ties == Ties::Average)
            }
            Self::Adjust(method, tests) => {
                order::adjust(team, values, method, tests, out).map(|()| true)
            }
            Self::Quantiles(quantiles) => quantiles.of(team, values, out),
            Self::Median(skips) => {
                let selection = &mut Selection::new(team, values, None)?;
                let (value, is_mean) = median(team, sums, selection, skips)?;
                one(
                    if is_mean {
                        value
                    } else {
                        selection.signed(value)?
                    },
                    is_mean,
                )
            }
            Self::Mad(how, skips) => one(mad(team, sums, values, how, skips)?, true),
            Self::Sum(skips) => match (sums.total)(&doubles(values, skips)?) {
                total if is_whole && total.abs() > i32::MAX.into() => Err(OVERFLOWS),
                total => one(total, false),
            },
            Self::Mean(skips) => one((sums.mean)(&doubles(values, skips)?, !is_whole), true),
            Self::Variance(skips) | Self::Deviation(skips) => {
                let all = doubles(values, skips)?;
                let is_known = all.len() > 1 && !all.iter().any(|value| value.is_nan());
                let variance = if is_known {
                    (sums.variance)(&all)
                } else {
                    NA_REAL
                };
                one(
                    if matches!(self, Self::Variance(_)) {
                        variance
                    } else {
                        variance.sqrt()
                    },
                    true,
                )
            }
            Self::Min(skips) => one(extremes(values, skips)?[0], false),
            Self::Max(skips) => one(extremes(values, skips)?[1], false),
            Self::Range(skips) => {
                let [least, most] = extremes(values, skips)?;
                out.set(1, most);
                one(least, false)
            }
        }
    }
}

pub(super) fn doubles(
    values: Run<'_>,
    skips_missing: bool,
) -> Finished<std::borrow::Cow<'_, [f64]>> {
    if let (Run::Real(cells), false) = (values, skips_missing) {
        return Ok(cells.into());
    }
    let mut all = crate::runtime::try_collect((0..values.len()).map(|at| values.at(at)))?;
    all.retain(|value| !(skips_missing && value.is_nan()));
    Ok(all.into())
}

/// The value, and whether it is the mean of two.
fn median(team: &Team, sums: Sums, among: &mut Selection, skips: bool) -> Finished<(f64, bool)> {
    let count = among.count;
    if count == 0 || among.has_missing() && !skips {
        return Ok((NA_REAL, false));
    }
    let middle = among.at(team, &[(count - 1) / 2, count / 2])?;
    Ok(match count % 2 {
        0 => ((sums.mean)(&middle, true), true),
        _ => (middle[0], false),
    })
}

fn mad(team: &Team, sums: Sums, values: Run, how: Mad, skips: bool) -> Finished<f64> {
    let mut selection = Selection::new(team, values, None)?;
    let count = selection.count;
    let centre = match how.centre {
        Some(centre) => centre,
        None => median(team, sums, &mut selection, skips)?.0,
    };
    let is_gap = count == 0 || selection.has_missing() && !skips;
    drop(selection);
    if is_gap && how.side.is_none() {
        return Ok(NA_REAL);
    }
    let mut deviations = Selection::new(team, values, Some(centre))?;
    if is_gap || deviations.count < count {
        return Err(Unfinished::Undecided("deviations are missing"));
    }
    if let Run::Integer(_) = values {
        let largest = deviations.at(team, &[count - 1])?[0];
        (largest <= i32::MAX.into())
            .then_some(())
            .ok_or(OVERFLOWS)?;
    }
    let middle = match how.side {
        Some(side) => deviations.at(team, &[(count - 1 + side) / 2])?[0],
        None => median(team, sums, &mut deviations, true)?.0,
    };
    Ok(how.constant * middle)
}

/// The first of equal values counts, and `NA` goes before `NaN`.
fn extremes(values: Run, skips_missing: bool) -> Finished<[f64; 2]> {
    let (mut least, mut most, mut missing) = (f64::INFINITY, f64::NEG_INFINITY, None);
    let is_na = |value: f64| value.to_bits() as u32 == NA_REAL.to_bits() as u32;
    values.zip(std::iter::repeat(()), |value, ()| {
        least = if value < least { value } else { least };
        most = if value > most { value } else { most };
        if value.is_nan() && !missing.is_some_and(is_na) {
            missing = Some(value);
        }
    });
    match missing.filter(|_| !skips_missing) {
        Some(missing) => Ok([missing; 2]),
        None if least <= most => Ok([least, most]),
        None => Err(Unfinished::Undecided("a row or column has no values")),
    }
}
