//! New matrices whose cells are copies: of a vector, of a transpose, or around a diagonal.

use super::filled::Filled;
use super::team::{Finished, Pieces, Team};
use crate::runtime::Run;

/// The fewest cells that a thread takes at a time.
pub(super) const LEAST_CELLS: usize = 1 << 15;
/// The edge of the squares in which a transpose stays in the cache.
const TILE: usize = 32;

/// With no `cells`, it writes zeros.
pub fn copy_cells(team: &Team, cells: Option<Run>, out: Filled) -> Finished<()> {
    team.over(Pieces::new(out.len(), LEAST_CELLS), |piece| {
        (out.part(piece.clone())).set_all(cells.map(|cells| cells.part(piece)));
        Ok(())
    })
}

pub fn transpose(
    team: &Team,
    (cells, [rows, cols]): (Run, [usize; 2]),
    out: Filled,
) -> Finished<()> {
    let across = cols.div_ceil(TILE);
    let least = LEAST_CELLS / (rows.min(TILE) * cols.min(TILE));
    // The tiles go in the order of the result's cells, so that few threads fault on one page.
    team.over(Pieces::new(rows.div_ceil(TILE) * across, least), |tiles| {
        for tile in tiles {
            let (top, left) = (tile / across * TILE, tile % across * TILE);
            for row in top..rows.min(top + TILE) {
                for col in left..cols.min(left + TILE) {
                    out.set(col + row * cols, cells.at(row + col * rows));
                }
            }
        }
        Ok(())
    })
}

/// The `cells`, or else zeros, with the recycled `diagonal` in place of their own.
pub fn with_diagonal(
    team: &Team,
    (cells, [rows, cols]): (Option<Run>, [usize; 2]),
    diagonal: Run,
    out: Filled,
) -> Finished<()> {
    copy_cells(team, cells, out)?;
    (0..rows.min(cols)).for_each(|n| out.set(n + n * rows, diagonal.at(n % diagonal.len())));
    Ok(())
}

/// How many cells a `dist` object of this `order` has before those of column `col`.
pub(super) fn packed_before(col: usize, order: usize) -> usize {
    col * order - col * (col + 1) / 2
}

/// Packs the cells below a square matrix's diagonal column by column, as a `dist` object has them.
pub fn lower_triangle(team: &Team, cells: Run, order: usize, out: Filled) -> Finished<()> {
    team.over(Pieces::new(order, (1 << 18) / order.max(1)), |columns| {
        for col in columns {
            let below = cells.part(col * order + col + 1..(col + 1) * order);
            below.zip(packed_before(col, order).., |value, place| {
                out.set(place, value)
            });
        }
        Ok(())
    })
}
