//! Packs the cells below a square matrix's diagonal.

use super::filled::Filled;
use super::team::{Finished, Pieces, Team};
use crate::runtime::Run;

/// Column by column, as a `dist` object has them.
pub fn lower_triangle(team: &Team, cells: Run, order: usize, out: Filled) -> Finished<()> {
    team.over(Pieces::new(order, (1 << 18) / order.max(1)), |columns| {
        for col in columns {
            let before = col * order - col * (col + 1) / 2;
            let below = cells.part(col * order + col + 1..(col + 1) * order);
            below.zip(before.., |value, place| out.set(place, value));
        }
        Ok(())
    })
}
