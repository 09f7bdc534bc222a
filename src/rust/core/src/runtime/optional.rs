//! Pipelines that work can do without. They are made in the background, once they would have helped.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::thread::JoinHandle;

use super::{compile, Device};
use crate::error::catching;
use crate::threads::{self, lock};
use crate::vulkan::Pipeline;

/// A device keeps its pipelines until it closes, so their number is bounded.
const MAX_MADE: usize = 256;
const MAX_REMEMBERED: usize = 4096;

#[derive(Default)]
pub(super) struct Optional {
    /// What each pipeline would have been worth so far, by the hash of its key.
    missed: HashMap<u64, f64>,
    made: usize,
    compiler: Option<JoinHandle<()>>,
}

impl Device {
    /// Whether the pipeline known as `key` exists. If not, it would have been `worth` this share of
    /// the cost of making it. It is made from `source()` once it has been missed twice, and for the
    /// whole of that cost.
    pub fn has_pipeline(
        self: &Arc<Self>,
        key: &str,
        worth: f64,
        source: impl FnOnce() -> String,
    ) -> bool {
        if lock(&self.pipelines).contains_key(key) {
            return true;
        }
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let mut optional = lock(&self.optional);
        if optional.missed.len() >= MAX_REMEMBERED {
            optional.missed.clear();
        }
        let is_busy = |thread: &JoinHandle<()>| !thread.is_finished();
        let can_start =
            optional.made < MAX_MADE && !optional.compiler.as_ref().is_some_and(is_busy);
        let missed = optional.missed.entry(hasher.finish()).or_default();
        *missed += worth.min(0.5);
        if *missed >= 1.0 && can_start && self.check().is_ok() {
            // One that does not compile is not tried again.
            *missed = f64::NEG_INFINITY;
            optional.made += 1;
            optional.finish();
            let (device, key, source) = (self.clone(), key.to_owned(), source());
            let make = move || {
                if let Ok(made) = catching(|| Pipeline::new(&device.raw, &compile(&source)?, false))
                {
                    lock(&device.pipelines).entry(key).or_insert(Arc::new(made));
                }
            };
            optional.compiler = threads::spawn("ggmlvk-compile", make).ok();
        }
        false
    }
}

impl Optional {
    /// Waits for the pipeline that is being made.
    pub fn finish(&mut self) {
        drop(self.compiler.take().map(JoinHandle::join));
    }
}
