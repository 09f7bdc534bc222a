//! Orders a product's steps so that little crosses the link and transfers hide behind kernels.
//!
//! The order depends on free memory. Each tile takes its slabs in turn whatever the order, so
//! the result does not.

use super::cuts;
use super::panels::Panels;
use super::slots::{assign, demand, PanelSlot};

/// Slots beyond those in use, for transfers to run ahead in.
const SPARE: usize = 2;
/// On a square of this many tiles a side, the fastest cards multiply a slab about as quickly as it
/// arrives.
const LEAD: usize = 3;

/// One kernel: a slab's contribution to a tile.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub row: usize,
    pub col: usize,
    pub slab: usize,
    /// Where the left and the right panel are.
    pub panels: [PanelSlot; 2],
}

pub struct Schedule {
    pub steps: Vec<Step>,
    /// Slots for the left factor, the right factor and the result. In a symmetric product both
    /// factors sit in the left one's.
    pub slots: [usize; 3],
}

impl Panels {
    fn step(&self, row: usize, col: usize, slab: usize) -> Option<Step> {
        let wanted = !self.symmetric || self.rows[row].start <= self.cols[col].start;
        wanted.then_some(Step {
            row,
            col,
            slab,
            panels: Default::default(),
        })
    }

    /// Tiles in a growing square, so that the first kernels need few panels. Its first `lead`
    /// shells take each slab together, which gives the device more work for each panel that arrives.
    fn in_shells(&self, lead: usize) -> Vec<Step> {
        let tiles =
            (0..self.cols.len()).flat_map(|col| (0..self.rows.len()).map(move |row| (row, col)));
        let slabs =
            |(row, col)| (0..self.slabs.len()).filter_map(move |slab| self.step(row, col, slab));
        let mut steps: Vec<_> = tiles.flat_map(slabs).collect();
        steps.sort_by_key(|step| {
            let shell = step.row.max(step.col);
            let turn = if shell < lead { step.slab } else { usize::MAX };
            // The first tile of a column takes the page faults of them all, so it should not be late.
            (turn, shell, step.row, step.col)
        });
        steps
    }

    /// Blocks of `height` by `width` tiles, each of which stays on the device while slabs pass.
    fn in_blocks(&self, height: usize, width: usize) -> Vec<Step> {
        let mut steps = Vec::new();
        for rows in cuts(0..self.rows.len(), height) {
            for cols in cuts(0..self.cols.len(), width) {
                for slab in 0..self.slabs.len() {
                    for col in cols.clone() {
                        steps.extend(rows.clone().filter_map(|row| self.step(row, col, slab)));
                    }
                }
            }
        }
        steps
    }

    /// The panels that `steps` use, for each set of slots.
    fn uses(&self, steps: &[Step]) -> [Vec<usize>; 2] {
        let id = |panel: usize, step: &Step| panel * self.slabs.len() + step.slab;
        if self.symmetric {
            let first_col = self.rows.len() - self.cols.len();
            let both = steps
                .iter()
                .flat_map(|s| [id(s.row, s), id(first_col + s.col, s)]);
            return [both.collect(), Vec::new()];
        }
        [
            steps.iter().map(|s| id(s.row, s)).collect(),
            steps.iter().map(|s| id(s.col, s)).collect(),
        ]
    }

    pub fn bytes(&self, slots: [usize; 3]) -> usize {
        slots
            .iter()
            .zip(self.slot_bytes)
            .map(|(count, bytes)| count * bytes)
            .sum()
    }

    /// The block shape and slots that upload least within `room`.
    fn best_blocks(&self, room: usize) -> Option<(usize, usize, [usize; 3])> {
        let (rows, cols, slabs) = (self.rows.len(), self.cols.len(), self.slabs.len());
        let [left, right, result] = self.slot_bytes;
        let mut options = Vec::new();
        for height in 1..=rows {
            let right_traffic = right * cols * rows.div_ceil(height);
            // Either the block's whole rows of the left factor stay, or as many tiles as can.
            let kept = [height * slabs + 1, 1 + SPARE, height + SPARE];
            options.push((left * rows + right_traffic, height, 1, kept));
            let passing = [height + SPARE, 1 + SPARE, SPARE];
            let width =
                (room.saturating_sub(self.bytes(passing)) / (result * height)).clamp(1, cols);
            let slots = [passing[0], passing[1], height * width + SPARE];
            options.push((
                left * rows * cols.div_ceil(width) + right_traffic,
                height,
                width,
                slots,
            ));
        }
        options.push((usize::MAX, 1, 1, [1; 3]));
        let fitting = options
            .into_iter()
            .filter(|option| self.bytes(option.3) <= room);
        fitting
            .min_by_key(|option| option.0)
            .map(|(_, height, width, slots)| (height, width, slots))
    }

    /// The best schedule within `room` bytes, if even one step fits.
    pub fn schedule(&self, room: usize) -> Option<Schedule> {
        let tiles = self.rows.len() * self.cols.len();
        let enough = |uses: &Vec<usize>| {
            let (live, panels) = demand(uses);
            panels.min(live + SPARE)
        };
        let shells = |lead: usize| {
            let steps = self.in_shells(lead);
            let uses = self.uses(&steps);
            let open = tiles.min(lead * lead + SPARE);
            let slots = [enough(&uses[0]), enough(&uses[1]), open];
            (steps, uses, slots)
        };
        // The leading tiles finish late, so a later shell has to hide their downloads.
        let lead = (self.rows.len().min(self.cols.len()).max(2) - 1).min(LEAD);
        let (mut steps, mut uses, mut slots) = Some(shells(lead))
            .filter(|(_, _, slots)| self.slabs.len() > 1 && self.bytes(*slots) <= room)
            .unwrap_or_else(|| shells(1));
        // Shells keep both factors whole, which is a waste when they are far larger than the result.
        let deep = self.slabs.len() > 2 * (self.rows.len() + self.cols.len());
        if self.bytes(slots) > room || (deep && tiles > 1) {
            let (height, width, [left, right, result]) = self.best_blocks(room)?;
            steps = self.in_blocks(height, width);
            uses = self.uses(&steps);
            let [left, right] = if self.symmetric {
                [left + right, 0]
            } else {
                [left, right]
            };
            slots = [
                left.min(enough(&uses[0])),
                right.min(enough(&uses[1])),
                result.min(tiles),
            ];
        }
        let [left, right] = [0, 1].map(|set| assign(&uses[set], slots[set], 1));
        for (at, step) in steps.iter_mut().enumerate() {
            step.panels = match self.symmetric {
                true => [left[2 * at], left[2 * at + 1]],
                false => [left[at], right[at]],
            };
        }
        Some(Schedule { steps, slots })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::super::panels::{panels, tests::share};
    use super::*;

    /// Plays a schedule through, and returns how many panels it uploads.
    fn play(cut: &Panels, room: usize) -> usize {
        let schedule = cut.schedule(room).unwrap();
        assert!(cut.bytes(schedule.slots) <= room);
        let (mut loaded, mut next_slab, mut loads) = (HashMap::new(), HashMap::new(), 0);
        for step in &schedule.steps {
            let wanted = [&cut.rows[step.row], &cut.cols[step.col]];
            let place = |side: usize| (side == 1 && !cut.symmetric, step.panels[side].slot);
            for side in (0..2).filter(|&side| step.panels[side].load) {
                loaded.insert(place(side), (wanted[side], step.slab));
                loads += 1;
            }
            (0..2).for_each(|side| assert_eq!(loaded[&place(side)], (wanted[side], step.slab)));
            assert_eq!(
                next_slab
                    .insert((step.row, step.col), step.slab + 1)
                    .unwrap_or(0),
                step.slab
            );
            let open = next_slab
                .values()
                .filter(|&&slab| slab < cut.slabs.len())
                .count();
            assert!(open <= schedule.slots[2]);
        }
        let (rows, cols) = (cut.rows.len(), cut.cols.len());
        assert_eq!(
            next_slab.len(),
            if cut.symmetric {
                rows * (rows + 1) / 2
            } else {
                rows * cols
            }
        );
        assert!(next_slab.values().all(|&slab| slab == cut.slabs.len()));
        loads
    }

    #[test]
    fn every_room_gives_a_complete_schedule() {
        for (m, n, k) in [(300, 200, 500), (40, 900, 70), (130, 130, 4000), (1, 1, 0)] {
            for symmetric in [false, true] {
                let cut = panels(
                    &share(m, if symmetric { m } else { n }, k, symmetric),
                    1 << 19,
                    usize::MAX,
                );
                for room in [cut.bytes([1; 3]), 1 << 18, 1 << 19, 1 << 30] {
                    play(&cut, room);
                }
            }
        }
    }

    #[test]
    fn with_room_each_panel_crosses_once() {
        for (size, depth) in [(8192, 8192), (5000, 1_000_000)] {
            let plain = panels(&share(size, size, depth, false), 1 << 36, usize::MAX);
            assert_eq!(
                play(&plain, 1 << 36),
                2 * plain.rows.len() * plain.slabs.len()
            );
            let symmetric = panels(&share(size, size, depth, true), 1 << 36, usize::MAX);
            assert_eq!(
                play(&symmetric, 1 << 36),
                symmetric.rows.len() * symmetric.slabs.len()
            );
        }
    }

    #[test]
    fn the_first_nine_kernels_of_a_large_product_need_only_six_panels() {
        let cut = panels(&share(8192, 8192, 8192, false), 1 << 36, usize::MAX);
        let steps = cut.schedule(1 << 36).unwrap().steps;
        let loads = steps[..9].iter().flat_map(|step| step.panels);
        assert_eq!(loads.filter(|panel| panel.load).count(), 6);
        assert_eq!((steps[18].row, steps[18].col), (0, 3));
    }

    #[test]
    fn a_gibibyte_is_enough_to_reuse_panels() {
        let cut = panels(&share(16384, 16384, 16384, false), 1 << 30, usize::MAX);
        assert!(play(&cut, 900 << 20) <= 160);
        assert!(cut.schedule(1 << 20).is_none());
    }
}
