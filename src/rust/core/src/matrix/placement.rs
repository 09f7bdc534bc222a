//! Which devices share a matrix or a product, and in what proportions.

use std::ops::Range;
use std::sync::Arc;

use crate::plan::bands::bands;
use crate::runtime::{Device, Token};
use crate::{Error, Precision, Result};

#[derive(Clone)]
pub struct Placement {
    pub devices: Arc<[Arc<Device>]>,
    pub weights: Arc<[f64]>,
}

impl Placement {
    /// Without `weights`, the devices take equal shares.
    pub fn new(devices: Vec<Arc<Device>>, weights: Option<&[f64]>) -> Result<Self> {
        let weights: Arc<[f64]> =
            weights.map_or_else(|| vec![1.0; devices.len()].into(), Arc::from);
        let valid = weights
            .iter()
            .all(|weight| weight.is_finite() && *weight >= 0.0);
        if weights.len() != devices.len() || !valid || !weights.iter().any(|&weight| weight > 0.0) {
            return Err(Error::Input(
                "The weights must have one non-negative number for each device, not all zero."
                    .into(),
            ));
        }
        Ok(Self {
            devices: devices.into(),
            weights,
        })
    }

    pub fn single(device: &Arc<Device>) -> Self {
        Self {
            devices: [device.clone()].into(),
            weights: [1.0].into(),
        }
    }

    /// An error unless every device can store numbers of this precision.
    pub fn require(&self, prec: Precision) -> Result<()> {
        self.devices
            .iter()
            .try_for_each(|device| device.require(prec))
    }

    /// Notes in the operation's report which of `rows` each device works on.
    pub fn note(&self, rows: usize, prec: Precision, token: &Token) {
        for (device, band) in self.bands(rows) {
            token.note_band(device.id, band, prec);
        }
    }

    /// Each device with its band of `rows`, which may be empty.
    pub fn bands(&self, rows: usize) -> impl Iterator<Item = (&Arc<Device>, Range<usize>)> {
        self.devices.iter().zip(bands(rows, &self.weights))
    }
}

impl PartialEq for Placement {
    fn eq(&self, other: &Self) -> bool {
        // A device that is alone has all the rows, whatever its weight.
        self.devices == other.devices && (self.devices.len() == 1 || self.weights == other.weights)
    }
}
