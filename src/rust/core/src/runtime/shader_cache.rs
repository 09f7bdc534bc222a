//! Keeps compiled shaders on disk, since compiling is most of a kernel's first use in a process.
//!
//! A file has a checksum, the version of the package, the source and the SPIR-V, in that order. One
//! that is missing, damaged or for another source costs a compilation and nothing else.

use std::cmp::Reverse;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::io::Result;
use std::path::PathBuf;

use crate::files;

/// That is some hundreds of kernels. The oldest files go first.
const MOST_BYTES: u64 = 16 << 20;

#[derive(Clone)]
pub struct ShaderCache {
    folder: PathBuf,
    version: String,
    most_bytes: u64,
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// Whether the file is named as an entry or as the draft of one.
fn is_ours(file: &fs::DirEntry) -> bool {
    let name = file.file_name();
    let parts = name.to_str().and_then(|name| name.split_once('.'));
    parts.is_some_and(|(stem, extension)| {
        stem.len() == 16
            && u64::from_str_radix(stem, 16).is_ok()
            && (extension == "shader" || extension.parse::<u32>().is_ok())
    })
}

impl ShaderCache {
    pub fn new(folder: PathBuf, version: &str) -> Self {
        Self {
            // The caller may change its working directory.
            folder: std::path::absolute(&folder).unwrap_or(folder),
            version: version.into(),
            most_bytes: MOST_BYTES,
        }
    }

    /// What tells the entry from every other, and its file.
    fn place(&self, source: &str) -> (Vec<u8>, PathBuf) {
        let key = format!("{} {}\n{source}", self.version, source.len()).into_bytes();
        let name = format!("{:016x}.shader", hash(&key));
        (key, self.folder.join(name))
    }

    pub(super) fn read(&self, source: &str) -> Option<Vec<u32>> {
        let (key, path) = self.place(source);
        let contents = files::read(&path, self.most_bytes)?;
        let (checksum, entry) = contents.split_first_chunk()?;
        let is_whole = u64::from_le_bytes(*checksum) == hash(entry);
        let words = entry.strip_prefix(&*key).filter(|_| is_whole)?.chunks(4);
        words
            .map(|word| Some(u32::from_le_bytes(word.try_into().ok()?)))
            .collect()
    }

    pub(super) fn write(&self, source: &str, words: &[u32]) -> Result<()> {
        let (mut entry, path) = self.place(source);
        entry.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        let contents = [&hash(&entry).to_le_bytes()[..], &entry].concat();
        // A huge kernel of the user's must not push out all the rest.
        if contents.len() as u64 <= self.most_bytes / 8 {
            files::replace(&path, contents)?;
        }
        self.trim()
    }

    fn trim(&self) -> Result<()> {
        let describe = |file: fs::DirEntry| {
            let about = file.metadata().ok()?;
            Some((Reverse(about.modified().ok()?), about.len(), file.path()))
        };
        let ours = fs::read_dir(&self.folder)?.flatten().filter(is_ours);
        let mut all = Vec::from_iter(ours.filter_map(describe));
        all.sort();
        let mut kept = 0;
        for (_, bytes, path) in all {
            kept += bytes;
            if kept > self.most_bytes {
                // Another process may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_cache(name: &str, test: impl FnOnce(ShaderCache)) {
        let folder = std::env::temp_dir().join(format!("ggmlvk-{name}-{}", std::process::id()));
        test(ShaderCache::new(folder.clone(), "1.0"));
        fs::remove_dir_all(folder).unwrap();
    }

    #[test]
    fn an_entry_serves_only_its_own_source_and_version() {
        with_cache("keys", |cache| {
            cache.write("source", &[1, 2, 3]).unwrap();
            assert_eq!(cache.read("source"), Some(vec![1, 2, 3]));
            let later = ShaderCache::new(cache.folder.clone(), "1.1");
            for (other, source) in [(&later, "source"), (&cache, "so"), (&cache, "sources")] {
                // As if the names' hashes were equal.
                fs::copy(cache.place("source").1, other.place(source).1).unwrap();
                assert_eq!(other.read(source), None);
            }
        });
    }

    #[test]
    fn a_file_that_is_cut_short_or_has_any_byte_changed_is_ignored() {
        with_cache("damage", |cache| {
            cache.write("source", &[1, 2, 3]).unwrap();
            let path = cache.place("source").1;
            let whole = fs::read(&path).unwrap();
            for place in 0..whole.len() {
                let mut changed = whole.clone();
                changed[place] ^= 4;
                for damaged in [&changed, &whole[..place]] {
                    fs::write(&path, damaged).unwrap();
                    assert_eq!(cache.read("source"), None);
                }
            }
        });
    }

    #[test]
    fn the_folder_stays_within_its_bound() {
        with_cache("bound", |mut cache| {
            cache.most_bytes = 4000;
            let sources = Vec::from_iter((10..50).map(|n| n.to_string()));
            for source in &sources {
                cache.write(source, &[0; 96]).unwrap();
            }
            cache.write("huge", &[0; 200]).unwrap();
            assert_eq!(cache.read("huge"), None);
            let found = sources.iter().filter_map(|source| cache.read(source));
            assert_eq!(found.count(), 10);
        });
    }

    #[test]
    fn trimming_removes_an_old_draft_and_no_file_of_the_users() {
        with_cache("strangers", |mut cache| {
            cache.most_bytes = 4000;
            fs::create_dir_all(&cache.folder).unwrap();
            let names = ["0123456789abcdef.77", "0123456789abcdef.rds", "my.shader"];
            for name in names {
                fs::write(cache.folder.join(name), [0; 5000]).unwrap();
            }
            cache.write("source", &[1]).unwrap();
            let are_there = names.map(|name| cache.folder.join(name).exists());
            assert_eq!(are_there, [false, true, true]);
        });
    }
}
