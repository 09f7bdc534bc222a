//! The tiles that were measured to be best, and the file that keeps them between processes.
//!
//! The file has a record for each card and precision: lines of `Name: value`, then an empty line.

use std::path::Path;
use std::sync::Arc;

use crate::runtime::TunedTile;
use crate::{files, Precision};

/// That is thousands of records.
const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct Tuning {
    pub tiles: Arc<[TunedTile]>,
}

fn parse(record: &str, version: &str) -> Option<TunedTile> {
    let field = |name: &str| {
        record
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    };
    field("Version").filter(|&found| found == version)?;
    Some(TunedTile {
        device: field("Device")?.into(),
        prec: Precision::parse(field("Prec")?).ok()?,
        tile: field("Tile")?.into(),
    })
}

impl Tuning {
    /// What this `version` has stored. A file that is missing or damaged holds nothing.
    pub fn read(path: &Path, version: &str) -> Self {
        let bytes = files::read(path, MOST_BYTES).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().collect();
        let records = lines.split(|line| line.is_empty());
        Self {
            tiles: records
                .filter_map(|record| parse(&record.join("\n"), version))
                .collect(),
        }
    }

    pub fn write(&self, path: &Path, version: &str) -> std::io::Result<()> {
        let record = |TunedTile { device, prec, tile }: &TunedTile| {
            format!(
                "Version: {version}\nDevice: {device}\nPrec: {}\nTile: {tile}\n",
                prec.name()
            )
        };
        let text = Vec::from_iter(self.tiles.iter().map(record)).join("\n");
        files::replace(path, text.into_bytes())
    }

    /// Puts each of `tiles` in place of any for the same card and precision.
    pub fn update(&mut self, tiles: &[TunedTile]) {
        let is_kept = |old: &&TunedTile| {
            !tiles
                .iter()
                .any(|new| new.device == old.device && new.prec == old.prec)
        };
        self.tiles = self
            .tiles
            .iter()
            .filter(is_kept)
            .chain(tiles)
            .cloned()
            .collect();
    }
}
