//! Questions about devices. They start Vulkan and open no device.

use extendr_api::prelude::*;
use ggmlvk_core::runtime::{default_family, lifecycle, Found};
use ggmlvk_core::threads::without_signals;
use ggmlvk_core::vulkan::{self, Caps, QueueFamily};

use crate::reply::reply;

fn describe(caps: &Caps) -> List {
    let families = &caps.queue_families;
    let flag = |of: fn(&QueueFamily) -> bool| families.iter().map(of).collect::<Vec<_>>();
    list!(
        name = &caps.name,
        identity = caps.identity(),
        kind = caps.kind.name(),
        vendor = caps.vendor.name(),
        driver = &caps.driver,
        api_version = &caps.api_version,
        fp64 = caps.fp64,
        fp16 = caps.fp16,
        integer_dot_product = caps.integer_dot_product,
        coopmat_support = !caps.coop_shapes.is_empty(),
        subgroup_size = caps.subgroup_size as i32,
        unified = caps.unified,
        total_memory = caps.total_memory as f64,
        default_family = default_family(caps) as i32,
        queue_families = list!(
            family = (0..families.len() as i32).collect::<Vec<_>>(),
            queues = families
                .iter()
                .map(|family| family.count as i32)
                .collect::<Vec<_>>(),
            graphics = flag(|family| family.graphics),
            compute = flag(|family| family.compute),
            transfer = flag(|family| family.transfer)
        )
    )
}

/// The usable devices, in order of their ids.
#[extendr]
fn device_list() -> Robj {
    reply(|| {
        Ok(List::from_values(
            lifecycle::inventory()?
                .adapters
                .iter()
                .map(|a| describe(&a.caps)),
        ))
    })
}

/// The fields of `ggml_vulkan_device_caps()` that only scripts written for ggmlR need.
#[extendr]
fn device_details(id: i32) -> Robj {
    reply(|| {
        let (inventory, id) = (lifecycle::inventory()?, id as usize);
        let invalid = || lifecycle::invalid_index(id, inventory.adapters.len());
        let adapter = inventory.adapters.get(id).ok_or_else(invalid)?;
        let details = without_signals(|| adapter.details());
        let whole = |count: u32| i32::try_from(count).unwrap_or(i32::MAX);
        Ok(list!(
            bf16 = details.bf16,
            arch = details.arch,
            subgroup_min_size = whole(details.subgroup_sizes[0]),
            subgroup_max_size = whole(details.subgroup_sizes[1]),
            subgroup_shuffle = details.subgroup_shuffle,
            subgroup_vote = details.subgroup_vote,
            coopmat_m = whole(details.coopmat[0]),
            coopmat_n = whole(details.coopmat[1]),
            coopmat_k = whole(details.coopmat[2]),
            max_push_constants_size = whole(details.max_push_constants_size),
            supports_256_push_constants = details.max_push_constants_size >= 256
        ))
    })
}

/// For each usable device, whether it can store `prec`.
#[extendr]
fn devices_storing(prec: &str) -> Robj {
    reply(|| {
        let prec = ggmlvk_core::Precision::parse(prec)?;
        Ok(lifecycle::inventory()?
            .adapters
            .iter()
            .map(|a| a.caps.stores(prec))
            .collect::<Vec<_>>())
    })
}

/// Where the driver does not tell, it is all that this process does not use.
#[extendr]
fn device_free_memory(id: i32) -> Robj {
    reply(|| {
        let (inventory, id) = (lifecycle::inventory()?, id as usize);
        let count = inventory.adapters.len();
        let adapter = inventory
            .adapters
            .get(id)
            .ok_or_else(|| lifecycle::invalid_index(id, count))?;
        let open = lifecycle::open_devices()?;
        let used: usize = open
            .iter()
            .filter(|d| d.id == id)
            .map(|d| d.usage(false).0)
            .sum();
        let unused = adapter.caps.total_memory.saturating_sub(used);
        Ok(
            without_signals(|| adapter.budget()).map_or(unused, |budget| budget.free.min(unused))
                as f64,
        )
    })
}

/// The open devices, with the bytes in use on each and their peak since the last `reset`.
#[extendr]
fn device_usage(reset: bool) -> Robj {
    reply(|| {
        let open = lifecycle::open_devices()?;
        let (used, peak): (Vec<_>, Vec<_>) = open
            .iter()
            .map(|device| device.usage(reset))
            .map(|(now, peak)| (now as f64, peak as f64))
            .unzip();
        Ok(list!(
            device = open
                .iter()
                .map(|device| device.id as i32)
                .collect::<Vec<_>>(),
            queues = open
                .iter()
                .map(|device| device.compute_queues() as i32)
                .collect::<Vec<_>>(),
            used = used,
            peak = peak
        ))
    })
}

#[extendr]
fn vulkan_status() -> Robj {
    reply(|| {
        let inventory = lifecycle::inventory()?;
        let loader = without_signals(vulkan::loader_version);
        let entry = |found: &Found| {
            list!(
                caps = describe(&found.caps),
                id = found.verdict.as_ref().ok().map(|&id| id as i32),
                refusal = found.verdict.clone().err()
            )
        };
        Ok(list!(
            loader = loader.clone().ok(),
            loader_error = loader.err(),
            has_driver = inventory.has_driver,
            validating = inventory.validating,
            found = List::from_values(inventory.found.iter().map(entry))
        ))
    })
}

extendr_module! {
    mod devices;
    fn device_list;
    fn device_details;
    fn devices_storing;
    fn device_free_memory;
    fn device_usage;
    fn vulkan_status;
}
