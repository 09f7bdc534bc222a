//! Answers "host or device, which, and why" for any operation, from a description of its work.

mod balance;
mod cost;
mod devices;
mod measure;
mod neighbours;
mod rates;
mod sparse;
mod tuning;

use std::sync::{Mutex, MutexGuard};

pub use cost::{is_small, Costs, Estimate, Work};
pub use devices::Reason;
pub use rates::Rates;
pub use tuning::Tuning;

use crate::kernels::gemm::tiles::Tile;
use crate::matrix::Scope;
use crate::runtime::{Family, Inventory, Runtime, Stream, Token, TunedTile, Wish};
use crate::threads::lock;
use crate::vulkan::DeviceKind;
use crate::{env, Error, Precision, Result};

/// What an operation needs that leaves the choice of devices open.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// Devices that have failed a test of these kernels are left out. With no family, devices
    /// that have failed no test are preferred.
    pub family: Option<Family>,
    pub prec: Precision,
    pub policy: Policy,
}

/// A context's own devices, if it names any, stand in for the best device and for all of them.
#[derive(Clone, Copy, Debug)]
pub enum Policy {
    /// The best device if it would do this work sooner than the host, and otherwise the host.
    Fastest(Work),
    /// The best device, whatever the work.
    BestDevice,
    AllDevices,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// None for the host.
    pub devices: Vec<usize>,
    pub reason: Reason,
}

/// What one tile of the product kernel reached.
#[derive(Clone, Debug)]
pub struct TileRate {
    /// `None` if it did not compile or gave a wrong product.
    pub flops_per_second: Option<f64>,
    pub is_best: bool,
}

/// What a context has measured. Only callers' threads take its locks, and never across a wait.
#[derive(Default)]
pub struct Router {
    rates: Mutex<Rates>,
    tuning: Mutex<Tuning>,
}

impl Router {
    pub fn rates(&self) -> MutexGuard<'_, Rates> {
        lock(&self.rates)
    }

    pub fn tuning(&self) -> MutexGuard<'_, Tuning> {
        lock(&self.tuning)
    }

    /// Why `work` belongs on the host, if that can be told at once and without a device.
    pub fn reason_for_host(
        &self,
        runtime: &Runtime,
        work: Work,
        prec: Precision,
    ) -> Result<Option<Reason>> {
        self.rates()
            .reason_for_host(work, prec, || runtime.has_begun())
    }

    /// Starts Vulkan, and opens and measures the best device, while the caller goes on.
    pub fn prepare(&self, runtime: &Runtime, token: Token) -> Result<()> {
        let (configured, early) = (runtime.configured_ids()?, self.rates().early.clone());
        let is_tested = env::switch("GGMLVK_TEST_PREPARE");
        let choose = move |inventory: &Inventory| {
            let family = Some(Family::Products);
            let found = devices::choose(inventory, &configured, family, Precision::F64, false);
            // A software device would take the caller's processors.
            let is_card = |id: usize| inventory.adapters[id].caps.kind != DeviceKind::Software;
            Some(found.ok()?[0]).filter(|&id| is_card(id) || is_tested)
        };
        let measure = move |stream: &Stream| {
            // Whoever needs the costs meets any error again.
            if let Ok(costs) = measure::device_costs(stream, Precision::F64) {
                let _ = early.set(((stream.device().id, Precision::F64), costs));
            }
            Ok(())
        };
        runtime.open_ahead(Wish {
            choose: Box::new(choose),
            first: Box::new(move |device| device.queue(&token, &[], measure)),
        })
    }

    pub async fn route(
        &self,
        runtime: &Runtime,
        scope: &Scope<'_>,
        request: Request,
    ) -> Result<Route> {
        let Request {
            family,
            prec,
            policy,
        } = request;
        let host = |reason| {
            Ok(Route {
                devices: Vec::new(),
                reason,
            })
        };
        if let Policy::Fastest(work) = policy {
            if let Some(reason) = self.reason_for_host(runtime, work, prec)? {
                return host(reason);
            }
        }
        let all = matches!(policy, Policy::AllDevices);
        let devices = match devices::available(runtime, scope, family, prec, all).await? {
            Ok(devices) => devices,
            Err(reason) => return host(reason),
        };
        let Policy::Fastest(work) = policy else {
            return Ok(Route {
                devices,
                reason: Reason::Available,
            });
        };
        let costs = self.costs(runtime, scope, &devices, prec).await?;
        let mut rates = self.rates();
        let estimate = rates.estimate(work, &costs)?;
        rates.compared.insert(prec, costs);
        match estimate.favours_devices() {
            true => Ok(Route {
                devices,
                reason: Reason::Estimated(estimate),
            }),
            false => host(Reason::Estimated(estimate)),
        }
    }

    /// The costs of these devices, measured if need be.
    async fn costs(
        &self,
        runtime: &Runtime,
        scope: &Scope<'_>,
        ids: &[usize],
        prec: Precision,
    ) -> Result<Vec<Costs>> {
        let mut all = Vec::new();
        for &id in ids {
            let known = self.rates().devices.get(&(id, prec)).copied();
            let costs = match known {
                Some(costs) => costs,
                None => {
                    let early = self.rates().early.clone();
                    let measure = move |stream: &Stream| match early.get() {
                        Some(&(key, costs)) if key == (id, prec) => Ok(costs),
                        _ => measure::device_costs(stream, prec),
                    };
                    scope.ask(&*runtime.device(id)?, measure).await?
                }
            };
            self.rates().devices.insert((id, prec), costs);
            all.push(costs);
        }
        Ok(all)
    }

    /// Weights by the devices' speed and free memory, for bands that keep `bytes` there in all.
    pub async fn weights(
        &self,
        runtime: &Runtime,
        scope: &Scope<'_>,
        ids: &[usize],
        prec: Precision,
        bytes: f64,
    ) -> Result<Vec<f64>> {
        // A matrix needs some room beside it.
        const USABLE: f64 = 0.8;
        let costs = self.costs(runtime, scope, ids, prec).await?;
        let limit = scope.token.settings().memory_limit.unwrap_or(usize::MAX);
        let (mut speeds, mut limits) = (Vec::new(), Vec::new());
        for (&id, costs) in ids.iter().zip(costs) {
            let sharing = ids.iter().filter(|&&other| other == id).count();
            let room = (runtime.free_memory(id)? / sharing).min(limit) as f64;
            speeds.push(1.0 / costs.per_flop / sharing as f64);
            limits.push(if bytes > 0.0 {
                USABLE * room / bytes
            } else {
                f64::INFINITY
            });
        }
        Ok(balance::balance(&speeds, &limits))
    }

    /// Times each of `tiles` on a device, and uses the fastest from now on.
    pub async fn tune(
        &self,
        runtime: &Runtime,
        scope: &Scope<'_>,
        id: usize,
        prec: Precision,
        tiles: &[String],
    ) -> Result<Vec<TileRate>> {
        let (device, costs) = (
            runtime.device(id)?,
            self.costs(runtime, scope, &[id], prec).await?[0],
        );
        // About 20 ms of work, in whole tiles, and within the memory limit.
        let fitting = (device.memory(scope.token).capacity() / 32).isqrt();
        let size = (((0.01 / costs.per_flop).cbrt() as usize)
            .min(fitting)
            .min(4096)
            / 128)
            .max(1)
            * 128;
        let mut rates = Vec::new();
        for name in tiles {
            let tile = Tile::parse(name)
                .ok_or_else(|| Error::Input(format!("There is no tile {name}.").into()))?;
            rates.push(
                scope
                    .ask(&device, move |stream| {
                        measure::tile_rate(stream, prec, tile, size)
                    })
                    .await?,
            );
        }
        let timed = rates
            .iter()
            .enumerate()
            .filter_map(|(n, rate)| Some((n, (*rate)?)));
        let best = timed.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(n, _)| n);
        let winner = best.map(|n| TunedTile {
            device: device.caps().identity(),
            prec,
            tile: tiles[n].clone(),
        });
        self.tuning().update(winner.as_slice());
        self.rates().forget_devices();
        let describe = |(n, flops_per_second)| TileRate {
            flops_per_second,
            is_best: best == Some(n),
        };
        Ok(rates.into_iter().enumerate().map(describe).collect())
    }
}
