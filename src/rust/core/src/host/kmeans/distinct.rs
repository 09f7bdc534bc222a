//! The rows that `unique()` keeps of a matrix.

use super::points::{fill_by_points, require_moderate, steps_at_once};
use crate::host::filled::scratch;
use crate::host::team::{Finished, Team};
use crate::host::Filled;

fn mixed(hash: u64, value: f64) -> u64 {
    // The sum makes one number of the two zeros.
    let product = u128::from(hash ^ (value + 0.0).to_bits()) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// Marks each row that equals no earlier one with 1 in `out`, and the others with 0.
pub fn distinct_rows(team: &Team, columns: &[f64], out: Filled) -> Finished<()> {
    let count = out.len();
    let (width, mut hashes) = (columns.len() / count, scratch::<u64>(team, count)?);
    fill_by_points(team, (&mut hashes, 1), 4 * width, |first, part| {
        columns.chunks_exact(count).try_for_each(|column| {
            let cells = &column[first..][..part.len()];
            for (hash, &cell) in part.iter_mut().zip(cells) {
                *hash = mixed(hash.wrapping_add(1), cell);
            }
            require_moderate(cells)
        })
    })?;
    let are_equal = |a: usize, b: usize| {
        hashes[a] == hashes[b]
            && columns
                .chunks_exact(count)
                .all(|cells| cells[a] == cells[b])
    };
    // A slot has the number of a row, from 1.
    let mut slots = scratch::<u32>(team, (2 * count).next_power_of_two())?;
    let (last, at_once) = (slots.len() - 1, steps_at_once(4 * width));
    for (row, &hash) in hashes.iter().enumerate() {
        if row % at_once == 0 {
            team.look()?;
        }
        let mut place = mixed(hash, 0.0) as usize & last;
        while slots[place] != 0 && !are_equal(slots[place] as usize - 1, row) {
            place = (place + 1) & last;
        }
        let is_new = slots[place] == 0;
        if is_new {
            slots[place] = row as u32 + 1;
        }
        out.set(row, f64::from(u8::from(is_new)));
    }
    Ok(())
}
