//! Holds a CUDA context on one card until its standard input ends, and does nothing with it.
//!
//! NVIDIA's driver slows an idle card down to a sixth of its speed, and takes half a second of
//! Vulkan work to speed it up again. It leaves a card with a CUDA context at full speed. This is a
//! process of its own, since starting CUDA in R's would fix its choice of devices for other
//! packages, and make CUDA unusable in forked children.
//!
//! The one argument is the card's UUID, in hexadecimal.

#[cfg(target_os = "linux")]
mod cuda;

fn main() {
    #[cfg(target_os = "linux")]
    {
        close_inherited_files();
        if let Some(()) = std::env::args()
            .nth(1)
            .and_then(|uuid| cuda::retain_context(&uuid))
        {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        }
    }
}

/// Whoever reads one of R's pipes would otherwise wait for this process too.
#[cfg(target_os = "linux")]
fn close_inherited_files() {
    let entries = std::fs::read_dir("/proc/self/fd")
        .into_iter()
        .flatten()
        .flatten();
    let open: Vec<i32> = entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: nothing in this process uses it.
        unsafe { libc::close(descriptor) };
    }
}
