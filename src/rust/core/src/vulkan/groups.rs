//! Physical devices that a driver has linked into groups.

use ash::vk;

use super::call::enumerate;
use super::Adapter;
use crate::Result;

impl Adapter {
    /// The position of this device's group among the instance's.
    pub fn group(&self) -> Result<Option<usize>> {
        let raw = &self.instance.raw;
        let list = raw.fp_v1_1().enumerate_physical_device_groups;
        let groups = enumerate(
            "vkEnumeratePhysicalDeviceGroups",
            vk::PhysicalDeviceGroupProperties::default(),
            // SAFETY: the instance is alive, and the array has room for the count.
            |count, items| unsafe { list(raw.handle(), count, items) },
        )?;
        Ok(groups
            .iter()
            .position(|group| group.physical_devices_as_slice().contains(&self.handle)))
    }
}
