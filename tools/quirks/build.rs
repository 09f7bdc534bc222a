//! Gives the library the loader's name, and tells it where the real loader is.

use std::process::Command;

const LOADER: &str = "libvulkan.so.1";

fn main() {
    // A process that has loaded this library gets it back when it asks for the loader by name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{LOADER}");
    let found = Command::new("cc")
        .arg(format!("-print-file-name={LOADER}"))
        .output()
        .expect("cc did not run");
    let path = String::from_utf8_lossy(&found.stdout);
    assert!(path.starts_with('/'), "{LOADER} is not installed");
    println!("cargo::rustc-env=REAL_LOADER={}", path.trim());
    println!("cargo::rerun-if-changed=build.rs");
}
