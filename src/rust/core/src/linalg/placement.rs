//! Which devices share a matrix or a product, and in what proportions.

use std::ops::Range;
use std::sync::Arc;

use crate::kernels::copy::{self, Mode};
use crate::plan::bands::bands;
use crate::runtime::{lifecycle, Device, Family, Stream, Token};
use crate::{Error, Precision, Result};

#[derive(Clone)]
pub struct Placement {
    pub devices: Arc<[Arc<Device>]>,
    pub weights: Arc<[f64]>,
}

impl Placement {
    /// Opens the devices if need be. Without `weights` they take equal shares.
    pub fn open(ids: &[usize], weights: Option<&[f64]>) -> Result<Self> {
        let weights: Arc<[f64]> = weights.map_or_else(|| vec![1.0; ids.len()].into(), Arc::from);
        let valid = weights
            .iter()
            .all(|weight| weight.is_finite() && *weight >= 0.0);
        if weights.len() != ids.len() || !valid || !weights.iter().any(|&weight| weight > 0.0) {
            return Err(Error::Input(
                "`weights` must have one non-negative number for each device, not all zero.".into(),
            ));
        }
        Ok(Self {
            devices: lifecycle::devices(ids)?.into(),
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

    /// An error unless every device has passed a test of `family`: see [`Device::prove_ahead`].
    pub fn prove(
        &self,
        family: Family,
        prec: Precision,
        prove: impl FnOnce(&Stream) -> Result<()> + Clone + Send + 'static,
    ) -> Result<()> {
        self.require(prec)?;
        let mut all = true;
        for device in self.devices.iter() {
            all &= device.prove_ahead(family, prec, prove.clone())?;
        }
        all.then_some(()).ok_or(Error::Pending)
    }

    /// As [`Placement::prove`], for copies of this kind.
    pub fn prove_copies(&self, prec: Precision, mode: Mode) -> Result<()> {
        self.prove(Family::Copies, prec, move |stream| {
            copy::prove(stream, [prec; 2], mode)
        })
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
        let same = |(a, b): (&Arc<Device>, &Arc<Device>)| Arc::ptr_eq(a, b);
        // A device that is alone has all the rows, whatever its weight.
        let alone = self.devices.len() == 1 && other.devices.len() == 1;
        (alone || self.weights == other.weights)
            && self.devices.iter().zip(&*other.devices).all(same)
    }
}
