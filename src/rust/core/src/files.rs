//! Writes files that other processes may be reading.

use std::fs;
use std::io::Result;
use std::path::Path;

/// Replaces the file whole, and makes its folder if need be.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let draft = path.with_extension(std::process::id().to_string());
    fs::write(&draft, contents)
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}
