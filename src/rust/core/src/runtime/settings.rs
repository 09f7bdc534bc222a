//! What an operation must obey, as it stood when the operation began.

use std::path::Path;
use std::sync::Arc;

use crate::Precision;

/// A tile of the product kernel that was measured to be the best on one card and driver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TunedTile {
    /// See [`Caps::identity`](crate::vulkan::Caps::identity).
    pub device: String,
    pub prec: Precision,
    pub tile: String,
}

/// These can change the bits of a result, so every job reads them from its own operation.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The most bytes to use on each device.
    pub memory_limit: Option<usize>,
    /// Whether products use the emulating engines wherever they can, or nowhere.
    pub emulate: Option<bool>,
    pub clock_holder: Option<Arc<Path>>,
    pub tiles: Arc<[TunedTile]>,
}
