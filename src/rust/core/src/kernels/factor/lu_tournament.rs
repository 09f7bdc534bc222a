//! Gaussian elimination on a narrow panel, whose pivots a tournament chooses.
//!
//! Partial pivoting takes a launch for each column, and this takes three or four in all. Its
//! multipliers are usually below 4, but have no such bound, so large ones are noted.

use std::ops::Range;
use std::sync::Arc;

use super::lu_panel::{eliminating, prove, RowSwaps, PANEL};
use crate::kernels::spread;
use crate::runtime::{Launch, Push, Stream, View};
use crate::vulkan::{DeviceKind, Pipeline};
use crate::{Precision, Result};

const ELIMINATION_THREADS: usize = 64;
const MAX_MULTIPLIER: usize = 32;

/// The kernels and the scratch memory for all the panels of one matrix.
pub struct LuTournament<'a> {
    stream: &'a Stream,
    a: &'a View,
    /// The entrants that one workgroup takes.
    group: usize,
    round: Arc<Pipeline>,
    eliminate: Arc<Pipeline>,
    swaps: RowSwaps,
    /// A round reads one and writes the other.
    entrants: [View; 2],
    upper: View,
    doubt: View,
}

impl<'a> LuTournament<'a> {
    pub fn new(stream: &'a Stream, a: &'a View) -> Result<Self> {
        let group = match stream.caps().kind {
            // Small matrices then have several rounds.
            DeviceKind::Software => 2 * PANEL,
            _ => 1 << stream.caps().max_threads.min(512).ilog2(),
        };
        prove(stream, a.prec, ("LU tournament", group), |a| {
            LuTournament::new(stream, a)?.panel(0..a.cols)
        })?;
        let rows = PANEL * a.rows.div_ceil(group);
        let entrants = || View::scratch(stream.memory(), rows, 1, Precision::F32);
        Ok(Self {
            stream,
            a,
            group,
            round: eliminating("LU tournament", a.prec, group)
                .code(include_str!("lu_tournament.glsl"))
                .pipeline(stream)?,
            eliminate: eliminating("LU elimination", a.prec, ELIMINATION_THREADS)
                .define("MAX_MULTIPLIER", MAX_MULTIPLIER)
                .code(include_str!("lu_eliminate.glsl"))
                .pipeline(stream)?,
            swaps: RowSwaps::new(stream, a)?,
            entrants: [entrants()?, entrants()?],
            upper: View::scratch(stream.memory(), PANEL, PANEL, a.prec)?,
            doubt: stream.column(&[0.0], a.prec)?,
        })
    }

    /// As [`LuPanels::panel`](super::LuPanels::panel).
    pub fn panel(&self, cols: Range<usize>) -> Result<()> {
        let (a, width, RowSwaps { places, chosen, .. }) = (self.a, cols.len(), &self.swaps);
        assert!(width <= PANEL);
        let panel = a.window(cols.start..a.rows, cols.clone());
        let (mut count, mut round) = (panel.rows, 0);
        loop {
            let groups = count.div_ceil(self.group);
            let entrants = &self.entrants[round % 2];
            let winners = match groups {
                1 => chosen,
                _ => &self.entrants[(round + 1) % 2],
            };
            self.stream.launch(&Launch {
                name: "LU tournament",
                pipeline: &self.round,
                push: Push::of(
                    [&panel, &self.upper, entrants, winners, places],
                    [a.ld, count, width, usize::from(round == 0)],
                ),
                groups: [groups, 1, 1],
                reads: &[&a.buffer, &entrants.buffer],
                writes: &[&self.upper.buffer, &winners.buffer, &places.buffer],
                work: None,
            })?;
            if groups == 1 {
                break;
            }
            (count, round) = (groups * width, round + 1);
        }
        self.stream.launch(&Launch {
            name: "LU elimination",
            pipeline: &self.eliminate,
            push: Push::of(
                [&panel, &self.upper, &self.doubt, chosen],
                [a.ld, panel.rows, width],
            ),
            groups: spread(panel.rows.div_ceil(ELIMINATION_THREADS)),
            reads: &[&self.upper.buffer, &chosen.buffer],
            writes: &[&a.buffer, &self.doubt.buffer],
            work: None,
        })?;
        self.swaps.run(self.stream, a, cols)
    }

    /// Whether every multiplier so far is small. It waits for the device.
    pub fn is_stable(&self) -> Result<bool> {
        Ok(self.stream.read(&self.doubt)? == [0.0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::known_answers::Sample;
    use crate::testing::on_stream;

    #[test]
    fn a_row_that_loses_its_round_can_have_a_large_multiplier_and_that_is_noted() {
        on_stream(None, |stream| {
            let is_stable = |cell: &dyn Fn(usize, usize) -> f64| {
                let a = Sample::from_fn(1100, PANEL, cell).upload(stream, Precision::F32)?;
                let panels = LuTournament::new(stream, &a)?;
                panels.panel(0..PANEL).and_then(|()| panels.is_stable())
            };
            // Among the first rows, the last column doubles at each step, until it beats the
            // million. That growth is undone in the final, where other rows are the pivots.
            let hiding = |i: usize, j: usize| match (i, j) {
                (..32, 31) => 1.0,
                (..32, _) => f64::from(i == j) - f64::from(i > j),
                (32, 31) => 1e6,
                (_, ..31) => 2.0 * f64::from(i == 1040 + j),
                _ => 0.0,
            };
            let random = Sample::random(1100, PANEL, Precision::F32, 1);
            assert!(is_stable(&|i, j| random.at(i, j))?);
            assert!(!is_stable(&hiding)?);
            Ok(())
        });
    }
}
