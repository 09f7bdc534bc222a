//! Holds a CUDA context on one card until its standard input or its parent ends.
//!
//! NVIDIA's driver slows an idle card down to a sixth of its speed, and takes half a second of
//! Vulkan work to speed it up again. It leaves a card with a CUDA context at full speed. This is a
//! process of its own, since starting CUDA in R's would fix its choice of devices for other
//! packages, and make CUDA unusable in forked children.
//!
//! The arguments are the id of the process that starts it, and the card's UUID in hexadecimal.

#[cfg(target_os = "linux")]
mod cuda;

fn main() {
    #[cfg(target_os = "linux")]
    {
        close_inherited_files();
        let arguments: Vec<_> = std::env::args().skip(1).collect();
        let [parent, uuid] = arguments.as_slice() else {
            return;
        };
        if ends_with(parent) && cuda::retain_context(uuid).is_some() {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        }
    }
}

/// Has the system end this process with its parent, whose forked children may keep the input open.
/// Returns whether the parent is still there.
#[cfg(target_os = "linux")]
fn ends_with(parent: &str) -> bool {
    // SAFETY: a signal set is plain data, and the calls change only this process.
    unsafe {
        // It inherits a mask that blocks every signal. Ctrl-C is meant for R, which goes on.
        let mut blocked = std::mem::zeroed();
        libc::sigemptyset(&mut blocked);
        libc::sigaddset(&mut blocked, libc::SIGINT);
        libc::sigprocmask(libc::SIG_SETMASK, &blocked, std::ptr::null_mut());
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        parent.parse() == Ok(libc::getppid())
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
