//! One operation's completion, error, progress and report.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Settings;
use crate::log::{self, Level};
use crate::threads::{lock, spin};
use crate::{Error, Precision, Result};

/// What an operation did.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub op: String,
    pub prec: Option<Precision>,
    pub kernel: Option<String>,
    pub seconds: f64,
    pub bands: Vec<DeviceRows>,
}

/// The rows that one device took.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceRows {
    pub device: usize,
    pub rows: Range<usize>,
}

#[derive(Default)]
struct State {
    report: Report,
    kernel_weight: f64,
    error: Option<Error>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    tokens: AtomicUsize,
    stopped: AtomicBool,
    steps: [AtomicU64; 2],
    started: Instant,
    /// Whether the caller has been given the error, or has stopped the operation.
    heard: AtomicBool,
    settings: Settings,
}

/// The waiting side of an operation, which is finished while it has no [`Token`].
#[derive(Clone)]
pub struct Task(Arc<Shared>);

/// A share of an operation's unfinished work.
pub struct Token(Arc<Shared>);

impl Task {
    pub fn new(op: &str, settings: Settings) -> Self {
        let report = Report {
            op: op.into(),
            ..Report::default()
        };
        Self(Arc::new(Shared {
            state: Mutex::new(State {
                report,
                ..State::default()
            }),
            changed: Condvar::new(),
            tokens: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
            steps: Default::default(),
            started: Instant::now(),
            heard: AtomicBool::new(false),
            settings,
        }))
    }

    pub fn token(&self) -> Token {
        Token::of(&self.0)
    }

    /// Whether at most `kept` tokens were left within `timeout`, or the operation's first error.
    pub fn wait(&self, kept: usize, timeout: Duration) -> Result<bool> {
        let busy = || self.0.tokens.load(Ordering::Acquire) > kept;
        spin(|| !busy());
        let state = lock(&self.0.state);
        let waited = self
            .0
            .changed
            .wait_timeout_while(state, timeout, |s| busy() && s.error.is_none());
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.error.clone().map_or(Ok(!busy()), Err)
    }

    /// Stops what is left of the operation, whose error no synchronisation will then report.
    pub fn stop(&self, why: Error) {
        self.0.heard.store(true, Ordering::Release);
        if self.0.tokens.load(Ordering::Acquire) > 0 {
            self.token().fail(why);
        }
    }

    pub(super) fn is_heard(&self) -> bool {
        self.0.heard.load(Ordering::Acquire)
    }

    /// The error of an operation that has failed, unless somebody has been given it before.
    pub(super) fn take_unheard(&self) -> Option<Error> {
        let heard = self.0.heard.swap(true, Ordering::AcqRel);
        lock(&self.0.state).error.clone().filter(|_| !heard)
    }

    /// The finished fraction, for an operation that counts its steps.
    pub fn progress(&self) -> Option<f64> {
        let [done, total] = self
            .0
            .steps
            .each_ref()
            .map(|n| n.load(Ordering::Relaxed) as f64);
        (total > 0.0).then(|| done / total)
    }

    pub fn report(&self) -> Report {
        lock(&self.0.state).report.clone()
    }
}

impl Token {
    fn of(shared: &Arc<Shared>) -> Self {
        shared.tokens.fetch_add(1, Ordering::AcqRel);
        Self(shared.clone())
    }

    pub(super) fn task(&self) -> Task {
        Task(self.0.clone())
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// Fails the operation and returns its first error, which is the cause of any later one.
    pub fn fail(&self, error: Error) -> Error {
        let first = lock(&self.0.state).error.get_or_insert(error).clone();
        self.0.stopped.store(true, Ordering::Release);
        self.0.changed.notify_all();
        first
    }

    /// An error if the operation has failed or was cancelled.
    pub fn check(&self) -> Result<()> {
        match self.0.stopped.load(Ordering::Acquire) {
            true => Err(self.fail(Error::cancelled())),
            false => Ok(()),
        }
    }

    /// Notes for the report that `device` works on `rows` in `prec`.
    pub fn note_band(&self, device: usize, rows: Range<usize>, prec: Precision) {
        let report = &mut lock(&self.0.state).report;
        report.prec = Some(prec);
        report.bands.push(DeviceRows { device, rows });
    }

    /// Forgets the bands that the steps of an operation have noted.
    pub fn clear_bands(&self) {
        lock(&self.0.state).report.bands.clear();
    }

    /// The report names the launch with the greatest `weight`, or the first among equals.
    pub fn note_kernel(&self, name: &str, weight: f64) {
        let mut state = lock(&self.0.state);
        if state.report.kernel.is_none() || weight > state.kernel_weight {
            state.report.kernel = Some(name.into());
            state.kernel_weight = weight;
        }
    }

    pub fn expect_steps(&self, steps: usize) {
        self.0.steps[1].fetch_add(steps as u64, Ordering::Relaxed);
    }

    pub fn step(&self) {
        self.0.steps[0].fetch_add(1, Ordering::Relaxed);
    }
}

impl Clone for Token {
    fn clone(&self) -> Self {
        Self::of(&self.0)
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        let left = self.0.tokens.fetch_sub(1, Ordering::AcqRel) - 1;
        // A routine that waits between its steps keeps one token.
        if left > 1 {
            return;
        }
        if left == 0 {
            state.report.seconds = self.0.started.elapsed().as_secs_f64();
            if state.error.is_none() && !state.report.bands.is_empty() {
                log::write(Level::Info, || state.report.to_string());
            }
        }
        self.0.changed.notify_all();
    }
}

/// The operation's line in the log.
impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let band = |band: &DeviceRows| format!("device {}: rows {:?}", band.device, band.rows);
        write!(
            f,
            "{}: {} in {}, {:.3} ms ({})",
            self.op,
            self.kernel.as_deref().unwrap_or("copy"),
            self.prec.map_or("f64", Precision::name),
            self.seconds * 1e3,
            self.bands.iter().map(band).collect::<Vec<_>>().join("; "),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_ends_with_its_last_token() {
        let task = Task::new("op", Settings::default());
        let (first, second) = (task.token(), task.token());
        assert_eq!(task.wait(1, Duration::ZERO), Ok(false));
        drop(first);
        assert_eq!(task.wait(1, Duration::ZERO), Ok(true));
        assert_eq!(task.wait(0, Duration::ZERO), Ok(false));
        drop(second);
        assert_eq!(task.wait(0, Duration::ZERO), Ok(true));
        task.stop(Error::cancelled());
        assert_eq!(task.wait(0, Duration::ZERO), Ok(true));
    }

    #[test]
    fn an_error_is_left_behind_once_unless_the_caller_has_stopped_the_task() {
        let [detached, stopped] = [(); 2].map(|()| Task::new("op", Settings::default()));
        for task in [&detached, &stopped] {
            task.token().fail(Error::Fork);
        }
        stopped.stop(Error::cancelled());
        assert_eq!(stopped.take_unheard(), None);
        assert_eq!(detached.take_unheard(), Some(Error::Fork));
        assert_eq!(detached.take_unheard(), None);
    }

    #[test]
    fn the_first_error_stops_the_other_shares() {
        let task = Task::new("op", Settings::default());
        let (first, second) = (task.token(), task.token());
        first.fail(Error::Fork);
        assert_eq!(second.check(), Err(Error::Fork));
        assert_eq!(task.wait(0, Duration::from_secs(60)), Err(Error::Fork));
    }
}
