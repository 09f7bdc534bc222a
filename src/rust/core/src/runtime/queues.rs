//! Chooses a device's queues.

use crate::error::{Error, Remedy, Result};
use crate::vulkan::{Caps, QueueId, Vendor};

pub struct Queues {
    pub upload: QueueId,
    pub download: QueueId,
    pub compute: Vec<QueueId>,
}

/// The compute family to use unless the caller names one. A family without graphics leaves the
/// desktop's queue alone.
pub fn default_family(caps: &Caps) -> u32 {
    let compute = caps
        .queue_families
        .iter()
        .enumerate()
        .filter(|(_, family)| family.compute);
    compute
        .min_by_key(|(_, family)| family.graphics)
        .map_or(0, |(index, _)| index as u32)
}

/// The family of each compute queue of a device that no context names. On NVIDIA's cards a queue
/// stands idle for a moment after a kernel that ends during a download, and a second fills those gaps.
pub fn usual_families(caps: &Caps) -> Vec<u32> {
    let family = default_family(caps);
    let has_gaps = caps.vendor == Vendor::Nvidia && !caps.unified;
    let most = (caps.queue_families.get(family as usize)).map_or(1, |own| own.count);
    vec![family; if has_gaps { most.min(2) } else { 1 } as usize]
}

/// One compute queue for each entry of `families`, and transfer queues where the device has them.
pub fn choose(caps: &Caps, families: &[u32]) -> Result<Queues> {
    let mut taken = vec![0; caps.queue_families.len()];
    let mut take = |family: u32| {
        let index = *taken.get(family as usize)?;
        (index < caps.queue_families[family as usize].count).then(|| {
            taken[family as usize] += 1;
            QueueId { family, index }
        })
    };
    let mut compute = Vec::new();
    for &family in families {
        let computes = caps
            .queue_families
            .get(family as usize)
            .is_some_and(|f| f.compute);
        compute.push(take(family).filter(|_| computes).ok_or_else(|| {
            let text = format!(
                "{} has too few compute queues in family {family}.",
                caps.name
            );
            Error::Input(Remedy::ListQueueFamilies.after(text))
        })?);
    }
    let first = *compute
        .first()
        .ok_or_else(|| Error::internal("no compute queue"))?;
    // Drivers list their copy engines before their video engines, which can copy too.
    let copying = caps
        .queue_families
        .iter()
        .position(|f| f.transfer && !f.compute && !f.graphics);
    let family = copying.map_or(first.family, |index| index as u32);
    let upload = take(family).unwrap_or(first);
    let download = take(family).unwrap_or(upload);
    Ok(Queues {
        upload,
        download,
        compute,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vulkan::QueueFamily;

    fn caps(families: &[(u32, bool, bool)]) -> Caps {
        let family = |&(count, graphics, compute): &(u32, bool, bool)| QueueFamily {
            count,
            graphics,
            compute,
            transfer: true,
            timestamp_bits: 64,
        };
        Caps {
            queue_families: families.iter().map(family).collect(),
            ..Caps::default()
        }
    }

    #[test]
    fn a_card_gets_its_compute_family_and_both_copy_engines() {
        let card = caps(&[(16, true, true), (2, false, false), (8, false, true)]);
        assert_eq!(default_family(&card), 2);
        let queues = choose(&card, &[2, 2]).unwrap();
        assert_eq!(
            queues.compute[1],
            QueueId {
                family: 2,
                index: 1
            }
        );
        assert_eq!(
            queues.upload,
            QueueId {
                family: 1,
                index: 0
            }
        );
        assert_eq!(
            queues.download,
            QueueId {
                family: 1,
                index: 1
            }
        );
        assert!(choose(&card, &[1]).is_err());
        assert!(choose(&card, &[3]).is_err());
    }

    #[test]
    fn only_a_card_with_gaps_gets_several_queues_unasked() {
        let card = |vendor, count| Caps {
            vendor,
            ..caps(&[(16, true, true), (2, false, false), (count, false, true)])
        };
        assert_eq!(usual_families(&card(Vendor::Nvidia, 8)), [2; 2]);
        assert_eq!(usual_families(&card(Vendor::Nvidia, 1)), [2]);
        assert_eq!(usual_families(&card(Vendor::Amd, 8)), [2]);
    }

    #[test]
    fn a_single_queue_does_everything() {
        let single = caps(&[(1, true, true)]);
        let queues = choose(&single, &[0]).unwrap();
        assert_eq!([queues.upload, queues.download], [queues.compute[0]; 2]);
        assert!(choose(&single, &[0, 0]).is_err());
    }
}
