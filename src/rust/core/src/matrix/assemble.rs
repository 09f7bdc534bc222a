//! Makes a resident matrix of chosen cells of others, for indexing, assignment and binding.

use std::ops::Range;

use super::{transfer, Placement, Resident, Scope};
use crate::kernels::copy::Mode;
use crate::kernels::pick::{pick, Axis, Choice};
use crate::plan::overlap;
use crate::runtime::{Token, View};
use crate::{Error, Precision, Result};

/// The turns, among the first `count`, in which an axis that is no list lies within `rows`.
fn turns_within(axis: &Axis, count: usize, rows: &Range<usize>) -> Range<usize> {
    match *axis {
        Axis::From(first) => {
            rows.start.saturating_sub(first)..rows.end.saturating_sub(first).min(count)
        }
        Axis::Repeat(place) if !rows.contains(&place) => 0..0,
        _ => 0..count,
    }
}

/// The part of `choice` that goes from one band to another, with rows counted within each.
fn between(choice: &Choice, bands: [&Range<usize>; 2]) -> Choice {
    let span = |side: usize| turns_within(&choice.rows[side], choice.height, bands[side]);
    let span = overlap(&span(0), &span(1));
    let listed = choice.rows.iter().any(|axis| matches!(axis, Axis::List(_)));
    let wanted = |&n: &usize| (0..2).all(|side| bands[side].contains(&choice.rows[side].at(n)));
    let turns: Option<Vec<_>> = listed
        .then(|| span.clone().filter(wanted).collect::<Vec<_>>())
        .filter(|turns| turns.len() < span.len());
    let height = turns.as_ref().map_or(span.len(), Vec::len);
    let kept = |axis: &Axis, origin: usize| {
        let place = |n: usize| (axis.at(n) - origin) as u32;
        match (axis, &turns) {
            _ if height == 0 => Axis::From(0),
            (Axis::Repeat(place), _) => Axis::Repeat(place - origin),
            (Axis::From(first), None) => Axis::From(first + span.start - origin),
            (_, None) => Axis::List(span.clone().map(place).collect()),
            (_, Some(turns)) => Axis::List(turns.iter().copied().map(place).collect()),
        }
    };
    Choice {
        rows: [0, 1].map(|side| kept(&choice.rows[side], bands[side].start)),
        cols: match choice.width {
            Some(_) => choice.cols.clone(),
            None => choice.cols.each_ref().map(|axis| kept(axis, 0)),
        },
        height,
        width: choice.width,
    }
}

/// Queues the copy of chosen cells. A rectangle needs no list of places.
fn copy_chosen(from: &View, to: &View, choice: Choice, token: &Token) -> Result<()> {
    let rectangle = |view: &View, side: usize| {
        let cols = choice.cols[side].run(choice.width?)?;
        Some(view.window(choice.rows[side].run(choice.height)?, cols))
    };
    if let (Some(from), Some(to)) = (rectangle(from, 0), rectangle(to, 1)) {
        transfer::copy(&from, &to, Mode::PLAIN, token);
        return Ok(());
    }
    if from.device() != to.device() {
        return copy_across(from, to, choice, token);
    }
    let room = |axis: &Axis| match axis {
        Axis::List(places) => {
            View::alloc(to.device().memory(token), places.len(), 1, Precision::F32).map(Some)
        }
        _ => Ok(None),
    };
    let lists = choice.axes().map(room).collect::<Result<Vec<_>>>()?;
    let (source, target) = (from.clone(), to.clone());
    to.device().queue(token, &[&to.buffer], move |stream| {
        pick(stream, &source, &target, &choice, &lists)
    });
    Ok(())
}

/// Packs the chosen cells, so that only they cross the link, and a repeated one only once.
fn copy_across(from: &View, to: &View, choice: Choice, token: &Token) -> Result<()> {
    let packed = |axis: &Axis, count: usize| match axis {
        Axis::Repeat(_) => (Axis::Repeat(0), 1),
        _ => (Axis::From(0), count),
    };
    let ([from_rows, to_rows], [from_cols, to_cols]) = (choice.rows, choice.cols);
    let ((rows, height), (cols, width)) = match choice.width {
        Some(width) => (packed(&from_rows, choice.height), packed(&from_cols, width)),
        None => ((Axis::From(0), choice.height), (Axis::Repeat(0), 1)),
    };
    let leaving = View::alloc(from.device().memory(token), height, width, from.prec)?;
    let packing = Choice {
        rows: [from_rows, rows.clone()],
        cols: [from_cols, cols.clone()],
        height,
        width: choice.width.map(|_| width),
    };
    copy_chosen(from, &leaving, packing, token)?;
    let arrived = transfer::fetch(&leaving, to.device(), to.prec, token)?;
    let unpacking = Choice {
        rows: [rows, to_rows],
        cols: [cols, to_cols],
        height: choice.height,
        width: choice.width,
    };
    copy_chosen(&arrived, to, unpacking, token)
}

impl Resident {
    /// Queues the copy of chosen cells of `from` into this matrix, which is still being made.
    /// A later copy overwrites an earlier one.
    pub(crate) fn put(&self, from: &Resident, choice: &Choice, token: &Token) -> Result<()> {
        if choice.is_empty() {
            return Ok(());
        }
        if !choice.fits([[from.rows, from.cols], [self.rows, self.cols]]) {
            return Err(Error::Input("An index lies outside its matrix.".into()));
        }
        for target in &self.bands {
            for source in &from.bands {
                let part = between(choice, [&source.rows, &target.rows]);
                if !part.is_empty() {
                    copy_chosen(&source.view, &target.view, part, token)?;
                }
            }
        }
        Ok(())
    }
}

/// Chosen cells of a matrix, and where they go in another.
pub struct Selection {
    pub source: Resident,
    pub choice: Choice,
}

/// A matrix whose cells the `selections` cover between them, a later one over an earlier.
pub async fn assemble(
    scope: &Scope<'_>,
    [rows, cols]: [usize; 2],
    prec: Precision,
    placement: &Placement,
    selections: &[Selection],
) -> Result<Resident> {
    scope.prove_copies(placement, prec, Mode::PLAIN).await?;
    let matrix = Resident::alloc(rows, cols, prec, placement, scope.token)?;
    for Selection { source, choice } in selections {
        matrix.put(source, choice, scope.token)?;
    }
    Ok(matrix)
}

/// The matrix of the first `shape` places along these axes of `x`.
pub async fn select(
    scope: &Scope<'_>,
    x: &Resident,
    [rows, cols]: [Axis; 2],
    shape: [usize; 2],
) -> Result<Resident> {
    let choice = Choice {
        rows: [rows, Axis::From(0)],
        cols: [cols, Axis::From(0)],
        height: shape[0],
        width: Some(shape[1]),
    };
    let selection = Selection {
        source: x.clone(),
        choice,
    };
    assemble(scope, shape, x.prec, &x.placement, &[selection]).await
}
