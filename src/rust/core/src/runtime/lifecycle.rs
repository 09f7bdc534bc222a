//! Starts Vulkan, opens devices on demand, and shuts it all down.
//!
//! Nothing here runs from `atexit` or a destructor: by then drivers are being destroyed under
//! their own threads.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{mpsc, Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use super::ahead::{Ahead, Opening, Wish};
use super::measurements::Measurements;
use super::queues::usual_families;
use super::roster::{roster, Found};
use super::startup::{Startup, START_TIMEOUT};
use super::{address_space, compiler, parallel, Device, Trust};
use crate::error::Remedy;
use crate::log::{self, Level};
use crate::threads::{self, lock};
use crate::vulkan::{self, Adapter, Instance};
use crate::{env, Error, Result};

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(60);
/// A driver that is still starting should not be running when the process ends, but one that hangs
/// must not keep it from ending.
const LATE_START_TIMEOUT: Duration = Duration::from_secs(5);

/// A device id, and which of the logical devices on that card.
type Key = (usize, usize);

/// What the caller has chosen. It outlives a shutdown.
#[derive(Clone, Default)]
pub struct Config {
    /// Whether to run under the validation layer.
    pub debug: bool,
    /// Whether software devices count.
    pub use_cpu: bool,
    /// The devices of calls that name none. If it is empty, they take the best one.
    pub devices: Vec<DeviceConfig>,
}

#[derive(Clone)]
pub struct DeviceConfig {
    pub id: usize,
    /// The family of each compute queue. A device that has no config gets one queue.
    pub queue_families: Vec<u32>,
}

/// Everything that decides what an instance looks like.
#[derive(Clone, PartialEq, Eq)]
struct Recipe {
    debug: bool,
    use_cpu: bool,
    variables: [Option<String>; 4],
}

impl Recipe {
    fn new(config: &Config) -> Self {
        let variables = [
            "GGML_VK_VISIBLE_DEVICES",
            "VK_DRIVER_FILES",
            "GGMLVK_TEST_MASK",
            "GGMLVK_TEST_STAGED",
        ];
        Self {
            debug: config.debug || env::switch("GGML_VK_DEBUG"),
            use_cpu: config.use_cpu || env::switch("GGML_VK_USE_CPU"),
            variables: variables.map(env::text),
        }
    }
}

/// What starting Vulkan found.
#[derive(Default)]
pub struct Inventory {
    /// The usable devices, by id.
    pub adapters: Vec<Adapter>,
    /// What each of them has shown of itself.
    pub trust: Vec<Arc<Trust>>,
    pub found: Vec<Found>,
    pub has_driver: bool,
    pub validating: bool,
}

impl Inventory {
    pub fn adapter(&self, id: usize) -> Result<&Adapter> {
        self.adapters
            .get(id)
            .ok_or_else(|| invalid_index(id, self.adapters.len()))
    }
}

struct Started {
    recipe: Recipe,
    /// Until this has ended, the inventory is empty.
    startup: Option<Startup<Inventory>>,
    inventory: Arc<Inventory>,
    devices: BTreeMap<Key, Arc<Device>>,
    ahead: Ahead,
    warm_up: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct State {
    config: Config,
    started: Option<Started>,
    exiting: bool,
}

/// Vulkan, which starts when it is first needed, and the devices that are open.
#[derive(Default)]
pub struct Runtime {
    state: Mutex<State>,
    measurements: Arc<Measurements>,
}

/// The process that first started a thread or a driver, or zero.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Whether this is a forked child, in which any lock may be held by a thread that is gone.
pub fn forked() -> bool {
    let owner = OWNER.load(Ordering::Relaxed);
    owner != 0 && owner != std::process::id()
}

impl Started {
    fn start(recipe: Recipe) -> Result<Self> {
        let mut started = Self {
            recipe: recipe.clone(),
            startup: None,
            inventory: Arc::default(),
            devices: BTreeMap::new(),
            ahead: Ahead::default(),
            warm_up: None,
        };
        if threads::without_signals(vulkan::loader_version).is_ok() {
            // The caller keeps at least as much as Vulkan takes.
            address_space::require(2 * address_space::for_a_device(), "Starting Vulkan")?;
            OWNER.store(std::process::id(), Ordering::Relaxed);
            let ahead = started.ahead.clone();
            started.startup = Some(Startup::begin(START_TIMEOUT, move || {
                take_inventory(&recipe).inspect(|inventory| ahead.begin(inventory))
            })?);
            // Without this thread, the first kernel builds the compiler's tables itself.
            started.warm_up = threads::spawn("ggmlvk-compile", compiler::warm_up).ok();
        }
        Ok(started)
    }

    /// Whether the inventory has been taken, after waiting up to `patience` for it.
    fn is_ready(&mut self, patience: Duration) -> Result<bool> {
        let Some(startup) = &mut self.startup else {
            return Ok(true);
        };
        let Some(outcome) = startup.wait(patience) else {
            return startup.check().map(|()| false);
        };
        self.startup = None;
        self.inventory = Arc::new(outcome?);
        // The wish may have come just too late for the other thread.
        self.ahead.begin(&self.inventory);
        Ok(true)
    }

    /// Destroys the devices and then the instance, and joins every thread.
    fn end(self) -> Result<()> {
        let (ended, end) = mpsc::channel();
        let thread = threads::spawn("ggmlvk-control", move || {
            let Self {
                startup,
                inventory,
                devices,
                ahead,
                warm_up,
                ..
            } = self;
            let unasked = ahead.take(|_| true).and_then(Opening::wait);
            unasked.into_iter().for_each(Device::close);
            drop(startup.map(|mut startup| startup.wait(LATE_START_TIMEOUT)));
            // A device may be waiting for another, so all stop taking work before any is joined.
            devices.values().for_each(|device| device.refuse_work());
            devices.into_values().for_each(Device::close);
            drop(inventory);
            parallel::join();
            warm_up.into_iter().for_each(|thread| drop(thread.join()));
            let _ = ended.send(());
        })?;
        match end.recv_timeout(SHUTDOWN_TIMEOUT) {
            Err(mpsc::RecvTimeoutError::Timeout) => Err(Error::DeviceLost(
                "The Vulkan driver did not shut down in time.".into(),
            )),
            _ => thread
                .join()
                .map_err(|_| Error::internal("the shutdown panicked")),
        }
    }
}

fn take_inventory(recipe: &Recipe) -> Result<Inventory> {
    let Some(instance) = Instance::new(recipe.debug)? else {
        return Ok(Inventory::default());
    };
    let physical = instance.adapters()?;
    let caps: Vec<_> = physical.iter().map(|adapter| &adapter.caps).collect();
    let roster = roster(&caps, recipe.use_cpu, recipe.variables[0].as_deref());
    log::write(Level::Info, || {
        format!("Vulkan started with {} usable device(s)", roster.ids.len())
    });
    Ok(Inventory {
        adapters: roster
            .ids
            .iter()
            .map(|&index| physical[index].clone())
            .collect(),
        trust: roster.ids.iter().map(|_| Arc::default()).collect(),
        found: roster.found,
        has_driver: true,
        validating: instance.validating,
    })
}

impl State {
    /// Vulkan, started or, while it has no open device, started again to match the config.
    /// `None` if it is still starting after `patience`.
    fn started_within(&mut self, patience: Duration) -> Result<Option<&mut Started>> {
        if self.exiting {
            return Err(Error::Device(
                "The process is exiting, so Vulkan cannot be started again.".into(),
            ));
        }
        let stale = |c: &mut Started| c.devices.is_empty() && c.recipe != Recipe::new(&self.config);
        self.started.take_if(stale).map_or(Ok(()), Started::end)?;
        let mut started = match self.started.take() {
            Some(started) => started,
            None => Started::start(Recipe::new(&self.config))?,
        };
        match started.is_ready(patience) {
            // A start that has failed is tried again the next time, and one that hangs is not.
            Err(error) if started.startup.is_none() => started.end().and(Err(error)),
            ready => {
                let started = self.started.insert(started);
                Ok(ready?.then_some(started))
            }
        }
    }

    fn started(&mut self) -> Result<&mut Started> {
        self.started_within(Duration::MAX)?
            .ok_or_else(|| Error::internal("a start outlasted its deadline"))
    }
}

fn invalid_index(id: usize, count: usize) -> Error {
    let available = match count {
        0 => "no Vulkan device is available".into(),
        1 => "the only Vulkan device is 0".into(),
        _ => format!("the Vulkan devices are 0 to {}", count - 1),
    };
    Error::Device(Remedy::ListDevices.after(format!("Invalid device index {id}: {available}.")))
}

fn keys(ids: &[usize]) -> Vec<Key> {
    let mut keys: Vec<Key> = Vec::new();
    for &id in ids {
        keys.push((id, keys.iter().filter(|key| key.0 == id).count()));
    }
    keys
}

impl Runtime {
    fn state(&self) -> Result<MutexGuard<'_, State>> {
        match forked() {
            true => Err(Error::Fork),
            false => Ok(lock(&self.state)),
        }
    }

    /// Starts Vulkan if need be. Returns whether it is ready, after waiting up to `patience`.
    pub fn start(&self, patience: Duration) -> Result<bool> {
        Ok(self.state()?.started_within(patience)?.is_some())
    }

    /// Takes effect for the instance while no device is open, and for devices opened later.
    pub fn configure(&self, config: Config) -> Result<()> {
        self.state()?.config = config;
        Ok(())
    }

    /// The ids of the devices that the config names.
    pub fn configured_ids(&self) -> Result<Vec<usize>> {
        Ok(self
            .state()?
            .config
            .devices
            .iter()
            .map(|device| device.id)
            .collect())
    }

    /// Starts Vulkan if need be, and opens no device.
    pub fn inventory(&self) -> Result<Arc<Inventory>> {
        Ok(self.state()?.started()?.inventory.clone())
    }

    /// The devices that are open now. It starts nothing.
    pub fn open_devices(&self) -> Result<Vec<Arc<Device>>> {
        let state = self.state()?;
        let all = state
            .started
            .iter()
            .flat_map(|started| started.devices.values());
        Ok(all.cloned().collect())
    }

    /// The devices with these ids, opened if need be. A repeated id is a further logical device
    /// on the same card, and a lost device is replaced.
    pub fn devices(&self, ids: &[usize]) -> Result<Vec<Arc<Device>>> {
        let mut state = self.state()?;
        let chosen = state.config.devices.clone();
        let started = state.started()?;
        let adapters = &started.inventory.adapters;
        if let Some(&id) = ids.iter().find(|&&id| id >= adapters.len()) {
            return Err(invalid_index(id, adapters.len()));
        }
        let open = |key @ (id, copy): Key| {
            let named = chosen.iter().filter(|device| device.id == id).nth(copy);
            if let Some(device) = started
                .devices
                .get(&key)
                .filter(|device| device.check().is_ok())
            {
                named.inspect(|named| device.keep_queues(named.queue_families.len()));
                return Ok(device.clone());
            }
            let (lost, adapter) = (started.devices.remove(&key), adapters[id].clone());
            let families = match named {
                Some(device) => device.queue_families.clone(),
                None => usual_families(&adapter.caps),
            };
            let records = (
                started.inventory.trust[id].clone(),
                self.measurements.clone(),
            );
            let ahead = started.ahead.take(|other| other == id);
            let device = threads::run(move || {
                lost.into_iter().for_each(Device::close);
                match ahead.and_then(Opening::wait) {
                    Some(device) if families == usual_families(&adapter.caps) => Ok(device),
                    unfit => {
                        unfit.into_iter().for_each(Device::close);
                        Device::open(id, &adapter, records, &families)
                    }
                }
            })?;
            log::write(Level::Info, || {
                format!("opened device {id}: {}", device.caps().name)
            });
            Ok(started.devices.entry(key).or_insert(device).clone())
        };
        keys(ids).into_iter().map(open).collect()
    }

    /// Starts Vulkan and then opens a device, and waits for neither. The device does not count as
    /// open until it is asked for, so the config may still change. Nothing happens if any is open.
    pub fn open_ahead(&self, wish: Wish) -> Result<()> {
        let mut state = self.state()?;
        state.started_within(Duration::ZERO)?;
        if let Some(started) = (state.started.as_ref()).filter(|it| it.devices.is_empty()) {
            started.ahead.want(wish, self.measurements.clone());
            if started.startup.is_none() {
                started.ahead.begin(&started.inventory);
            }
        }
        Ok(())
    }

    /// Whether a device is open, or is being opened ahead of time. It starts nothing.
    pub fn has_begun(&self) -> bool {
        let has_device =
            |started: &Started| !started.devices.is_empty() || started.ahead.has_begun();
        self.state()
            .is_ok_and(|state| state.started.as_ref().is_some_and(has_device))
    }

    pub fn device(&self, id: usize) -> Result<Arc<Device>> {
        Ok(self.devices(&[id])?.remove(0))
    }

    /// Where the driver does not tell, it is all that this process does not use.
    pub fn free_memory(&self, id: usize) -> Result<usize> {
        let inventory = self.inventory()?;
        let adapter = inventory.adapter(id)?;
        let on_card = self
            .open_devices()?
            .into_iter()
            .filter(|device| device.id == id);
        let used = on_card.map(|device| device.usage(false).0).sum();
        let unused = adapter.caps.total_memory.saturating_sub(used);
        let budget = threads::without_signals(|| adapter.budget());
        Ok(budget.map_or(unused, |budget| budget.free.min(unused)))
    }

    /// Ends Vulkan, if it has started. Whoever holds buffers must have dropped them. The next
    /// operation starts afresh, unless `for_good`.
    pub fn shutdown(&self, for_good: bool) -> Result<()> {
        let Ok(mut state) = self.state() else {
            return Ok(());
        };
        state.exiting |= for_good;
        let started = state.started.take();
        drop(state);
        started.map_or(Ok(()), Started::end)
    }
}
