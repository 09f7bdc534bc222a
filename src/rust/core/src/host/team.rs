//! Shares a routine's pieces among the pool's threads and the caller's, who may stop it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::Mutex;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use crate::error::catching;
use crate::runtime::parallel;
use crate::threads::lock;
use crate::{Error, Result};

const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
const BETWEEN_POLLS: Duration = Duration::from_micros(50);

/// Why a routine has no result. Its output may be partly written.
#[derive(Clone, Debug, PartialEq)]
pub enum Unfinished {
    Interrupted,
    /// The data has something for which the routine cannot promise R's answer. The text follows
    /// "because".
    Undecided(&'static str),
    Failed(Error),
}

impl From<Error> for Unfinished {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Finished<T> = std::result::Result<T, Unfinished>;

/// What a team asks, always on the thread that called the routine, and only about long work.
pub trait Caller: Sync {
    /// The most threads to use, if there is a limit.
    fn threads(&self) -> Result<Option<usize>>;
    fn is_interrupted(&self) -> bool;
}

pub struct Team<'a> {
    caller: Option<&'a dyn Caller>,
    last_look: Mutex<Option<Instant>>,
    used: AtomicUsize,
}

impl<'a> Team<'a> {
    pub fn new(caller: &'a dyn Caller) -> Self {
        Self {
            caller: Some(caller),
            ..Self::alone()
        }
    }

    /// One thread that nothing stops, for work inside another team's piece.
    pub fn alone() -> Self {
        Self {
            caller: None,
            last_look: Mutex::new(None),
            used: AtomicUsize::new(1),
        }
    }

    /// The most threads that have worked at once.
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// How many would share long work.
    pub fn threads(&self) -> Result<usize> {
        match self.caller.map_or(Ok(Some(1)), Caller::threads)? {
            Some(1) => Ok(1),
            limit => {
                parallel::set_threads(limit);
                parallel::threads()
            }
        }
    }

    /// Lets the caller stop the routine, on whose thread this must run.
    pub(super) fn look(&self) -> Finished<()> {
        let Some(caller) = self.caller else {
            return Ok(());
        };
        let now = Instant::now();
        let is_due = {
            let mut last = lock(&self.last_look);
            now - *last.get_or_insert(now) >= BETWEEN_LOOKS && last.replace(now).is_some()
        };
        match is_due && caller.is_interrupted() {
            true => Err(Unfinished::Interrupted),
            false => Ok(()),
        }
    }

    /// The values of `work` for the numbers below `count`. Each should take between a tenth of a
    /// millisecond and some tens.
    pub(super) fn map<T: Send>(
        &self,
        count: usize,
        work: impl Fn(usize) -> Finished<T> + Sync,
    ) -> Finished<Vec<T>> {
        let slots: Vec<_> = (0..count).map(|_| Mutex::new(None)).collect();
        self.each(count, &|n| {
            work(n).map(|value| *lock(&slots[n]) = Some(value))
        })?;
        Ok(slots.iter().filter_map(|slot| lock(slot).take()).collect())
    }

    /// As [`Team::map`], with no values.
    pub(super) fn each(
        &self,
        count: usize,
        work: &(dyn Fn(usize) -> Finished<()> + Sync),
    ) -> Finished<()> {
        if count == 1 {
            return work(0);
        }
        let threads = self.threads()?.min(count);
        if threads <= 1 {
            return (0..count).try_for_each(|n| self.look().and_then(|()| work(n)));
        }
        self.used.fetch_max(threads, Relaxed);
        let (own, is_stopped) = (std::thread::current().id(), AtomicBool::new(false));
        let first_stop = Mutex::new(None);
        parallel::for_each((0..count).collect(), usize::MAX, |n| {
            if is_stopped.load(Relaxed) {
                return;
            }
            let looked = (std::thread::current().id() == own).then(|| self.look());
            if let Err(stop) = looked.unwrap_or(Ok(())).and_then(|()| work(n)) {
                is_stopped.store(true, Relaxed);
                // The caller has to hear of an interrupt, whatever else has happened.
                let mut first = lock(&first_stop);
                if first.is_none() || stop == Unfinished::Interrupted {
                    *first = Some(stop);
                }
            }
        })?;
        let stop = lock(&first_stop).take();
        stop.map_or(Ok(()), Err)
    }

    /// As [`Team::each`], for work of any length. It gets a team of one thread, and must look often.
    pub(super) fn side_by_side(
        &self,
        count: usize,
        work: &(dyn Fn(&Team, usize) -> Finished<()> + Sync),
    ) -> Finished<()> {
        let threads = self.threads()?.min(count);
        if threads <= 1 {
            return (0..count).try_for_each(|n| work(self, n));
        }
        self.used.fetch_max(threads, Relaxed);
        let relay = Relay {
            team: self,
            own: std::thread::current().id(),
            first_stop: Mutex::new(None),
        };
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let has_own = AtomicBool::new(false);
        parallel::for_each(vec![(); threads], usize::MAX, |()| {
            let (is_own, team) = (relay.is_own(), Team::new(&relay));
            has_own.fetch_or(is_own, Relaxed);
            let take = || Some(next.fetch_add(1, Relaxed)).filter(|&n| n < count);
            for n in std::iter::from_fn(take).take_while(|_| !relay.is_interrupted()) {
                let ended = catching(|| Ok(work(&team, n))).unwrap_or_else(|bug| Err(bug.into()));
                if let Err(stop) = ended {
                    lock(&relay.first_stop).get_or_insert(stop);
                }
                done.fetch_add(1, Relaxed);
            }
            // The caller's thread looks until the end, so no other may take its turn.
            let waits = || match is_own {
                true => done.load(Relaxed) < count && !relay.is_interrupted(),
                false => !has_own.load(Relaxed),
            };
            while waits() {
                std::thread::sleep(BETWEEN_POLLS);
            }
        })?;
        let stop = lock(&relay.first_stop).take();
        stop.map_or(Ok(()), Err)
    }

    /// As [`Team::each`], for each of the `pieces`.
    pub(super) fn over(
        &self,
        pieces: Pieces,
        work: impl Fn(Range<usize>) -> Finished<()> + Sync,
    ) -> Finished<()> {
        self.each(pieces.count(), &|n| work(pieces.get(n)))
    }
}

/// Tells the teams inside [`Team::side_by_side`] when to stop.
struct Relay<'a> {
    team: &'a Team<'a>,
    own: ThreadId,
    first_stop: Mutex<Option<Unfinished>>,
}

impl Relay<'_> {
    fn is_own(&self) -> bool {
        std::thread::current().id() == self.own
    }
}

impl Caller for Relay<'_> {
    fn threads(&self) -> Result<Option<usize>> {
        Ok(Some(1))
    }

    fn is_interrupted(&self) -> bool {
        if lock(&self.first_stop).is_some() {
            return true;
        }
        let is_interrupted = self.is_own() && self.team.look().is_err();
        if is_interrupted {
            // The caller has to hear of it, whatever else has happened.
            *lock(&self.first_stop) = Some(Unfinished::Interrupted);
        }
        is_interrupted
    }
}

/// Consecutive ranges that cover a vector. They depend on its length alone.
#[derive(Clone, Copy)]
pub(super) struct Pieces {
    length: usize,
    size: usize,
}

impl Pieces {
    const MOST: usize = 512;

    /// Each but the last has at `least` so many items.
    pub fn new(length: usize, least: usize) -> Self {
        let size = length.div_ceil(Self::MOST).max(least).max(1);
        Self { length, size }
    }

    pub fn count(self) -> usize {
        self.length.div_ceil(self.size).max(1)
    }

    pub fn get(self, n: usize) -> Range<usize> {
        n * self.size..self.length.min((n + 1) * self.size)
    }
}

#[cfg(test)]
pub(super) mod testing {
    use super::*;

    /// Allows this many threads, and never interrupts.
    pub struct Patient(pub usize);

    impl Caller for Patient {
        fn threads(&self) -> Result<Option<usize>> {
            Ok(Some(self.0))
        }

        fn is_interrupted(&self) -> bool {
            false
        }
    }

    #[test]
    fn an_interrupt_stops_the_pieces_that_are_left() {
        struct Impatient(usize);
        impl Caller for Impatient {
            fn threads(&self) -> Result<Option<usize>> {
                Ok(Some(self.0))
            }

            fn is_interrupted(&self) -> bool {
                true
            }
        }
        for threads in [1, 2] {
            let (caller, done) = (Impatient(threads), AtomicUsize::new(0));
            let ended = Team::new(&caller).each(10_000, &|_| {
                std::thread::sleep(BETWEEN_LOOKS);
                done.fetch_add(1, Relaxed);
                Ok(())
            });
            assert_eq!(ended, Err(Unfinished::Interrupted));
            assert!(done.load(Relaxed) < 5000);
            let endless = |team: &Team, _| loop {
                team.look()?;
            };
            let ended = Team::new(&caller).side_by_side(3, &endless);
            assert_eq!(ended, Err(Unfinished::Interrupted));
        }
    }
}
