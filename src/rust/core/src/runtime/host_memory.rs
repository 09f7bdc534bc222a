//! How much more memory the host can give this process.
//!
//! Linux grants an allocation that it cannot back, and kills the process when it is written.
//! Other systems refuse the allocation itself.

use std::fs::read_to_string;
use std::path::Path;

use super::address_space;
use crate::error::{bytes_text, Remedy};
use crate::{Error, Result};

/// The number after `key` at the start of a line.
pub(super) fn field(text: &str, key: &str) -> Option<usize> {
    let rest = text.lines().find_map(|line| line.strip_prefix(key))?;
    rest.split_whitespace().next()?.parse().ok()
}

fn in_system() -> Option<usize> {
    let text = read_to_string("/proc/meminfo").ok()?;
    // A virtual machine whose memory is plugged in on demand has more than it reports.
    let growing = std::fs::read_dir("/sys/bus/virtio/drivers/virtio_mem").is_ok_and(|mut dir| {
        dir.any(|e| e.is_ok_and(|e| e.file_name().to_string_lossy().starts_with("virtio")))
    });
    let kib = field(&text, "MemAvailable:")? + field(&text, "SwapFree:").unwrap_or(0);
    (!growing).then_some(kib * 1024)
}

/// What the tightest limit leaves, of those of the process's `groups` and of all groups above them.
/// `read` gives a file of the folder of control groups, in either of its versions.
fn under_groups(groups: &str, read: impl Fn(&Path) -> Option<String>) -> Option<usize> {
    let versions = [
        (":", "", "memory.max", "anon "),
        ("memory:", "memory", "memory.limit_in_bytes", "total_rss "),
    ];
    let in_version = |(key, root, limit, used): (&str, &str, &str, &str)| {
        let own = |line| str::split_once(line, ':')?.1.strip_prefix(key);
        let group = Path::new(root).join(groups.lines().find_map(own)?.trim_start_matches('/'));
        let left = |group: &Path| {
            let limit = field(&read(&group.join(limit))?, "")?;
            Some(limit.saturating_sub(field(&read(&group.join("memory.stat"))?, used)?))
        };
        group.ancestors().filter_map(left).min()
    };
    versions.into_iter().filter_map(in_version).min()
}

fn in_control_groups() -> Option<usize> {
    under_groups(&read_to_string("/proc/self/cgroup").ok()?, |file| {
        read_to_string(Path::new("/sys/fs/cgroup").join(file)).ok()
    })
}

/// The bytes that could be allocated and written, where the system tells.
pub fn host_memory_available() -> Option<usize> {
    let rooms = [in_system(), in_control_groups(), address_space::left()];
    rooms.into_iter().flatten().min()
}

/// Makes room for `more` items. Rust's usual ways to grow abort the process if there is none.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| {
        let bytes = items
            .len()
            .saturating_add(more)
            .saturating_mul(size_of::<T>());
        let text = format!(
            "The host has no room for {} of working memory.",
            bytes_text(bytes)
        );
        Error::Memory(Remedy::FreeHostMemory.after(text))
    })
}

/// Page faults dominate the first write to fresh memory, and huge pages take fewer.
#[cfg(target_os = "linux")]
pub fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE: usize = 2 << 20;
    let skipped = start.align_offset(HUGE);
    let length = bytes.saturating_sub(skipped) / HUGE * HUGE;
    if length > 0 {
        // SAFETY: the range lies in the caller's memory, and this advice does not change its contents.
        unsafe { libc::madvise(start.add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages(_start: *mut u8, _bytes: usize) {}

/// As `collect()`, with an error in place of an abort, and with fewer page faults.
pub fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::<T>::new();
    reserve(&mut all, items.len())?;
    prefer_huge_pages(all.as_mut_ptr().cast(), items.len() * size_of::<T>());
    all.extend(items);
    Ok(all)
}

/// An error unless `bytes` can be allocated now. It goes before code that makes several vectors
/// whose sizes the user chose.
pub fn require_host_memory(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    reserve(&mut trial, bytes)?;
    // The compiler may otherwise leave out an allocation that is never used.
    std::hint::black_box(&mut trial);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_allocation_is_an_error() {
        let huge = isize::MAX as usize / 16;
        assert!(matches!(try_collect(0..huge), Err(Error::Memory(_))));
        assert!(matches!(require_host_memory(huge), Err(Error::Memory(_))));
        assert_eq!(try_collect(0..3), Ok(vec![0, 1, 2]));
    }

    #[test]
    fn a_limit_on_any_group_above_the_process_counts() {
        let read = |file: &Path| {
            let text = match file.to_str()?.replace('\\', "/").as_str() {
                "job/step/memory.max" => "max",
                "job/memory.max" => "900",
                "memory/old/memory.limit_in_bytes" => "700",
                other if other.ends_with("memory.stat") => "anon 100\ntotal_rss 50",
                _ => return None,
            };
            Some(text.to_string())
        };
        assert_eq!(under_groups("0::/job/step", read), Some(800));
        assert_eq!(
            under_groups("5:cpu:/job\n4:memory:/old/task", read),
            Some(650)
        );
        assert_eq!(under_groups("0::/free", read), None);
    }

    #[test]
    fn fields_are_found_by_their_key() {
        assert_eq!(
            field("MemFree: 1 kB\nMemAvailable:   42 kB\n", "MemAvailable:"),
            Some(42)
        );
        assert_eq!(field("max\n", ""), None);
    }
}
