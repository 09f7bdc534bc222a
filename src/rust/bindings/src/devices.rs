//! Questions about devices, and tests of them.

use extendr_api::prelude::*;
use ggmlvk_core::api::{
    self, Caps, Failure, Family, Found, LinkTest, Precision, QueueFamily, Usage,
};

use crate::call::{run, Started};
use crate::context::context;
use crate::reply::reply;

fn describe(caps: &Caps) -> List {
    let families = &caps.queue_families;
    let flag = |of: fn(&QueueFamily) -> bool| families.iter().map(of).collect::<Vec<_>>();
    list!(
        name = &caps.name,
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
        default_family = caps.default_family() as i32,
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
    reply(|| context().devices(describe).map(List::from_values))
}

/// The fields of `ggml_vulkan_device_caps()` that only scripts written for ggmlR need.
#[extendr]
fn device_details(id: i32) -> Robj {
    reply(|| {
        let details = context().details(id as usize)?;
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
    reply(|| Precision::parse(prec).and_then(|prec| context().devices(|caps| caps.stores(prec))))
}

#[extendr]
fn device_free_memory(id: i32) -> Robj {
    reply(|| context().free_memory(id as usize).map(|bytes| bytes as f64))
}

/// The open devices, with the bytes in use on each and their peak since the last `reset`.
#[extendr]
fn device_usage(reset: bool) -> Robj {
    reply(|| {
        let open = context().usage(reset)?;
        let counts = |of: fn(&Usage) -> usize| {
            open.iter()
                .map(|usage| of(usage) as i32)
                .collect::<Vec<_>>()
        };
        let bytes = |of: fn(&Usage) -> usize| {
            open.iter()
                .map(|usage| of(usage) as f64)
                .collect::<Vec<_>>()
        };
        Ok(list!(
            device = counts(|usage| usage.device),
            queues = counts(|usage| usage.compute_queues),
            used = bytes(|usage| usage.used),
            peak = bytes(|usage| usage.peak)
        ))
    })
}

#[extendr]
fn vulkan_status() -> Robj {
    reply(|| {
        let status = context().status()?;
        let entry = |found: &Found| {
            list!(
                caps = describe(&found.caps),
                id = found.verdict.as_ref().ok().map(|&id| id as i32),
                refusal = found.verdict.clone().err()
            )
        };
        Ok(list!(
            loader = status.loader.clone().ok(),
            loader_error = status.loader.err(),
            has_driver = status.has_driver,
            validating = status.validating,
            found = List::from_values(status.found.iter().map(entry))
        ))
    })
}

/// For each usable device, the families of kernels that it has failed, and in which precisions.
#[extendr]
fn device_failures() -> Robj {
    let describe = |failures: Vec<Failure>| {
        let names = |failure: &Failure| (failure.family.name(), failure.prec.name());
        let (family, prec): (Vec<_>, Vec<_>) = failures.iter().map(names).unzip();
        list!(family = family, prec = prec)
    };
    reply(|| {
        Ok(List::from_values(
            context().failures()?.into_iter().map(describe),
        ))
    })
}

/// The seconds of each family's longest test so far, beyond its compilation.
#[extendr]
fn device_test_times(id: i32) -> Robj {
    reply(|| {
        let named = |(family, seconds): (Family, f64)| (family.name(), seconds);
        let (family, seconds): (Vec<_>, Vec<_>) = context()
            .test_times(id as usize)?
            .into_iter()
            .map(named)
            .unzip();
        Ok(list!(family = family, seconds = seconds))
    })
}

#[extendr]
fn device_distrust(id: i32, family: &str, prec: &str) -> Robj {
    reply(|| {
        context().distrust(
            id as usize,
            Failure {
                family: Family::parse(family)?,
                prec: Precision::parse(prec)?,
            },
        )
    })
}

/// For each usable device, a number that it shares with the others in its group, or `NA`.
#[extendr]
fn device_groups() -> Robj {
    let number = |group: Option<usize>| group.map_or(i32::na(), |group| group as i32);
    reply(|| {
        Ok(context()
            .groups()?
            .into_iter()
            .map(number)
            .collect::<Vec<_>>())
    })
}

/// The `wrong_bytes` of a copy between two devices, and the `seconds` that one takes.
#[extendr]
fn link_test(options: List, words: f64, copies: i32) -> Robj {
    let describe = |found: LinkTest| {
        list!(
            wrong_bytes = found.wrong_bytes as f64,
            seconds = found.seconds
        )
    };
    run(&options, |_, options| {
        Ok(Started::finishing(
            api::link_test(context(), words as usize, copies as usize, options),
            describe,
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
    fn device_failures;
    fn device_test_times;
    fn device_distrust;
    fn device_groups;
    fn link_test;
}
