//! Starts Vulkan, opens devices on demand, and shuts it all down.
//!
//! Nothing here runs from `atexit` or a destructor: by then drivers are being destroyed under
//! their own threads.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{mpsc, Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use super::roster::{roster, Found};
use super::startup::{Startup, START_TIMEOUT};
use super::{compiler, default_family, parallel, Device, Trust};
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
pub struct Settings {
    pub debug: bool,
    pub use_cpu: bool,
    /// Device ids, each with the families of its compute queues. Others get the default.
    pub queues: Vec<(usize, Vec<u32>)>,
}

/// Everything that decides what an instance looks like.
#[derive(Clone, PartialEq, Eq)]
struct Recipe {
    debug: bool,
    use_cpu: bool,
    variables: [Option<String>; 4],
}

impl Recipe {
    fn new(settings: &Settings) -> Self {
        let variables = [
            "GGML_VK_VISIBLE_DEVICES",
            "VK_DRIVER_FILES",
            "GGMLVK_TEST_MASK",
            "GGMLVK_TEST_STAGED",
        ];
        Self {
            debug: settings.debug || env::switch("GGML_VK_DEBUG"),
            use_cpu: settings.use_cpu || env::switch("GGML_VK_USE_CPU"),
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

struct Context {
    recipe: Recipe,
    /// Until this has ended, the inventory is empty.
    startup: Option<Startup<Inventory>>,
    inventory: Arc<Inventory>,
    devices: BTreeMap<Key, Arc<Device>>,
    warm_up: Option<JoinHandle<()>>,
}

struct Runtime {
    settings: Settings,
    context: Option<Context>,
}

static RUNTIME: Mutex<Runtime> = Mutex::new(Runtime {
    settings: Settings {
        debug: false,
        use_cpu: false,
        queues: Vec::new(),
    },
    context: None,
});
/// The process that first started a thread or a driver, or zero.
static OWNER: AtomicU32 = AtomicU32::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);

/// Whether this is a forked child, in which any lock may be held by a thread that is gone.
pub fn forked() -> bool {
    let owner = OWNER.load(Ordering::Relaxed);
    owner != 0 && owner != std::process::id()
}

fn runtime() -> Result<MutexGuard<'static, Runtime>> {
    match forked() {
        true => Err(Error::Fork),
        false => Ok(lock(&RUNTIME)),
    }
}

impl Context {
    fn start(recipe: Recipe) -> Result<Self> {
        let mut context = Self {
            recipe: recipe.clone(),
            startup: None,
            inventory: Arc::default(),
            devices: BTreeMap::new(),
            warm_up: None,
        };
        if threads::without_signals(vulkan::loader_version).is_ok() {
            OWNER.store(std::process::id(), Ordering::Relaxed);
            context.startup = Some(Startup::begin(START_TIMEOUT, move || {
                take_inventory(&recipe)
            })?);
            // Without this thread, the first kernel builds the compiler's tables itself.
            context.warm_up = threads::spawn("ggmlvk-compile", compiler::warm_up).ok();
        }
        Ok(context)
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
                warm_up,
                ..
            } = self;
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

impl Runtime {
    /// The context, started or, while it has no open device, rebuilt to match the settings.
    /// `None` if it is still starting after `patience`.
    fn context_within(&mut self, patience: Duration) -> Result<Option<&mut Context>> {
        if EXITING.load(Ordering::Relaxed) {
            return Err(Error::Device(
                "R is exiting, so Vulkan cannot be started again.".into(),
            ));
        }
        let stale =
            |c: &mut Context| c.devices.is_empty() && c.recipe != Recipe::new(&self.settings);
        self.context.take_if(stale).map_or(Ok(()), Context::end)?;
        let mut context = match self.context.take() {
            Some(context) => context,
            None => Context::start(Recipe::new(&self.settings))?,
        };
        match context.is_ready(patience) {
            // A start that has failed is tried again the next time, and one that hangs is not.
            Err(error) if context.startup.is_none() => context.end().and(Err(error)),
            ready => {
                let context = self.context.insert(context);
                Ok(ready?.then_some(context))
            }
        }
    }

    fn context(&mut self) -> Result<&mut Context> {
        self.context_within(Duration::MAX)?
            .ok_or_else(|| Error::internal("a start outlasted its deadline"))
    }
}

/// Starts Vulkan if need be. Returns whether it is ready, after waiting up to `patience`.
pub fn start(patience: Duration) -> Result<bool> {
    Ok(runtime()?.context_within(patience)?.is_some())
}

pub fn settings() -> Result<Settings> {
    Ok(runtime()?.settings.clone())
}

/// Takes effect for the instance while no device is open, and for devices opened later.
pub fn configure(settings: Settings) -> Result<()> {
    runtime()?.settings = settings;
    Ok(())
}

/// Starts Vulkan if need be, and opens no device.
pub fn inventory() -> Result<Arc<Inventory>> {
    Ok(runtime()?.context()?.inventory.clone())
}

/// The devices that are open now. It starts nothing.
pub fn open_devices() -> Result<Vec<Arc<Device>>> {
    Ok(runtime()?
        .context
        .iter()
        .flat_map(|context| context.devices.values().cloned())
        .collect())
}

pub fn invalid_index(id: impl std::fmt::Display, count: usize) -> Error {
    let available = match count {
        0 => "no Vulkan device is available".into(),
        1 => "the only Vulkan device is 0".into(),
        _ => format!("the Vulkan devices are 0 to {}", count - 1),
    };
    Error::Device(format!(
        "Invalid device index {id}: {available}.\n\
         See ggml_vulkan_status() for the devices that were found or refused."
    ))
}

fn keys(ids: impl Iterator<Item = usize>) -> Vec<Key> {
    let mut keys: Vec<Key> = Vec::new();
    for id in ids {
        keys.push((id, keys.iter().filter(|key| key.0 == id).count()));
    }
    keys
}

/// The devices with these ids, opened if need be. A repeated id is a further logical device on
/// the same card, and a lost device is replaced.
pub fn devices(ids: &[usize]) -> Result<Vec<Arc<Device>>> {
    let mut runtime = runtime()?;
    let chosen = runtime.settings.queues.clone();
    let context = runtime.context()?;
    let adapters = &context.inventory.adapters;
    if let Some(id) = ids.iter().find(|&&id| id >= adapters.len()) {
        return Err(invalid_index(id, adapters.len()));
    }
    let open = |key: Key| {
        if let Some(device) = context
            .devices
            .get(&key)
            .filter(|device| device.check().is_ok())
        {
            return Ok(device.clone());
        }
        let (lost, adapter) = (context.devices.remove(&key), adapters[key.0].clone());
        let families = chosen.iter().filter(|(id, _)| *id == key.0).nth(key.1);
        let families = families.map_or(vec![default_family(&adapter.caps)], |(_, f)| f.clone());
        let trust = context.inventory.trust[key.0].clone();
        let device = threads::run(move || {
            lost.into_iter().for_each(Device::close);
            Device::open(key.0, &adapter, trust, &families)
        })?;
        log::write(Level::Info, || {
            format!("opened device {}: {}", key.0, device.caps().name)
        });
        Ok(context.devices.entry(key).or_insert(device).clone())
    };
    keys(ids.iter().copied()).into_iter().map(open).collect()
}

/// Ends Vulkan, if it has started. Whoever holds buffers must have dropped them. The next
/// operation starts afresh, unless `for_good`.
pub fn shutdown(for_good: bool) -> Result<()> {
    if forked() {
        return Ok(());
    }
    EXITING.fetch_or(for_good, Ordering::Relaxed);
    let context = runtime()?.context.take();
    context.map_or(Ok(()), Context::end)
}
