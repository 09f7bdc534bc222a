//! Asks a physical device what it can do.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{amd, ext, khr, nv, vk};

use super::call::enumerate;
use super::caps::{Caps, CoopShape, CoopTypes, DeviceKind, QueueFamily, Vendor};
use super::heaps::{self, Home};
use super::{loader, matrix2, Instance};
use crate::{env, Result};

/// Vulkan promises only 128 threads in a workgroup, but most kernels use this many.
const LEAST_THREADS: usize = 256;

#[derive(Clone)]
pub struct Adapter {
    pub(super) instance: Arc<Instance>,
    pub(super) handle: vk::PhysicalDevice,
    extensions: Arc<[vk::ExtensionProperties]>,
    pub(super) home: Home,
    /// The version that both the instance and the device have.
    pub(super) api_version: u32,
    pub caps: Caps,
}

/// In bytes.
#[derive(Clone, Copy)]
pub struct MemoryBudget {
    pub allowed: usize,
    pub free: usize,
}

fn text<E>(value: std::result::Result<&CStr, E>) -> String {
    value.unwrap_or_default().to_string_lossy().into_owned()
}

impl Adapter {
    pub(super) fn new(instance: &Arc<Instance>, handle: vk::PhysicalDevice) -> Result<Self> {
        let raw = &instance.raw;
        // SAFETY: the handle came from this instance.
        let (properties, memory, families) = unsafe {
            (
                raw.get_physical_device_properties(handle),
                raw.get_physical_device_memory_properties(handle),
                raw.get_physical_device_queue_family_properties(handle),
            )
        };
        let list = raw.fp_v1_0().enumerate_device_extension_properties;
        let extensions = enumerate(
            "vkEnumerateDeviceExtensionProperties",
            vk::ExtensionProperties::default(),
            // SAFETY: as above, and the array has room for the count.
            |count, items| unsafe { list(handle, std::ptr::null(), count, items) },
        )?;
        let caps = basic_caps(&properties, &families);
        let mut adapter = Self {
            instance: instance.clone(),
            handle,
            extensions: extensions.into(),
            home: heaps::choose(caps.kind, &memory, env::switch("GGMLVK_TEST_STAGED")),
            api_version: properties.api_version.min(instance.api_version),
            caps,
        };
        adapter.caps.refusal = shortfall(adapter.api_version, adapter.caps.max_threads);
        if adapter.caps.refusal.is_some() {
            return Ok(adapter);
        }
        adapter.read_properties();
        adapter.read_features()?;
        adapter.caps.total_memory = memory.memory_heaps[adapter.home.heap].size as usize;
        adapter.caps.unified = adapter.home.unified;
        adapter
            .caps
            .mask(&env::text("GGMLVK_TEST_MASK").unwrap_or_default());
        Ok(adapter)
    }

    pub(super) fn offers(&self, name: &CStr) -> bool {
        self.extensions
            .iter()
            .any(|e| e.extension_name_as_c_str() == Ok(name))
    }

    fn read_properties(&mut self) {
        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut buffers = vk::PhysicalDeviceMaintenance4Properties::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Properties::default();
        let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
        let mut radeon = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
        let mut all = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut v11)
            .push_next(&mut v12);
        if self.api_version >= vk::API_VERSION_1_3 {
            all = all.push_next(&mut v13);
        } else if self.offers(khr::maintenance4::NAME) {
            all = all.push_next(&mut buffers);
        }
        if self.offers(nv::shader_sm_builtins::NAME) {
            all = all.push_next(&mut nvidia);
        }
        if self.offers(amd::shader_core_properties2::NAME) {
            all = all.push_next(&mut radeon);
        }
        // SAFETY: the chain holds only structures that the device knows.
        unsafe {
            self.instance
                .raw
                .get_physical_device_properties2(self.handle, &mut all)
        };

        let caps = &mut self.caps;
        let (name, info) = (
            text(v12.driver_name_as_c_str()),
            text(v12.driver_info_as_c_str()),
        );
        caps.driver = format!("{name} {info}").trim().to_owned();
        caps.uuid = v11.device_uuid;
        caps.subgroup_size = v11.subgroup_size;
        caps.ieee = v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY;
        caps.uses_all_buffers = v12.driver_id == vk::DriverId::MOLTENVK;
        let allocation = v11.max_memory_allocation_size;
        let largest = match v13.max_buffer_size.max(buffers.max_buffer_size) {
            0 => allocation,
            // NVIDIA's driver promises allocations of only 4 GiB, and grants far larger ones.
            buffer if v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY => buffer,
            buffer => buffer.min(allocation),
        };
        caps.max_allocation = usize::try_from(largest).unwrap_or(usize::MAX);
        let cores = nvidia.shader_sm_count.max(radeon.active_compute_unit_count);
        caps.cores = (cores > 0).then_some(cores as usize);
        caps.preserves_nan = [
            v12.shader_signed_zero_inf_nan_preserve_float16 != 0,
            v12.shader_signed_zero_inf_nan_preserve_float32 != 0,
            v12.shader_signed_zero_inf_nan_preserve_float64 != 0,
        ];
        // Where the widths cannot be set apart, declaring one would oblige a kernel to declare all.
        let apart = v12.denorm_behavior_independence == vk::ShaderFloatControlsIndependence::ALL;
        let denormals = [
            v12.shader_denorm_preserve_float16 != 0,
            v12.shader_denorm_preserve_float32 != 0,
            v12.shader_denorm_preserve_float64 != 0,
        ];
        let all_widths = denormals == [true; 3];
        caps.preserves_denormals = denormals.map(|offered| offered && (apart || all_widths));
    }

    fn read_features(&mut self) -> Result<()> {
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut coop = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default();
        let mut second = matrix2::Features::needed();
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut v11)
            .push_next(&mut v12);
        if self.api_version >= vk::API_VERSION_1_3 {
            all = all.push_next(&mut v13);
        }
        if self.offers(khr::cooperative_matrix::NAME) {
            all = all.push_next(&mut coop);
        }
        if self.offers(matrix2::NAME) {
            all = all.push_next(&mut second);
        }
        // SAFETY: the chain holds only structures that the device knows.
        unsafe {
            self.instance
                .raw
                .get_physical_device_features2(self.handle, &mut all)
        };
        let v10 = all.features;

        // With the memory model on, atomics on buffers need its device scope.
        let model = v12.vulkan_memory_model & v12.vulkan_memory_model_device_scope;
        if coop.cooperative_matrix != 0 && model != 0 {
            self.caps.coop_shapes = self.coop_shapes()?;
            if self.offers(matrix2::NAME) && second.suffice() && v13.maintenance4 != 0 {
                let products = matrix2::workgroup_products(self)?.into_iter();
                let shapes = products.filter_map(|p| coop_shape(p.types, p.granularity));
                self.caps.workgroup_shapes = shapes.collect();
            }
        }
        let caps = &mut self.caps;
        caps.fp64 = v10.shader_float64 != 0;
        caps.int64 = v10.shader_int64 != 0;
        caps.fp16 = v12.shader_float16 != 0 && v11.storage_buffer16_bit_access != 0;
        caps.int8 = v12.shader_int8 != 0 && v12.storage_buffer8_bit_access != 0;
        caps.integer_dot_product = v13.shader_integer_dot_product != 0;
        caps.subgroup_size_control =
            v13.subgroup_size_control != 0 && v13.compute_full_subgroups != 0;
        let needs = [
            (v12.timeline_semaphore != 0, "timeline semaphores"),
            (v12.buffer_device_address != 0, "buffer device addresses"),
            (v12.host_query_reset != 0, "host query reset"),
            (
                caps.queue_families.iter().any(|family| family.compute),
                "compute queue",
            ),
        ];
        caps.refusal = needs
            .iter()
            .find(|need| !need.0)
            .map(|need| format!("it has no {}", need.1));
        Ok(())
    }

    fn coop_shapes(&self) -> Result<Vec<CoopShape>> {
        let api = khr::cooperative_matrix::Instance::new(self.instance.entry, &self.instance.raw);
        let list = api
            .fp()
            .get_physical_device_cooperative_matrix_properties_khr;
        let listed = enumerate(
            "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR",
            vk::CooperativeMatrixPropertiesKHR::default(),
            // SAFETY: the device offers the extension, and the array has room for the count.
            |count, items| unsafe { list(self.handle, count, items) },
        )?;
        let plain = listed
            .iter()
            .filter(|p| p.scope == vk::ScopeKHR::SUBGROUP && p.saturating_accumulation == 0);
        let shapes = plain.filter_map(|p| {
            let types = [p.a_type, p.b_type, p.c_type, p.result_type];
            coop_shape(types, [p.m_size, p.n_size, p.k_size])
        });
        Ok(shapes.collect())
    }

    /// What this process may take of the device's heap, where the driver tells.
    pub fn budget(&self) -> Option<MemoryBudget> {
        if !self.offers(ext::memory_budget::NAME) {
            return None;
        }
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: the device offers the extension.
        unsafe {
            self.instance
                .raw
                .get_physical_device_memory_properties2(self.handle, &mut all)
        };
        let heap = self.home.heap;
        let allowed = (budget.heap_budget[heap] as usize).min(self.caps.total_memory);
        let free = budget.heap_budget[heap].saturating_sub(budget.heap_usage[heap]) as usize;
        // A driver must not give a budget of zero, so that means that it does not know.
        (allowed > 0).then_some(MemoryBudget {
            allowed,
            free: free.min(allowed),
        })
    }
}

fn coop_shape(types: [vk::ComponentTypeKHR; 4], [m, n, k]: [u32; 3]) -> Option<CoopShape> {
    use vk::ComponentTypeKHR as Type;
    let types = match types {
        [Type::FLOAT16, Type::FLOAT16, Type::FLOAT32, Type::FLOAT32] => CoopTypes::F16,
        [Type::SINT8, Type::SINT8, Type::SINT32, Type::SINT32] => CoopTypes::I8,
        _ => return None,
    };
    Some(CoopShape { types, m, n, k })
}

fn basic_caps(
    properties: &vk::PhysicalDeviceProperties,
    families: &[vk::QueueFamilyProperties],
) -> Caps {
    let family = |family: &vk::QueueFamilyProperties| QueueFamily {
        count: family.queue_count,
        graphics: family.queue_flags.contains(vk::QueueFlags::GRAPHICS),
        compute: family.queue_flags.contains(vk::QueueFlags::COMPUTE),
        transfer: family.queue_flags.intersects(
            vk::QueueFlags::TRANSFER | vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS,
        ),
        timestamp_bits: family.timestamp_valid_bits,
    };
    let limits = &properties.limits;
    Caps {
        name: text(properties.device_name_as_c_str()),
        kind: match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::CPU => DeviceKind::Software,
            _ => DeviceKind::Virtual,
        },
        vendor: Vendor::from_id(properties.vendor_id),
        api_version: loader::version_text(properties.api_version),
        shared_bytes: limits.max_compute_shared_memory_size as usize,
        max_threads: limits
            .max_compute_work_group_invocations
            .min(limits.max_compute_work_group_size[0]) as usize,
        nanoseconds_per_tick: f64::from(limits.timestamp_period),
        queue_families: families.iter().map(family).collect(),
        ..Caps::default()
    }
}

/// Why a device with this version and this many threads to a workgroup cannot be used.
fn shortfall(api_version: u32, max_threads: usize) -> Option<String> {
    if api_version < vk::API_VERSION_1_2 {
        let version = loader::version_text(api_version);
        return Some(format!("it has Vulkan {version}, and 1.2 is needed"));
    }
    (max_threads < LEAST_THREADS).then(|| {
        format!("its workgroups have {max_threads} threads, and {LEAST_THREADS} are needed")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_devices_and_small_workgroups_are_refused() {
        let refusal = |version, threads| shortfall(version, threads).unwrap_or_default();
        assert!(refusal(vk::API_VERSION_1_1, 1024).contains("1.2 is needed"));
        assert!(refusal(vk::API_VERSION_1_3, 128).contains("256 are needed"));
        assert_eq!(shortfall(vk::API_VERSION_1_2, 256), None);
    }
}
