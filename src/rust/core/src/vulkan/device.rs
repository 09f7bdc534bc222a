//! A logical device.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use ash::{khr, vk};
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, AllocatorDebugSettings};

use super::call::call;
use super::memory::allocation_error;
use super::{drivers, matrix2, Adapter, PUSH_BYTES};
use crate::threads::{lock, without_signals};
use crate::Result;

const DEVICE_BLOCK_BYTES: u64 = 64 << 20;
// Pinned memory is slow to allocate, so staging buffers get no more than they ask for.
const HOST_BLOCK_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueId {
    pub family: u32,
    pub index: u32,
}

pub struct Device {
    pub(super) raw: ash::Device,
    pub(super) allocator: Mutex<Option<Allocator>>,
    /// False where even the allocator's smallest block is too large.
    pub(super) shares_blocks: bool,
    pub(super) layout: vk::PipelineLayout,
    /// Vulkan leaves it to the caller to keep two threads off one queue.
    pub(super) queues: BTreeMap<QueueId, Mutex<vk::Queue>>,
    pub(super) families: Vec<u32>,
    pub adapter: Adapter,
}

impl Device {
    /// Opens `adapter` with these queues, whose indices in each family count up from 0.
    /// It can expect to use about `memory` bytes.
    pub fn new(adapter: &Adapter, queues: &[QueueId], memory: usize) -> Result<Arc<Self>> {
        let mut priorities: BTreeMap<u32, Vec<f32>> = BTreeMap::new();
        for id in queues {
            let family = priorities.entry(id.family).or_default();
            family.resize(family.len().max(id.index as usize + 1), 0.5);
        }
        let raw = create(adapter, &priorities)?;
        drivers::pin();
        // SAFETY: the device was created with these queues.
        let queue = |id: &QueueId| unsafe { raw.get_device_queue(id.family, id.index) };
        let block = (memory / 32).min(adapter.caps.max_allocation) as u64;
        let block = block.min(DEVICE_BLOCK_BYTES) / HOST_BLOCK_BYTES * HOST_BLOCK_BYTES;
        let mut device = Self {
            shares_blocks: block > 0,
            queues: queues
                .iter()
                .map(|id| (*id, Mutex::new(queue(id))))
                .collect(),
            families: priorities.into_keys().collect(),
            allocator: Mutex::new(None),
            layout: vk::PipelineLayout::null(),
            adapter: adapter.clone(),
            raw,
        };

        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(PUSH_BYTES as u32)];
        let layout = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        // SAFETY: `ranges` is alive.
        device.layout = call("vkCreatePipelineLayout", || unsafe {
            device.raw.create_pipeline_layout(&layout, None)
        })?;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: adapter.instance.raw.clone(),
            device: device.raw.clone(),
            physical_device: adapter.handle,
            debug_settings: AllocatorDebugSettings::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(block.max(HOST_BLOCK_BYTES), HOST_BLOCK_BYTES),
        });
        device.allocator = Mutex::new(Some(allocator.map_err(allocation_error)?));
        Ok(Arc::new(device))
    }

    /// Whether kernels on this device can print.
    pub fn prints(&self) -> bool {
        self.adapter.instance.validating
    }

    /// Waits for every queue. It has no timeout, so wait on the timelines first.
    pub fn wait_idle(&self) {
        drop(self.hold_idle());
    }

    /// As [`Device::wait_idle`], and nothing is submitted until the value is dropped.
    pub(super) fn hold_idle(&self) -> Vec<MutexGuard<'_, vk::Queue>> {
        let queues = self.queues.values().map(lock).collect();
        // SAFETY: all queues are locked. A lost device counts as idle.
        let _ = unsafe { self.raw.device_wait_idle() };
        queues
    }
}

fn create(adapter: &Adapter, priorities: &BTreeMap<u32, Vec<f32>>) -> Result<ash::Device> {
    let caps = &adapter.caps;
    let coop = !caps.coop_shapes.is_empty();
    let coop2 = !caps.workgroup_shapes.is_empty();
    let printing = adapter.instance.validating;
    let extensions = [
        (coop, khr::cooperative_matrix::NAME),
        (coop2, matrix2::NAME),
        (printing, khr::shader_non_semantic_info::NAME),
        // A portability implementation, such as MoltenVK, insists on this one.
        (true, khr::portability_subset::NAME),
    ];
    let wanted = extensions
        .iter()
        .filter(|(wanted, name)| *wanted && adapter.offers(name));
    let extensions: Vec<_> = wanted.map(|(_, name)| name.as_ptr()).collect();
    let queues: Vec<_> = priorities
        .iter()
        .map(|(family, priorities)| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(*family)
                .queue_priorities(priorities)
        })
        .collect();

    let v10 = vk::PhysicalDeviceFeatures::default()
        .shader_float64(caps.fp64)
        .shader_int64(caps.int64);
    let mut v11 =
        vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(caps.fp16);
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
        .timeline_semaphore(true)
        .buffer_device_address(true)
        .host_query_reset(true)
        .shader_float16(caps.fp16)
        .shader_int8(caps.int8)
        .storage_buffer8_bit_access(caps.int8)
        .vulkan_memory_model(coop)
        .vulkan_memory_model_device_scope(coop);
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
        .maintenance4(coop2)
        .shader_integer_dot_product(caps.integer_dot_product)
        .subgroup_size_control(caps.subgroup_size_control)
        .compute_full_subgroups(caps.subgroup_size_control);
    let mut matrices =
        vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
    let mut second = matrix2::Features::needed();
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&v10)
        .push_next(&mut v11)
        .push_next(&mut v12);
    if adapter.api_version >= vk::API_VERSION_1_3 {
        info = info.push_next(&mut v13);
    }
    if coop {
        info = info.push_next(&mut matrices);
    }
    if coop2 {
        info = info.push_next(&mut second);
    }
    // SAFETY: everything that `info` points to is alive, and the device has these features.
    call("vkCreateDevice", || unsafe {
        adapter
            .instance
            .raw
            .create_device(adapter.handle, &info, None)
    })
}

impl Drop for Device {
    fn drop(&mut self) {
        without_signals(|| {
            lock(&self.allocator).take();
            // SAFETY: every resource and queue holds the device, so none is left.
            unsafe {
                self.raw.destroy_pipeline_layout(self.layout, None);
                self.raw.destroy_device(None);
            }
        });
    }
}
