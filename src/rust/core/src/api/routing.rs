//! Where to run an operation, and the measurements that decide it.

use std::path::Path;

use super::call::{in_call, Call};
use super::context::{Context, Options};
use crate::kernels::gemm::tiles;
use crate::route::Tuning;
pub use crate::route::{is_small, Estimate, Policy, Reason, Request, Route, TileRate, Work};
use crate::{Precision, Result};

/// The host or the devices for an operation on host matrices. Small work starts nothing. Other work
/// may start Vulkan, and open and measure devices. The devices of the options are not used.
pub fn route(context: &Context, request: Request, options: &Options) -> Call<Route> {
    let owner = context.clone();
    context.call(options, async move |scope| {
        owner.router().route(owner.runtime(), scope, request).await
    })
}

/// The first step of [`route`] alone, which never waits: why `work` belongs on the host, if that
/// can be told without a device. A caller that gets a reason is taken to do the work there.
pub fn reason_for_host(context: &Context, work: Work, prec: Precision) -> Result<Option<Reason>> {
    in_call(|| {
        context
            .router()
            .reason_for_host(context.runtime(), work, prec)
    })
}

/// Starts Vulkan, and opens and measures the best device, all in the background, so that [`route`]
/// finds it ready.
pub fn prepare(context: &Context, options: &Options) -> Result<()> {
    context
        .router()
        .prepare(context.runtime(), context.task(options).token())
}

/// Weights for the devices of the options, by their speed and their free memory. The bands will
/// keep `bytes` on them in all.
pub fn measured_weights(context: &Context, bytes: f64, options: &Options) -> Call<Vec<f64>> {
    let (owner, ids) = (context.clone(), options.devices.clone());
    context.call(options, async move |scope| {
        owner
            .router()
            .weights(owner.runtime(), scope, &ids, scope.precision([]), bytes)
            .await
    })
}

/// Times each of the product kernel's `tiles` on a device, and uses the fastest from now on.
pub fn tune(
    context: &Context,
    id: usize,
    tiles: Vec<String>,
    options: &Options,
) -> Call<Vec<TileRate>> {
    let owner = context.clone();
    context.call(options, async move |scope| {
        owner
            .router()
            .tune(owner.runtime(), scope, id, scope.precision([]), &tiles)
            .await
    })
}

impl Context {
    /// The seconds that a card would probably have saved, while none was worth starting yet.
    pub fn forgone_seconds(&self) -> f64 {
        self.router().rates().savings
    }

    /// Every tile in the table that can run on a device.
    pub fn tile_candidates(&self, id: usize, prec: Precision) -> Result<Vec<String>> {
        let inventory = self.runtime().inventory()?;
        let found = tiles::candidates(&inventory.adapter(id)?.caps, prec);
        Ok(found.iter().map(ToString::to_string).collect())
    }

    /// Uses the tiles that this `version` of the caller has stored in a file, and no others.
    pub fn load_tuning(&self, path: &Path, version: &str) {
        *self.router().tuning() = Tuning::read(path, version);
    }

    /// Stores a device's tuned tiles in a file, beside those that it has for other cards.
    pub fn save_tuning(
        &self,
        id: usize,
        path: &Path,
        version: &str,
    ) -> Result<std::io::Result<()>> {
        let card = self.runtime().inventory()?.adapter(id)?.caps.identity();
        let mut own = self.router().tuning().tiles.to_vec();
        own.retain(|tile| tile.device == card);
        let mut stored = Tuning::read(path, version);
        stored.update(&own);
        Ok(stored.write(path, version))
    }
}
