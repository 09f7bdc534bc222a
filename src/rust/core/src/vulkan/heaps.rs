//! Chooses the heap and the memory types in which a device keeps its matrices.

use ash::vk::{self, MemoryPropertyFlags as Flags};

use super::DeviceKind;

/// Memory that the host reads and writes at full speed.
const SHARED: Flags = Flags::from_raw(
    Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw() | Flags::HOST_CACHED.as_raw(),
);
/// A type with any other flag needs a feature that is not enabled, or holds no buffers.
const ORDINARY: Flags = Flags::from_raw(SHARED.as_raw() | Flags::DEVICE_LOCAL.as_raw());

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Home {
    pub heap: usize,
    /// A mask of memory types. Drivers list their fastest first.
    pub types: u32,
    /// Whether the host can use these types in place.
    pub unified: bool,
}

/// With `staged`, memory is not treated as unified even where it is.
pub fn choose(kind: DeviceKind, memory: &vk::PhysicalDeviceMemoryProperties, staged: bool) -> Home {
    let types = || {
        let all = memory.memory_types_as_slice().iter().enumerate();
        all.filter(|(_, t)| ORDINARY.contains(t.property_flags))
    };
    let size = |heap: usize| memory.memory_heaps[heap].size;
    let local = types().find(|(_, t)| t.property_flags.contains(Flags::DEVICE_LOCAL));
    let local = local.map_or(0, |(_, t)| t.heap_index as usize);
    // All of an integrated GPU's heaps are the host's memory, and the local one may be tiny.
    let heap = match kind {
        DeviceKind::Discrete | DeviceKind::Virtual => local,
        _ => types()
            .map(|(_, t)| t.heap_index as usize)
            .fold(
                local,
                |best, heap| if size(heap) > size(best) { heap } else { best },
            ),
    };
    let mask = |wanted: Flags| -> u32 {
        let in_heap = types().filter(|(_, t)| t.heap_index as usize == heap);
        let able = in_heap.filter(|(_, t)| t.property_flags.contains(wanted));
        able.map(|(index, _)| 1 << index).sum()
    };
    let any = match mask(Flags::DEVICE_LOCAL) {
        0 => mask(Flags::empty()),
        local => local,
    };
    // Kernels are slower on cached memory that is not local, so it is the last resort.
    let shared = match mask(ORDINARY) {
        0 if any == mask(SHARED) => any,
        shared => shared,
    };
    let unified = shared != 0 && kind != DeviceKind::Discrete && !staged;
    Home {
        heap,
        types: if unified { shared } else { any },
        unified,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNCACHED: Flags = Flags::from_raw(SHARED.as_raw() & !Flags::HOST_CACHED.as_raw());

    fn home(kind: DeviceKind, mib: &[u64], types: &[(u32, Flags)]) -> (usize, u32, bool) {
        let heap = |&mib: &u64| vk::MemoryHeap::default().size(mib << 20);
        let memory_type = |&(heap_index, property_flags): &(u32, Flags)| vk::MemoryType {
            heap_index,
            property_flags,
        };
        let memory = vk::PhysicalDeviceMemoryProperties::default()
            .memory_heaps(&mib.iter().map(heap).collect::<Vec<_>>())
            .memory_types(&types.iter().map(memory_type).collect::<Vec<_>>());
        let home = choose(kind, &memory, false);
        (home.heap, home.types, home.unified)
    }

    #[test]
    fn only_an_integrated_gpu_moves_to_a_larger_host_heap() {
        let types = [
            (0, Flags::DEVICE_LOCAL),
            (1, UNCACHED),
            (1, SHARED),
            (1, SHARED | Flags::DEVICE_COHERENT_AMD),
        ];
        let of = |kind, local_mib| home(kind, &[local_mib, 8192], &types);
        assert_eq!(of(DeviceKind::Integrated, 512), (1, 0b110, false));
        assert_eq!(of(DeviceKind::Integrated, 8192), (0, 0b1, false));
        assert_eq!(of(DeviceKind::Discrete, 512), (0, 0b1, false));
    }

    #[test]
    fn memory_is_unified_only_in_the_chosen_heap() {
        let of = |mib: &[u64], types: &[(u32, Flags)]| home(DeviceKind::Integrated, mib, types);
        assert_eq!(
            of(&[8192], &[(0, Flags::DEVICE_LOCAL), (0, ORDINARY)]),
            (0, 0b10, true)
        );
        assert_eq!(
            of(&[256, 8192], &[(0, ORDINARY), (1, SHARED)]),
            (1, 0b10, true)
        );
        assert_eq!(
            of(&[8192, 256], &[(0, Flags::DEVICE_LOCAL), (1, ORDINARY)]),
            (0, 0b1, false)
        );
    }
}
