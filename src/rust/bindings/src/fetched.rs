//! The cells of a resident matrix, as they are fetched for forked children.

use ggmlvk_core::api::HostMatrix;

#[cfg(unix)]
pub mod shared;

#[cfg(unix)]
#[derive(Clone)]
pub struct Fetched(pub std::sync::Arc<shared::SharedCopy>);

/// Windows has no forks.
#[cfg(not(unix))]
#[derive(Clone)]
pub enum Fetched {}

impl Fetched {
    /// The parent has its devices, and gets none.
    pub fn cells(&self) -> Option<HostMatrix> {
        #[cfg(unix)]
        return ggmlvk_core::api::forked().then(|| self.0.cells())?;
        #[cfg(not(unix))]
        match *self {}
    }
}
