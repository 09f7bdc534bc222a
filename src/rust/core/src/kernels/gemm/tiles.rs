//! The table of tile shapes for the ordinary product kernel, and the user's own tuning.

use std::fmt;

use crate::runtime::TunedTile;
use crate::vulkan::{Caps, DeviceKind, Vendor};
use crate::Precision;

/// A workgroup's part of the result, the terms it takes at a time, and one thread's part.
/// No tile depends on the size of a subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub thread_m: usize,
    pub thread_n: usize,
    /// Whether the last slice is multiplied after the loop, which then has no branch.
    pub peeled: bool,
}

const fn tile([m, n, k]: [usize; 3], [thread_m, thread_n]: [usize; 2], peeled: bool) -> Tile {
    Tile {
        m,
        n,
        k,
        thread_m,
        thread_n,
        peeled,
    }
}

/// Fits the least that Vulkan promises: 16 KiB of shared memory and 128 threads.
const MINIMAL: Tile = tile([32, 32, 8], [4, 4], false);
const MEDIUM: Tile = tile([64, 64, 8], [4, 4], false);
const FEW_COLUMNS: Tile = tile([128, 16, 8], [4, 4], false);
const SOME_COLUMNS: Tile = tile([128, 32, 8], [8, 4], true);
const FEW_ROWS: Tile = tile([32, 128, 8], [4, 4], false);

/// The tile for large results: the first entry that matches and fits is used.
const LARGE: &[(Option<Vendor>, Precision, Tile)] = &[
    (
        Some(Vendor::Nvidia),
        Precision::F64,
        tile([64, 64, 8], [8, 8], true),
    ),
    (
        Some(Vendor::Nvidia),
        Precision::F32,
        tile([128, 128, 16], [8, 16], true),
    ),
    (
        Some(Vendor::Amd),
        Precision::F64,
        tile([128, 64, 8], [8, 4], false),
    ),
    (
        Some(Vendor::Amd),
        Precision::F32,
        tile([128, 128, 8], [8, 8], false),
    ),
    (
        Some(Vendor::Intel),
        Precision::F32,
        tile([64, 64, 16], [4, 4], false),
    ),
    (
        Some(Vendor::Apple),
        Precision::F32,
        tile([64, 64, 16], [8, 4], false),
    ),
    (None, Precision::F64, MEDIUM),
    (None, Precision::F32, MEDIUM),
];

impl Tile {
    fn threads(self) -> usize {
        self.m / self.thread_m * (self.n / self.thread_n)
    }

    /// About how many workgroups it takes to keep one multiprocessor busy.
    pub fn groups_per_core(self) -> usize {
        (2 * 128 * 128 / (self.m * self.n)).clamp(2, 8)
    }

    /// A tile that gives the same bits, and takes a fraction of the time to compile.
    pub fn stand_in(self) -> Option<Self> {
        let is_alike = [self.m, self.n, self.k] == [MEDIUM.m, MEDIUM.n, MEDIUM.k];
        (is_alike && self != MEDIUM).then_some(MEDIUM)
    }

    /// Whether the kernel can be built with this tile for such a device.
    pub fn fits(self, caps: &Caps, prec: Precision) -> bool {
        let cell = prec.accumulator().bytes();
        let vector = 16 / cell;
        let sides = [self.m, self.n, self.k, self.thread_m, self.thread_n];
        sides
            .iter()
            .all(|side| (vector..=256).contains(side) && side % vector == 0)
            && (self.k.is_power_of_two() && (2 * vector..=32).contains(&self.k))
            && self.m % (8 * self.thread_m) == 0
            && self.n % (4 * self.thread_n) == 0
            && self.thread_m * self.thread_n <= 128
            && self.threads() <= caps.max_threads
            && 2 * self.k * (self.m + self.n + 8) * cell <= caps.shared_bytes
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let (numbers, peeled) = text
            .strip_suffix('p')
            .map_or((text, false), |rest| (rest, true));
        let numbers: Option<Vec<usize>> =
            numbers.split(['x', '/']).map(|n| n.parse().ok()).collect();
        let [m, n, k, thread_m, thread_n] = numbers?[..] else {
            return None;
        };
        Some(Self {
            m,
            n,
            k,
            thread_m,
            thread_n,
            peeled,
        })
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            m,
            n,
            k,
            thread_m,
            thread_n,
            peeled,
        } = self;
        write!(
            f,
            "{m}x{n}x{k}/{thread_m}x{thread_n}{}",
            if *peeled { "p" } else { "" }
        )
    }
}

/// Every tile in the table that can run on such a device, whoever made it.
pub fn candidates(caps: &Caps, prec: Precision) -> Vec<Tile> {
    let large = LARGE
        .iter()
        .filter(|entry| entry.1 == prec.accumulator())
        .map(|entry| entry.2);
    large
        .chain([FEW_COLUMNS, SOME_COLUMNS, FEW_ROWS, MINIMAL])
        .filter(|tile| tile.fits(caps, prec))
        .collect()
}

fn find_tuned(caps: &Caps, tuned: &[TunedTile], prec: Precision) -> Option<Tile> {
    let applies = |entry: &&TunedTile| entry.prec == prec && entry.device == caps.identity();
    Tile::parse(&tuned.iter().find(applies)?.tile)
}

/// The tile for a result of `rows` by `cols`. For a large one, a `tuned` tile comes first.
pub fn choose(caps: &Caps, tuned: &[TunedTile], prec: Precision, rows: usize, cols: usize) -> Tile {
    let prec = prec.accumulator();
    let special = match (rows, cols) {
        (_, ..=16) if rows > 64 => Some(FEW_COLUMNS),
        (513.., ..=32) => Some(SOME_COLUMNS),
        (..=32, 65..) => Some(FEW_ROWS),
        _ if rows.min(cols) <= 64 || rows * cols <= 512 * 512 => Some(MEDIUM),
        _ => None,
    };
    let tuned = special
        .is_none()
        .then(|| find_tuned(caps, tuned, prec))
        .flatten();
    let vendor = |entry: &&(Option<Vendor>, Precision, Tile)| {
        entry.1 == prec && entry.0.is_none_or(|vendor| vendor == caps.vendor)
    };
    let table = special
        .into_iter()
        .chain(LARGE.iter().filter(vendor).map(|entry| entry.2));
    // A software driver spends far longer compiling a large tile than it could ever gain.
    let table = table.filter(|_| caps.kind != DeviceKind::Software);
    tuned
        .into_iter()
        .chain(table)
        .find(|tile| tile.fits(caps, prec))
        .unwrap_or(MINIMAL)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn caps(vendor: Vendor, shared_kib: usize, max_threads: usize) -> Caps {
        Caps {
            vendor,
            shared_bytes: shared_kib << 10,
            max_threads,
            ..Caps::default()
        }
    }

    #[test]
    fn each_vendor_gets_its_own_entry_within_its_shared_memory() {
        for &(vendor, prec, tile) in LARGE {
            let kib = if vendor == Some(Vendor::Nvidia) {
                48
            } else {
                32
            };
            assert_eq!(
                choose(
                    &caps(vendor.unwrap_or_default(), kib, 256),
                    &[],
                    prec,
                    4096,
                    4096
                ),
                tile
            );
        }
    }

    #[test]
    fn the_smallest_device_gets_tiles_that_fit() {
        let least = caps(Vendor::Nvidia, 16, 128);
        for prec in [Precision::F64, Precision::F32, Precision::F16] {
            for (rows, cols) in [(4096, 4096), (4096, 2), (2, 4096), (50, 50)] {
                assert!(choose(&least, &[], prec, rows, cols).fits(&least, prec));
            }
        }
    }

    #[test]
    fn names_read_back_and_nonsense_does_not_fit() {
        LARGE
            .iter()
            .for_each(|entry| assert_eq!(Tile::parse(&entry.2.to_string()), Some(entry.2)));
        assert_eq!(Tile::parse("64x64"), None);
        let zero = Tile::parse("64x64x8/0x4").unwrap();
        assert!(!zero.fits(&caps(Vendor::Amd, 64, 1024), Precision::F64));
    }
}
