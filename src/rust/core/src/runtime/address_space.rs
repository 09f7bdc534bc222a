//! Keeps drivers and compilers from running into `ulimit -v` or `ulimit -d`.
//!
//! They abort the process when an allocation fails, and OpenBLAS tries again for ever. So none of
//! them starts without room to spare.

use std::fs::read_to_string;

use super::host_memory::field;
use crate::error::bytes_text;
use crate::{Error, Result};

/// For glslang or a driver's compiler, with the stack and the heap of a thread to run on.
pub const COMPILING: usize = 256 << 20;

/// For a driver, an open device and their threads. The driver and the package may each start one
/// for every core, and the C library reserves 64 MiB for each thread's heap.
pub fn for_a_device() -> usize {
    const MOST_THREADS: usize = 16;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (1024 + 128 * cores.min(MOST_THREADS)) << 20
}

/// What the limits leave, from the texts of a process's limits and status.
fn under_limits(limits: &str, status: &str) -> Option<usize> {
    let left = |(limit, used): (&str, &str)| {
        Some(field(limits, limit)?.saturating_sub(field(status, used)?.saturating_mul(1024)))
    };
    let kinds = [
        ("Max address space", "VmSize:"),
        ("Max data size", "VmData:"),
    ];
    kinds.into_iter().filter_map(left).min()
}

/// The bytes that this process may still map, if there is a limit.
pub fn left() -> Option<usize> {
    let read = |file: &str| read_to_string(format!("/proc/self/{file}")).ok();
    under_limits(&read("limits")?, &read("status")?)
}

/// An error unless `bytes` are left for `what`, which begins its sentence.
pub fn require(bytes: usize, what: &str) -> Result<()> {
    let Some(left) = left().filter(|&left| left < bytes) else {
        return Ok(());
    };
    let (bytes, left) = (bytes_text(bytes), bytes_text(left));
    Err(Error::Device(
        format!(
            "{what} needs {bytes} of address space, and this process's limit leaves {left}.\n\
             Raise `ulimit -v` or `ulimit -d`, or ask the job scheduler for more virtual memory."
        )
        .into(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tighter_soft_limit_counts() {
        let status = "VmSize:\t 4 kB\nVmData:\t 1 kB\n";
        let left = |data: &str, space: &str| {
            let limits = format!(
                "Max data size  {data}  unlimited  bytes\nMax address space  {space}  99999  bytes"
            );
            under_limits(&limits, status)
        };
        assert_eq!(left("unlimited", "unlimited"), None);
        assert_eq!(left("unlimited", "5000"), Some(904));
        assert_eq!(left("1124", "5000"), Some(100));
        assert_eq!(left("1", "5000"), Some(0));
    }
}
