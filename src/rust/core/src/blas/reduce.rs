//! Reductions of resident matrices. Each band is reduced where it lies.

use std::sync::mpsc::channel;

use crate::kernels::copy::Mode;
use crate::kernels::reduce::{Margin, Reduce, Reduction, TALLY};
use crate::kernels::which as search;
use crate::matrix::{transfer, Band, Resident, Scope};
use crate::plan::cuts;
use crate::precision::ldexp;
use crate::runtime::{reserve, HostResult, Stream, Token, View};
use crate::{Error, Precision, Result};

#[derive(Clone, Copy, Debug)]
pub enum Summary {
    Sum,
    Mean,
    SumOfSquares,
}

/// A sum for each row, each column or the whole matrix.
#[derive(Clone, Copy, Debug)]
pub struct Sums {
    pub summary: Summary,
    pub margin: Margin,
    /// Whether to leave out `NA` and `NaN`.
    pub skip_na: bool,
}

/// What kinds of value some cells have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extremes {
    /// The least and the greatest of the finite values, if there are any.
    pub finite: Option<[f64; 2]>,
    pub zero: bool,
    pub infinity: bool,
    pub negative_infinity: bool,
    /// A `NaN` other than `NA`.
    pub nan: bool,
    pub na: bool,
}

impl Extremes {
    /// The least and the greatest value that is not missing, if there is one.
    pub fn range(self) -> Option<[f64; 2]> {
        let infinite = [
            (self.negative_infinity, f64::NEG_INFINITY),
            (self.infinity, f64::INFINITY),
        ];
        let infinite = infinite
            .into_iter()
            .filter(|kind| kind.0)
            .map(|kind| kind.1);
        let all = infinite.chain(self.finite.into_iter().flatten());
        Some([all.clone().reduce(f64::min)?, all.reduce(f64::max)?])
    }
}

/// Writes a column of sums into `to`, and the number of terms of each into `counts`.
pub async fn sums(
    scope: &Scope<'_>,
    x: &Resident,
    sums: Sums,
    to: &HostResult,
    counts: Option<&HostResult>,
) -> Result<()> {
    let reduction = match sums.summary {
        Summary::Sum => Reduction::Sum,
        Summary::Mean => Reduction::Mean,
        Summary::SumOfSquares => Reduction::Squares,
    };
    let count = outputs(x, sums.margin);
    if [to]
        .into_iter()
        .chain(counts)
        .any(|to| to.shape() != [count, 1])
    {
        return Err(Error::Input(
            format!("The result must be a column of {count} sums.").into(),
        ));
    }
    if x.prec == Precision::F64 && counts.is_none() {
        return queue(x, reduction, sums.margin, sums.skip_na, to, scope.token);
    }
    let mut found = tally(scope, x, reduction, sums.margin, sums.skip_na).await?;
    let (values, rest) = found.split_at_mut(count);
    let (errors, terms) = rest.split_at(count);
    // A double holds the digits that a lower precision has rounded away.
    values
        .iter_mut()
        .zip(errors)
        .for_each(|(value, error)| *value += error);
    to.assign(values)?;
    counts.map_or(Ok(()), |counts| counts.assign(terms))
}

pub async fn extremes(scope: &Scope<'_>, x: &Resident, margin: Margin) -> Result<Vec<Extremes>> {
    let found = tally(scope, x, Reduction::Range, margin, false).await?;
    let count = outputs(x, margin);
    let read = |n: usize| {
        let [least, greatest, bits] = [0, 1, 2].map(|column| found[column * count + n]);
        let has = |bit: u32| bits as u32 >> bit & 1 == 1;
        Extremes {
            finite: (least <= greatest).then_some([least, greatest]),
            zero: has(0),
            infinity: has(1),
            negative_infinity: has(2),
            nan: has(3),
            na: has(4),
        }
    };
    Ok((0..count).map(read).collect())
}

/// A few numbers with the product of all cells. None overflows unless that is far out of range.
pub async fn product_factors(scope: &Scope<'_>, x: &Resident, skip_na: bool) -> Result<Vec<f64>> {
    const POWERS: i32 = 4;
    let found = tally(scope, x, Reduction::Product, Margin::Whole, skip_na).await?;
    let (fraction, irregular) = (found[0], found[2]);
    if irregular.is_nan() {
        return Ok(vec![irregular]);
    } else if irregular != 1.0 {
        return Ok(vec![irregular * fraction.signum()]);
    }
    let exponent = found[1].clamp(-4000.0, 4000.0) as i32;
    let power = |n: i32| ldexp(1.0, exponent * (n + 1) / POWERS - exponent * n / POWERS);
    Ok([fraction]
        .into_iter()
        .chain((0..POWERS).map(power))
        .collect())
}

fn outputs(x: &Resident, margin: Margin) -> usize {
    match margin {
        Margin::Whole => 1,
        Margin::Rows => x.rows,
        Margin::Columns => x.cols,
    }
}

/// The three columns of a [`Reduction`], one after the other.
async fn tally(
    scope: &Scope<'_>,
    x: &Resident,
    reduction: Reduction,
    margin: Margin,
    skip_na: bool,
) -> Result<Vec<f64>> {
    let to = HostResult::owned(outputs(x, margin), 3)?;
    queue(x, reduction, margin, skip_na, &to, scope.token)?;
    scope.finish().await;
    to.into_vec()
}

/// Queues `work`, which writes a new view of the result's shape, and that view's download.
fn deliver(
    near: &View,
    to: HostResult,
    token: &Token,
    work: impl FnOnce(&Stream, &View) -> Result<()> + Send + 'static,
) -> Result<()> {
    let view = View::alloc(
        near.device().memory(token),
        to.rows(),
        to.cols(),
        near.prec.accumulator(),
    )?;
    near.device().queue(token, &[], move |stream| {
        work(stream, &view)?;
        stream.deliver(view, to)
    });
    Ok(())
}

/// Queues the reduction of `views`, each of which has some of the terms of every result.
fn reduce_views(reduce: Reduce, views: Vec<View>, to: HostResult, token: &Token) -> Result<()> {
    let first = views[0].clone();
    if views.len() == 1 {
        return deliver(&views[0], to, token, move |stream, to| {
            reduce.run(stream, &first, to)
        });
    }
    let room = |near: &View, cols: usize| {
        View::alloc(
            near.device().memory(token),
            to.rows(),
            cols,
            reduce.prec.accumulator(),
        )
    };
    let all = room(&first, TALLY * views.len())?;
    let mut tallies = Vec::new();
    for from in views {
        let (device, tally) = (from.device().clone(), room(&from, TALLY)?);
        tallies.push(tally.clone());
        device.queue(token, &[&tally.buffer.clone()], move |stream| {
            reduce.run(stream, &from, &tally)
        });
    }
    for (at, tally) in tallies.iter().enumerate() {
        let place = all.window(0..to.rows(), TALLY * at..TALLY * (at + 1));
        transfer::copy(tally, &place, Mode::PLAIN, token);
    }
    deliver(&first, to, token, move |stream, to| {
        reduce.merge(stream, &all, to)
    })
}

/// Queues a reduction that writes a row of `to` for each result.
fn queue(
    x: &Resident,
    reduction: Reduction,
    margin: Margin,
    skip_na: bool,
    to: &HostResult,
    token: &Token,
) -> Result<()> {
    let bands: Vec<_> = x.filled_bands().collect();
    let Some(largest) = bands
        .iter()
        .map(|band| band.device().largest_buffer())
        .min()
    else {
        return Err(Error::Input(
            "The matrix must have rows and columns.".into(),
        ));
    };
    let reduce = Reduce {
        reduction,
        margin,
        skip_na,
        terms: x.rows * x.cols / to.rows(),
        prec: x.prec,
    };
    // As many results at a time as one buffer holds the tallies of.
    let most = largest / (TALLY * bands.len() * x.prec.accumulator().bytes());
    if margin == Margin::Rows {
        for band in bands {
            for rows in cuts(band.rows.clone(), most) {
                let from = band.window(&rows, 0..x.cols);
                reduce_views(reduce, vec![from], to.window(rows, 0..to.cols()), token)?;
            }
        }
        return Ok(());
    }
    cuts(0..to.rows(), most).try_for_each(|results| {
        let cols = match margin {
            Margin::Whole => 0..x.cols,
            _ => results.clone(),
        };
        let views = bands
            .iter()
            .map(|band| band.window(&band.rows, cols.clone()));
        reduce_views(
            reduce,
            views.collect(),
            to.window(results, 0..to.cols()),
            token,
        )
    })
}

/// The positions of the cells that are true, or else missing, counted from 0 down the columns.
pub async fn which(scope: &Scope<'_>, x: &Resident, find_na: bool) -> Result<Vec<usize>> {
    let (sender, searches) = channel();
    for band in x.filled_bands() {
        let (Band { rows, view }, sender) = (band.clone(), sender.clone());
        let gap = x.rows - rows.len();
        band.device().queue(scope.token, &[], move |stream| {
            let (mut found, mut room) = (Vec::new(), Ok(()));
            search::which(stream, &view, find_na, &mut |at| {
                let skipped = if gap == 0 { 0 } else { at / rows.len() * gap };
                if room.is_ok() {
                    room = reserve(&mut found, 1).map(|()| found.push(rows.start + at + skipped));
                }
            })?;
            // Nobody listens after a cancellation.
            room.map(|()| drop(sender.send(found)))
        });
    }
    scope.finish().await;
    let mut positions = searches.try_recv().unwrap_or_default();
    for found in searches.try_iter() {
        reserve(&mut positions, found.len())?;
        positions.extend(found);
    }
    positions.sort_unstable();
    Ok(positions)
}
