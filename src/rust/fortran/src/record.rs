//! How the devices have done against what the host was expected to take.
//!
//! The cost model prices a device's own work. A served call also copies between the caller's layout
//! and ours, and wakes threads that have slept since the last one. In the middle sizes that can
//! undo the gain, by an amount that only the calls themselves show.

use std::collections::BTreeMap;

/// A first call may compile kernels, and another may be unlucky.
const MOST_LOSSES: u8 = 3;

/// Calls of one routine that take the host about as long: within the same power of two.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    routine: String,
    magnitude: i32,
}

impl Kind {
    fn new(routine: &str, host_seconds: f64) -> Self {
        Self {
            routine: routine.into(),
            magnitude: host_seconds.log2().floor() as i32,
        }
    }
}

/// For each kind of call, how many in a row have taken longer than the host would have.
#[derive(Default)]
pub struct Record(BTreeMap<Kind, u8>);

impl Record {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Notes a call that took the devices this many `seconds`.
    pub fn note(&mut self, routine: &str, host_seconds: f64, seconds: f64) {
        let losses = self.0.entry(Kind::new(routine, host_seconds)).or_default();
        *losses = match seconds > host_seconds {
            true => losses.saturating_add(1),
            false => 0,
        };
    }

    pub fn favours_host(&self, routine: &str, host_seconds: f64) -> bool {
        self.0.get(&Kind::new(routine, host_seconds)) >= Some(&MOST_LOSSES)
    }
}

#[cfg(test)]
mod tests {
    use super::Record;

    fn after(seconds: &[f64]) -> Record {
        let mut record = Record::new();
        for &seconds in seconds {
            record.note("dpotrf", 0.005, seconds);
        }
        record
    }

    #[test]
    fn only_three_losses_in_a_row_count() {
        let favours_host = |seconds| after(seconds).favours_host("dpotrf", 0.005);
        assert!(!favours_host(&[]) && !favours_host(&[0.3, 0.006]));
        assert!(!favours_host(&[0.3, 0.006, 0.004, 0.006, 0.006]));
        assert!(favours_host(&[0.004, 0.006, 0.006, 0.006]));
    }

    #[test]
    fn a_loss_says_nothing_of_other_routines_and_sizes() {
        let record = after(&[0.006; 3]);
        assert!(record.favours_host("dpotrf", 0.0055));
        assert!(!record.favours_host("dpotrf", 0.01) && !record.favours_host("dgemm", 0.005));
    }
}
