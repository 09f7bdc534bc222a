//! Reads and writes the files of a cache, which other processes may be using.

use std::fs;
use std::io::{Error, Result};
use std::path::Path;

use crate::threads;

/// What an ordinary file of at most this many bytes holds. Reading a pipe might never end.
pub fn read(path: &Path, most_bytes: u64) -> Option<Vec<u8>> {
    let about = fs::metadata(path).ok()?;
    (about.is_file() && about.len() <= most_bytes)
        .then(|| fs::read(path))?
        .ok()
}

/// Replaces the file whole, and makes its folder if need be. Its draft has the id of the process as
/// its extension.
pub fn replace(path: &Path, contents: Vec<u8>) -> Result<()> {
    let path = path.to_owned();
    let write = move || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let draft = path.with_extension(std::process::id().to_string());
        fs::write(&draft, contents)
            .and_then(|()| fs::rename(&draft, path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    };
    // Under `ulimit -f`, a thread that takes signals would end the process here.
    threads::run(|| Ok(write())).map_err(Error::other)?
}
