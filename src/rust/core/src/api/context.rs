//! A context, and the options of one call.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::Arc;
use std::time::Duration;

use super::call::Call;
use crate::matrix::{Placement, Scope};
use crate::route::Router;
use crate::runtime::{parallel, Config, Runtime, Settings, Task};
use crate::{Precision, Result};

/// A call obeys these as they were when it was made, however long its work stays queued.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the report and the log call the operation.
    pub name: String,
    /// The precision of the results. The default is the highest among the resident operands, or
    /// else double.
    pub prec: Option<Precision>,
    /// The ids of the devices for the work and its results. The default is those of the first
    /// resident operand. A repeated id is a further logical device on the same card.
    pub devices: Vec<usize>,
    /// The relative size of each device's share. The default is equal shares.
    pub weights: Option<Vec<f64>>,
    /// The most bytes to use on each device.
    pub memory_limit: Option<usize>,
    /// Whether products use matrix units and emulated doubles wherever they can, or nowhere. By
    /// default, measurements decide.
    pub emulate: Option<bool>,
    /// The most host threads for copying and converting. All calls share them, so the last call's
    /// number counts. It never changes a result.
    pub threads: Option<usize>,
    /// The program `ggmlvk-clocks`, if it may keep the call's cards at full speed for a minute after.
    pub clock_holder: Option<Arc<Path>>,
}

#[derive(Default)]
struct Shared {
    runtime: Runtime,
    router: Router,
    /// That of the last call, where 0 stands for none.
    memory_limit: AtomicUsize,
}

/// Vulkan, the open devices and all that has been measured. Clones share them.
///
/// Nothing starts until it is needed. [`Context::shutdown`] must come before the process exits.
#[derive(Clone, Default)]
pub struct Context(Arc<Shared>);

impl Context {
    pub(crate) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    pub(super) fn router(&self) -> &Router {
        &self.0.router
    }

    /// Takes effect for Vulkan while no device is open, and for the devices that open later.
    pub fn configure(&self, config: Config) -> Result<()> {
        self.runtime().configure(config)
    }

    /// Starts Vulkan if need be. Returns whether it is ready, after waiting up to `patience`.
    pub fn start(&self, patience: Duration) -> Result<bool> {
        self.runtime().start(patience)
    }

    /// Opens these devices, unless they are open.
    pub fn open(&self, ids: &[usize]) -> Result<()> {
        self.runtime().devices(ids).map(drop)
    }

    /// Ends Vulkan. Every call and every resident matrix must have been dropped. The next call
    /// starts it again, unless `for_good`.
    pub fn shutdown(&self, for_good: bool) -> Result<()> {
        self.router().rates().forget_devices();
        self.runtime().shutdown(for_good)
    }

    pub(super) fn last_memory_limit(&self) -> Option<usize> {
        Some(self.0.memory_limit.load(Relaxed)).filter(|&bytes| bytes > 0)
    }

    pub(super) fn task(&self, options: &Options) -> Task {
        self.0
            .memory_limit
            .store(options.memory_limit.unwrap_or(0), Relaxed);
        parallel::set_threads(options.threads);
        let settings = Settings {
            memory_limit: options.memory_limit,
            emulate: options.emulate,
            clock_holder: options.clock_holder.clone(),
            tiles: self.router().tuning().tiles.clone(),
        };
        Task::new(&options.name, settings)
    }

    /// A call of `routine`, which opens the devices that the options name when it is first advanced.
    pub(crate) fn call<T>(
        &self,
        options: &Options,
        routine: impl AsyncFnOnce(&Scope<'_>) -> Result<T> + 'static,
    ) -> Call<T> {
        let task = self.task(options);
        let (context, token, prec) = (self.clone(), task.token(), options.prec);
        let (ids, weights) = (options.devices.clone(), options.weights.clone());
        let run = async move {
            let open = || Placement::new(context.runtime().devices(&ids)?, weights.as_deref());
            let value = match (!ids.is_empty()).then(open).transpose() {
                Ok(devices) => {
                    routine(&Scope {
                        token: &token,
                        devices,
                        prec,
                    })
                    .await
                }
                Err(error) => Err(error),
            };
            // That stops the jobs which the routine has queued.
            value.map_err(|error| token.fail(error))
        };
        Call::new(task, Box::pin(run))
    }
}
