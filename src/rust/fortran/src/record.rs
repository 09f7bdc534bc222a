//! How the devices have done against what the host was expected to take.
//!
//! The cost model allows a fixed time for the copies and waits around a served call. Hosts differ
//! in that by enough to undo the gain in the middle sizes, which only the calls themselves show.

use std::collections::BTreeMap;

/// A first call may compile kernels, and another may be unlucky.
const MOST_LOSSES: u32 = 3;
/// After those the devices get one call in this many, since they may only have been busy.
const RETRY_PERIOD: u32 = 50;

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

/// For each kind of call, how many have been made since the devices were last the faster.
#[derive(Default)]
pub struct Record(BTreeMap<Kind, u32>);

impl Record {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Notes a call that the cost model would give the devices, and says whether they get it.
    pub fn admits(&mut self, routine: &str, host_seconds: f64) -> bool {
        let calls = self.0.entry(Kind::new(routine, host_seconds)).or_default();
        *calls = calls.wrapping_add(1);
        *calls <= MOST_LOSSES || *calls % RETRY_PERIOD == 0
    }

    /// Notes that a call took the devices this many `seconds`.
    pub fn note(&mut self, routine: &str, host_seconds: f64, seconds: f64) {
        if seconds <= host_seconds {
            self.0.remove(&Kind::new(routine, host_seconds));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Record;

    /// The calls from 1 to `last` that the devices get, if each would take them `seconds(call)`.
    fn served(record: &mut Record, last: u32, seconds: fn(u32) -> f64) -> Vec<u32> {
        let is_served = |&call: &u32| {
            let is_admitted = record.admits("dpotrf", 0.005);
            if is_admitted {
                record.note("dpotrf", 0.005, seconds(call));
            }
            is_admitted
        };
        (1..=last).filter(is_served).collect()
    }

    #[test]
    fn devices_lose_their_calls_only_by_three_losses_in_a_row() {
        let found = served(&mut Record::new(), 120, |_| 0.006);
        assert_eq!(found, [1, 2, 3, 50, 100]);
        let every_third = |call| if call % 3 == 0 { 0.004 } else { 0.3 };
        assert_eq!(served(&mut Record::new(), 120, every_third).len(), 120);
    }

    #[test]
    fn devices_that_were_busy_get_their_calls_again() {
        let busy_at_first = |call| if call < 10 { 0.3 } else { 0.004 };
        let found = served(&mut Record::new(), 52, busy_at_first);
        assert_eq!(found, [1, 2, 3, 50, 51, 52]);
    }

    #[test]
    fn a_loss_says_nothing_of_other_routines_and_sizes() {
        let mut record = Record::new();
        served(&mut record, 3, |_| 0.006);
        assert!(!record.admits("dpotrf", 0.0055));
        assert!(record.admits("dpotrf", 0.01) && record.admits("dgemm", 0.005));
    }
}
