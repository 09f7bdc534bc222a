//! Cuts one device's share of a product into panels.
//!
//! The cut decides the order of each sum, so it depends on the shape and on the device's
//! capacity, and never on how much memory happens to be free.

use std::ops::Range;

use super::cuts;

/// Small enough that the first kernel starts early and the last download is short.
const PANEL_BYTES: usize = 64 << 20;
/// A result tile of this edge fills a large card.
const TILE_EDGE: usize = 2048;
/// How many panels the capacity must hold at least.
const PANELS_IN_CAPACITY: usize = 12;

/// The cells `rows` by `cols` of a product, summed over `depth`.
#[derive(Clone, Debug)]
pub struct Share {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    pub depth: usize,
    /// Both factors are one matrix, and only tiles on or above the diagonal are wanted.
    /// `rows` must then be `0..cols.end`.
    pub symmetric: bool,
    /// Whether the left and the right factor have to be uploaded.
    pub streams: [bool; 2],
    /// The size of a cell of the factors, and of the result.
    pub cell_bytes: [usize; 2],
}

#[derive(Clone, Debug)]
pub struct Panels {
    pub rows: Vec<Range<usize>>,
    pub cols: Vec<Range<usize>>,
    pub slabs: Vec<Range<usize>>,
    pub symmetric: bool,
    /// The bytes of a slot for the left factor, the right factor and the result.
    pub slot_bytes: [usize; 3],
}

fn round_down(value: usize, step: usize) -> usize {
    (value / step * step).max(step)
}

/// The bytes for a matrix in either orientation, with its columns aligned to 16 bytes.
fn padded_bytes(rows: usize, cols: usize, cell: usize) -> usize {
    let padded = |side: usize| {
        if side < 64 {
            side
        } else {
            side.next_multiple_of(16 / cell)
        }
    };
    padded(rows) * padded(cols) * cell
}

/// No slot takes more than `largest` bytes, with its padding.
pub fn panels(share: &Share, capacity: usize, largest: usize) -> Panels {
    let [cell, result_cell] = share.cell_bytes;
    let target = PANEL_BYTES
        .min(capacity / PANELS_IN_CAPACITY)
        .min(largest / 2);
    let mut edge = TILE_EDGE;
    while edge > 8 && 2 * edge * edge * result_cell > target {
        edge /= 2;
    }
    let extents = [share.rows.len(), share.cols.len()];
    let mut tile = extents.map(|extent| extent.clamp(1, edge));

    let streamed_edge = (0..2)
        .filter(|&side| share.streams[side])
        .map(|side| tile[side])
        .max();
    let deepest = round_down(target / (cell * streamed_edge.unwrap_or(1)), 16);
    let slab_count = share.depth.div_ceil(deepest).max(1);
    let slab = share
        .depth
        .div_ceil(slab_count)
        .next_multiple_of(16)
        .min(share.depth);

    // A thin product would otherwise have a great many small tiles.
    for side in (0..2).filter(|_| !share.symmetric) {
        let factor = if share.streams[side] { cell * slab } else { 0 };
        let per_line = factor.max(2 * result_cell * tile[1 - side]);
        tile[side] = round_down(target / per_line, edge).min(extents[side].max(1));
    }

    let cols: Vec<_> = cuts(
        share.cols.clone(),
        tile[1].max(tile[0] * usize::from(share.symmetric)),
    )
    .collect();
    let rows = match share.symmetric {
        true => cuts(0..share.cols.start, tile[0])
            .chain(cols.iter().cloned())
            .collect(),
        false => cuts(share.rows.clone(), tile[0]).collect(),
    };
    let factor_bytes =
        |side: usize| usize::from(share.streams[side]) * padded_bytes(tile[side], slab, cell);
    let slot_bytes = match share.symmetric {
        // A tile off the diagonal is downloaded twice, the second time transposed.
        true => [
            factor_bytes(0),
            factor_bytes(0),
            2 * padded_bytes(tile[0], tile[0], result_cell),
        ],
        false => [
            factor_bytes(0),
            factor_bytes(1),
            padded_bytes(tile[0], tile[1], result_cell),
        ],
    };
    let slabs = match share.depth {
        0 => std::iter::once(0..0).collect(),
        depth => cuts(0..depth, slab).collect(),
    };
    Panels {
        rows,
        cols,
        slabs,
        symmetric: share.symmetric,
        slot_bytes,
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn share(m: usize, n: usize, depth: usize, symmetric: bool) -> Share {
        Share {
            rows: 0..m,
            cols: 0..n,
            depth,
            symmetric,
            streams: [true; 2],
            cell_bytes: [8; 2],
        }
    }

    #[test]
    fn thin_and_deep_products_get_full_panels() {
        let tall = panels(&share(9_000_000, 2, 2, false), usize::MAX, usize::MAX);
        assert_eq!(
            (tall.rows.len(), tall.cols.len(), tall.slabs.len()),
            (5, 1, 1)
        );
        let deep = panels(&share(50, 50, 2_000_000, true), usize::MAX, usize::MAX);
        assert_eq!((deep.rows.len(), deep.slabs.len()), (1, 12));
    }

    #[test]
    fn panels_shrink_with_the_capacity() {
        for capacity in [1 << 16, 1 << 20, 1 << 30] {
            let cut = panels(&share(16384, 16384, 16384, false), capacity, usize::MAX);
            assert!(cut
                .slot_bytes
                .iter()
                .all(|&bytes| bytes * PANELS_IN_CAPACITY <= capacity));
        }
    }
}
