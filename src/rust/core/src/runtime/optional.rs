//! Pipelines that work can do without. They are made in the background.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::mpsc::{channel, Receiver};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use super::{compile, Device};
use crate::error::catching;
use crate::threads::{self, lock};
use crate::vulkan::Pipeline;
use crate::Result;

/// A device keeps its pipelines until it closes, so their number is bounded.
const MAX_MADE: usize = 256;
const MAX_REMEMBERED: usize = 4096;
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Optional {
    /// What each pipeline would have been worth so far, by the hash of its key. That is negative
    /// once it has been begun, so one that does not compile is not tried again.
    missed: HashMap<u64, f64>,
    made: usize,
    compilers: Vec<JoinHandle<()>>,
}

impl Optional {
    fn missed(&mut self, key: &str) -> &mut f64 {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        if self.missed.len() >= MAX_REMEMBERED {
            self.missed.retain(|_, worth| *worth < 0.0);
        }
        self.missed.entry(hasher.finish()).or_default()
    }

    /// Waits for the pipelines that are being made.
    pub fn finish(&mut self) {
        self.compilers
            .drain(..)
            .for_each(|thread| drop(thread.join()));
    }
}

impl Device {
    fn has_made(&self, key: &str) -> bool {
        lock(&self.pipelines).contains_key(key)
    }

    /// Starts to make a pipeline from its SPIR-V `words`. The channel closes when that has ended.
    fn begin_pipeline(
        self: &Arc<Self>,
        optional: &mut Optional,
        key: &str,
        words: impl FnOnce() -> Result<Arc<[u32]>> + Send + 'static,
    ) -> Receiver<()> {
        *optional.missed(key) = f64::NEG_INFINITY;
        let (device, key, (open, ended)) = (self.clone(), key.to_owned(), channel());
        let make = move || {
            if let Ok(made) = catching(|| Pipeline::new(&device.raw, &words()?, false)) {
                lock(&device.pipelines).entry(key).or_insert(Arc::new(made));
            }
            drop(open);
        };
        if self.check().is_ok() {
            optional
                .compilers
                .extend(threads::spawn("ggmlvk-compile", make));
        }
        ended
    }

    /// Whether the pipeline known as `key` exists. If not, it would have been `worth` this share of
    /// the cost of making it. It is made from `source()` once it has been missed twice, and for the
    /// whole of that cost.
    pub fn has_pipeline(
        self: &Arc<Self>,
        key: &str,
        worth: f64,
        source: impl FnOnce() -> String,
    ) -> bool {
        if self.has_made(key) {
            return true;
        }
        let mut optional = lock(&self.optional);
        *optional.missed(key) += worth.min(0.5);
        let can_begin =
            optional.made < MAX_MADE && optional.compilers.iter().all(JoinHandle::is_finished);
        if can_begin && *optional.missed(key) >= 1.0 {
            optional.finish();
            optional.made += 1;
            let source = source();
            self.begin_pipeline(&mut optional, key, move || compile(&source));
        }
        false
    }

    /// Whether the pipeline known as `key` exists, after about as long as a driver takes to find one
    /// in its cache. If not, it is being made from `source()`.
    pub fn has_pipeline_soon(
        self: &Arc<Self>,
        key: &str,
        source: impl FnOnce() -> String,
    ) -> Result<bool> {
        if !self.has_made(key) && *lock(&self.optional).missed(key) >= 0.0 {
            let words = compile(&source())?;
            let ended = self.begin_pipeline(&mut lock(&self.optional), key, || Ok(words));
            let _ = ended.recv_timeout(PATIENCE);
        }
        Ok(self.has_made(key))
    }
}
