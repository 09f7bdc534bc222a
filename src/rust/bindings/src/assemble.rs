//! Resident matrices that are made of pieces of others.

use extendr_api::prelude::*;
use ggmlvk_core::kernels::copy::Mode;
use ggmlvk_core::kernels::pick::{Axis, Choice};
use ggmlvk_core::linalg::Resident;
use ggmlvk_core::runtime::require_host_memory;
use ggmlvk_core::Precision;

use crate::registry::resident;
use crate::reply::{Error, Result};
use crate::task::queued;
use crate::values::{counts, extents};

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

/// R gives places counted from 1, or `NULL` for consecutive ones from the first.
fn side(places: &Robj, part: impl Fn(usize) -> usize) -> Result<Axis> {
    Ok(match places.rtype() {
        Rtype::Null => Axis::From(0),
        // A run, as its first place in a list.
        Rtype::List => {
            let first = places.as_list().and_then(|run| run.values().next());
            let [first] = extents(&first.ok_or_else(|| Error::internal("an empty run"))?)?;
            Axis::From(first - 1)
        }
        _ => axis(counts(places)?.iter().map(|place| part(place - 1))),
    })
}

/// A piece is its source, its shape, and the source's and the target's rows and columns. With a
/// count for a shape, it has their cells instead, where `NULL` stands for the rows of a column.
fn choice(piece: &[Robj], heights: [usize; 2]) -> Result<Choice> {
    match piece {
        [shape, from_rows, from_cols, to_rows, to_cols] => {
            let [height, width] = extents(shape)?;
            let plain = |places| side(places, |place| place);
            Ok(Choice {
                rows: [plain(from_rows)?, plain(to_rows)?],
                cols: [plain(from_cols)?, plain(to_cols)?],
                height,
                width: Some(width),
            })
        }
        [count, from, to] => {
            let ([height], cells) = (extents(count)?, [from, to]);
            let rows = |n: usize| side(cells[n], |cell| cell % heights[n]);
            let cols = |n: usize| match cells[n].is_null() {
                true => Ok(Axis::Repeat(0)),
                false => side(cells[n], |cell| cell / heights[n]),
            };
            Ok(Choice {
                rows: [rows(0)?, rows(1)?],
                cols: [cols(0)?, cols(1)?],
                height,
                width: None,
            })
        }
        _ => Err(Error::internal("a piece of the wrong length")),
    }
}

/// A matrix on the devices of `like`, whose cells the pieces cover between them.
#[extendr]
fn resident_assemble(op: &str, like: Robj, shape: Robj, prec: &str, pieces: List) -> Robj {
    queued(op, |token| {
        let ([rows, cols], prec) = (extents(&shape)?, Precision::parse(prec)?);
        let placement = resident(&like)?.placement;
        placement.prove_copies(prec, Mode::PLAIN)?;
        let matrix = Resident::alloc(rows, cols, prec, &placement)?;
        for piece in pieces.values().filter_map(|piece| piece.as_list()) {
            let piece: Vec<_> = piece.values().collect();
            let source = resident(&piece[0])?;
            // Lists of places are copied, as counts and then band by band.
            let places: usize = piece[2..].iter().map(|places| places.len()).sum();
            require_host_memory(32 * places)?;
            matrix.put(&source, &choice(&piece[1..], [source.rows, rows])?, token)?;
        }
        Ok(matrix)
    })
}

extendr_module! {
    mod assemble;
    fn resident_assemble;
}
