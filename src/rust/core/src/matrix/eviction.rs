//! Chooses the matrices that leave a device when it has run out of room.

use std::sync::Arc;

use super::Resident;
use crate::runtime::Device;

/// A caller may do costly work before each eviction, so small matrices leave in batches.
const BATCH_BYTES: usize = 16 << 20;

/// A device that has refused a request, with the bytes that it lacked and those chosen so far.
struct Starved<'a> {
    device: &'a Arc<Device>,
    shortfall: usize,
    batch: usize,
    freed: usize,
}

/// The positions of the first `candidates` that make room for the last refused requests.
pub fn choose_evictions(
    devices: &[Arc<Device>],
    memory_limit: Option<usize>,
    candidates: &[Resident],
) -> Vec<usize> {
    let starved = devices.iter().map(|device| Starved {
        device,
        shortfall: device.take_shortfall(),
        batch: BATCH_BYTES.min(device.memory_within(memory_limit).capacity() / 16),
        freed: 0,
    });
    let mut starved: Vec<_> = starved.filter(|starved| starved.shortfall > 0).collect();
    let leaves = |&position: &usize| {
        let bytes_on = |device: &Arc<Device>| -> usize {
            let here = candidates[position]
                .filled_bands()
                .filter(|band| band.device() == device);
            here.map(|band| band.view.buffer.bytes()).sum()
        };
        let helps = starved.iter().any(|s| {
            let bytes = bytes_on(s.device);
            bytes > 0 && (s.freed < s.shortfall || s.freed + bytes <= s.batch)
        });
        for s in starved.iter_mut().filter(|_| helps) {
            s.freed += bytes_on(s.device);
        }
        helps
    };
    (0..candidates.len()).filter(leaves).collect()
}
