//! Bounds on a point's distance to a centre that has moved since it was measured.
//!
//! A centre's steps mostly cancel, so their lengths would add up to a poor bound. Its position is
//! marked now and then instead. Between two moments, it has gone no further than back to the first
//! one's mark, along the marks, and on from the last of those.

use super::centres::Centres;
use super::distances::rough;
use crate::host::team::Finished;
use crate::runtime::try_collect;

/// More than a distance can lose when its squares underflow.
const UNDERFLOW: f64 = 1e-150;

/// For one centre, as it now stands.
#[derive(Clone, Copy, Default)]
struct Travel {
    /// The length of the way along the marks.
    marked: f64,
    /// That, and the distance from the last mark.
    ahead: f64,
    /// That, less the same distance.
    behind: f64,
}

pub(super) struct Drift {
    marks: Vec<f64>,
    travels: Vec<Travel>,
    /// A relative error that is well above any distance's. Every step rounds outwards by it.
    slack: f64,
}

/// What is remembered of a point's distances, not squared, to its own and its second centre.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    own: f64,
    second: f64,
}

impl Measured {
    pub const NOT: Self = Self {
        own: f64::INFINITY,
        second: 0.0,
    };
}

impl Drift {
    pub fn new(centres: &Centres) -> Finished<Self> {
        let mut drift = Self {
            marks: try_collect(centres.rows.iter().copied())?,
            travels: vec![Travel::default(); centres.count()],
            slack: (centres.get(0).len() + 64) as f64 * 16.0 * f64::EPSILON,
        };
        drift.mark(centres);
        Ok(drift)
    }

    pub fn mark(&mut self, centres: &Centres) {
        self.marks.copy_from_slice(&centres.rows);
        for centre in 0..centres.count() {
            self.travels[centre].marked = self.travels[centre].ahead;
            self.set_offset(centre, 0.0);
        }
    }

    /// A centre has come to this `position`.
    #[inline(always)]
    pub fn follow(&mut self, centre: usize, position: &[f64]) {
        let mark = &self.marks[centre * position.len()..][..position.len()];
        self.set_offset(centre, rough(mark, position).sqrt());
    }

    #[inline(always)]
    fn set_offset(&mut self, centre: usize, offset: f64) {
        let (travel, offset) = (&mut self.travels[centre], offset + UNDERFLOW);
        travel.ahead = (travel.marked + offset) * (1.0 + self.slack);
        travel.behind = travel.marked * (1.0 - self.slack) - offset * (1.0 + self.slack);
    }

    /// For a point that now has these `squares` of distances to its two `centres`.
    #[inline(always)]
    pub fn measured(&self, centres: [usize; 2], squares: [f64; 2]) -> Measured {
        Measured {
            own: squares[0].sqrt() * (1.0 + self.slack) - self.travels[centres[0]].behind,
            second: squares[1].sqrt() * (1.0 - self.slack) + self.travels[centres[1]].behind,
        }
    }

    /// The most that its own centre can now be from a point, and the least that its second can.
    #[inline(always)]
    pub fn bounds(&self, centres: [usize; 2], measured: Measured) -> [f64; 2] {
        [
            measured.own + self.travels[centres[0]].ahead,
            measured.second - self.travels[centres[1]].ahead,
        ]
    }
}
