//! `VK_NV_cooperative_matrix2`, which is newer than ash.

use std::ffi::{c_void, CStr};

use ash::vk;

use super::call::enumerate;
use super::{Adapter, Caps};
use crate::Result;

pub const NAME: &CStr = c"VK_NV_cooperative_matrix2";

/// `VkPhysicalDeviceCooperativeMatrix2FeaturesNV`.
#[repr(C)]
pub struct Features {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    workgroup_scope: vk::Bool32,
    flexible_dimensions: vk::Bool32,
    unused: [vk::Bool32; 3],
    tensor_addressing: vk::Bool32,
    block_loads: vk::Bool32,
}

// SAFETY: the structure has Vulkan's layout, and extends both.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Features {}
// SAFETY: as above.
unsafe impl vk::ExtendsDeviceCreateInfo for Features {}

impl Features {
    /// The features that the kernels use.
    pub fn needed() -> Self {
        Self {
            s_type: vk::StructureType::from_raw(1_000_593_000),
            p_next: std::ptr::null_mut(),
            workgroup_scope: vk::TRUE,
            flexible_dimensions: vk::TRUE,
            unused: [vk::FALSE; 3],
            tensor_addressing: vk::TRUE,
            block_loads: vk::FALSE,
        }
    }

    pub fn suffice(&self) -> bool {
        self.workgroup_scope & self.flexible_dimensions & self.tensor_addressing != 0
    }
}

/// `VkCooperativeMatrixFlexibleDimensionsPropertiesNV`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Flexible {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    pub granularity: [u32; 3],
    pub types: [vk::ComponentTypeKHR; 4],
    saturating: vk::Bool32,
    scope: vk::ScopeKHR,
    threads: u32,
}

type List = unsafe extern "system" fn(vk::PhysicalDevice, *mut u32, *mut Flexible) -> vk::Result;

/// The products that a workgroup can do. The device must offer the extension.
pub fn workgroup_products(adapter: &Adapter) -> Result<Vec<Flexible>> {
    let name = c"vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV";
    let instance = &adapter.instance;
    // SAFETY: the instance is alive, and the function of this name has this type.
    let list: Option<List> = unsafe {
        let found = instance
            .entry
            .get_instance_proc_addr(instance.raw.handle(), name.as_ptr());
        found.map(|found| std::mem::transmute::<unsafe extern "system" fn(), List>(found))
    };
    let Some(list) = list else {
        return Ok(Vec::new());
    };
    let blank = Flexible {
        s_type: vk::StructureType::from_raw(1_000_593_001),
        p_next: std::ptr::null_mut(),
        granularity: [0; 3],
        types: Default::default(),
        saturating: vk::FALSE,
        scope: vk::ScopeKHR::SUBGROUP,
        threads: 0,
    };
    let mut products = enumerate(
        "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV",
        blank,
        // SAFETY: the array has room for the count.
        |count, items| unsafe { list(adapter.handle, count, items) },
    )?;
    products.retain(|p| {
        p.scope == vk::ScopeKHR::WORKGROUP
            && p.threads as usize == Caps::MATRIX_WORKGROUP
            && p.saturating == 0
    });
    Ok(products)
}
