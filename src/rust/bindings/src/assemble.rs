//! Resident matrices that are made of pieces of others.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, host, Axis, Choice, Selection};

use crate::call::{run, Started};
use crate::context::context;
use crate::loans::new_resident;
use crate::object::resident;
use crate::reply::Result;
use crate::values::{counts, extents, list, Fields};

/// The axis for places counted from 0, of which a single one is repeated.
fn axis(places: impl ExactSizeIterator<Item = usize> + Clone) -> Axis {
    let first = places.clone().next().unwrap_or(0);
    if places.clone().all(|place| place == first) {
        Axis::Repeat(first)
    } else if places.clone().zip(first..).all(|(place, n)| place == n) {
        Axis::From(first)
    } else {
        Axis::List(places.map(|place| place as u32).collect())
    }
}

/// R gives places counted from 1, a list with the `first` of consecutive ones, or `NULL` for
/// consecutive ones from 1. `place` turns each into a row or a column.
fn side(places: &Robj, place: impl Fn(usize) -> usize) -> Result<Axis> {
    if let Some(run) = list(places) {
        return Ok(Axis::From(run.count("first")? - 1));
    } else if places.is_null() {
        return Ok(Axis::From(0));
    }
    // The places are copied, as counts and then band by band.
    host::require_host_memory(32 * places.len())?;
    Ok(axis(counts(places)?.iter().map(|given| place(given - 1))))
}

/// Reads what `grid_piece()` or `cells_piece()` makes in R, for a target with `height` rows.
fn selection(piece: &List, height: usize) -> Result<Selection> {
    let source = resident(&piece.field("source"))?;
    let choice = if piece.field("count").is_null() {
        let [height, width] = extents(&piece.field("shape"))?;
        let plain = |name| side(&piece.field(name), |place| place);
        Choice {
            rows: [plain("from_rows")?, plain("to_rows")?],
            cols: [plain("from_cols")?, plain("to_cols")?],
            height,
            width: Some(width),
        }
    } else {
        let (cells, heights) = (
            [piece.field("from"), piece.field("to")],
            [source.shape()[0], height],
        );
        let rows = |n: usize| side(&cells[n], |cell| cell % heights[n]);
        let cols = |n: usize| match cells[n].is_null() {
            true => Ok(Axis::Repeat(0)),
            false => side(&cells[n], |cell| cell / heights[n]),
        };
        Choice {
            rows: [rows(0)?, rows(1)?],
            cols: [cols(0)?, cols(1)?],
            height: piece.count("count")?,
            width: None,
        }
    };
    Ok(Selection { source, choice })
}

/// A matrix on the devices of `like`, whose cells the pieces cover between them.
#[extendr]
fn assemble(options: List, like: Robj, shape: Robj, pieces: List) -> Robj {
    run(&options, |_, options| {
        let (like, shape) = (resident(&like)?, extents(&shape)?);
        let pieces = pieces.values().filter_map(|piece| piece.as_list());
        let selections = pieces
            .map(|piece| selection(&piece, shape[0]))
            .collect::<Result<_>>()?;
        Ok(Started::making(new_resident(), |to| {
            api::assemble(context(), like, shape, selections, to, options)
        }))
    })
}

extendr_module! {
    mod assemble;
    fn assemble;
}
