//! Cuts the workgroups of a kernel that is bound by memory into launches of bounded duration.

use super::spread;
use crate::plan::cuts;
use crate::runtime::{Stream, Work};
use crate::vulkan::{Caps, DeviceKind};

/// What reading and writing one cell is taken to cost, in operations.
pub const CELL_COST: f64 = 8.0;

/// How many workgroups run side by side, at one to a multiprocessor.
pub fn cores(caps: &Caps) -> usize {
    caps.cores.unwrap_or(match caps.kind {
        DeviceKind::Discrete => 64,
        DeviceKind::Integrated | DeviceKind::Virtual => 16,
        DeviceKind::Software => 4,
    })
}

/// The workgroups of one launch. The kernel adds `first` to its `group_index()`.
pub struct Run {
    pub first: usize,
    pub groups: [usize; 3],
    pub work: Option<Work>,
}

/// Launches that cover `groups` workgroups of `cost` operations each, and stay clear of a
/// watchdog. Only the last has workgroups to spare, which the kernel must turn away.
pub fn runs(stream: &Stream, groups: usize, cost: f64) -> impl Iterator<Item = Run> {
    cut(
        groups,
        (stream.flops_per_launch(Work::STREAMING) / cost) as usize,
    )
    .map(move |run| Run {
        work: Some(Work::streaming(run.len() as f64 * cost)),
        first: run.start,
        groups: spread(run.len()),
    })
}

fn cut(groups: usize, allowed: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    // A power of two fills its grid exactly.
    let size = if groups <= allowed {
        groups
    } else {
        1 << allowed.max(1).ilog2()
    };
    cuts(0..groups, size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_launch_reaches_into_the_next() {
        for (groups, allowed) in [(5, 0), (100, 7), (1_000_003, 99_999), (70_001, 70_001)] {
            let all: Vec<_> = cut(groups, allowed).collect();
            assert_eq!(
                all.iter().map(ExactSizeIterator::len).sum::<usize>(),
                groups
            );
            assert!(all.iter().all(|run| run.len() <= allowed.max(1)));
            for run in &all[..all.len() - 1] {
                assert_eq!(spread(run.len()).iter().product::<usize>(), run.len());
            }
        }
    }
}
