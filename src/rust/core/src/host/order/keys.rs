//! Whole numbers that sort as R's values do.

use crate::runtime::Run;

const SIGN: u64 = 1 << 63;

/// Both zeros get one key. It is never 0 or the largest, which are left for missing values.
#[inline(always)]
pub(super) fn key_of(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | SIGN)
}

pub(super) fn value_of(key: u64) -> f64 {
    f64::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN })
}

#[derive(Clone, Copy, PartialEq)]
pub enum MissingAt {
    First,
    Last,
    /// They are left out.
    Nowhere,
}

#[derive(Clone, Copy)]
pub struct Sorting {
    pub decreasing: bool,
    pub missing: MissingAt,
}

impl Sorting {
    pub(super) const UPWARD: Self = Self {
        decreasing: false,
        missing: MissingAt::Last,
    };

    /// `NA` and `NaN` tie, and those that are left out come last.
    #[inline(always)]
    pub(super) fn key(self, values: Run, place: usize) -> u64 {
        let (key, is_missing) = match values {
            Run::Real(cells) => (key_of(cells[place]), cells[place].is_nan()),
            Run::Integer(cells) => (
                i64::from(cells[place]) as u64 ^ SIGN,
                cells[place] == i32::MIN,
            ),
        };
        match (is_missing, self.decreasing) {
            (true, _) if self.missing == MissingAt::First => 0,
            (true, _) => u64::MAX,
            (false, true) => !key,
            (false, false) => key,
        }
    }
}
