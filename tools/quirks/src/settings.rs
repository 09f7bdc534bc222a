//! Which quirks are on. Each field is read from `GGMLVK_TEST_` and its name in capitals, when an
//! instance is made. Sizes are in bytes.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, LazyLock, Mutex};

use crate::lock;
use crate::shaders::Fault;

pub struct Settings {
    /// What the shader compiler gets wrong: `divisions`, `additions` or `stores`.
    pub miscompile: Option<Fault>,
    /// The one device whose compiler does so, counted from 0.
    pub miscompile_device: Option<usize>,
    /// The submission, counted from 1, from which on every device is lost.
    pub lose_at: Option<u64>,
    /// Devices are integrated, with a device-local heap of this size beside a large host heap.
    pub small_heap: Option<u64>,
    pub max_allocation: Option<u64>,
    pub max_buffer: Option<u64>,
    /// The milliseconds that it takes to make a buffer.
    pub buffer_ms: Option<u64>,
    /// The budget of each heap, by `VK_EXT_memory_budget`.
    pub budget: Option<u64>,
    /// Every enumeration fills in its list and says that there is more.
    pub endless: bool,
    /// The enumeration of devices blocks for a minute, during which this file exists.
    pub block: Option<PathBuf>,
    /// Devices are AMD's discrete cards.
    pub amd: bool,
    /// The driver is MoltenVK, and all timestamps are equal.
    pub moltenvk: bool,
    /// A folder that gets a copy of each shader.
    pub shaders: Option<PathBuf>,
}

fn variable<T: FromStr>(name: &str) -> Option<T> {
    let name = format!("GGMLVK_TEST_{name}");
    let text = std::env::var(&name).ok().filter(|text| !text.is_empty())?;
    let value = text.parse().ok();
    assert!(value.is_some(), "{name} cannot be {text:?}");
    value
}

fn read() -> Arc<Settings> {
    Arc::new(Settings {
        miscompile: variable("MISCOMPILE"),
        miscompile_device: variable("MISCOMPILE_DEVICE"),
        lose_at: variable("LOSE_AT"),
        small_heap: variable("SMALL_HEAP"),
        max_allocation: variable("MAX_ALLOCATION"),
        max_buffer: variable("MAX_BUFFER"),
        buffer_ms: variable("BUFFER_MS"),
        budget: variable("BUDGET"),
        endless: variable("ENDLESS") == Some(1),
        block: variable("BLOCK"),
        amd: variable("AMD") == Some(1),
        moltenvk: variable("MOLTENVK") == Some(1),
        shaders: variable("SHADERS"),
    })
}

static CURRENT: LazyLock<Mutex<Arc<Settings>>> = LazyLock::new(|| Mutex::new(read()));

pub fn settings() -> Arc<Settings> {
    lock(&CURRENT).clone()
}

pub fn reread() {
    *lock(&CURRENT) = read();
}
