//! Keeps an NVIDIA card at full speed between calls, by way of the program `ggmlvk-clocks`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::power::is_on_battery;
use crate::env;
use crate::log::{self, Level};
use crate::threads::lock;
use crate::vulkan::{Caps, Vendor};

/// The hold begins after this much idleness: before the driver slows the card, and not while a first
/// call or a short script would have to wait for it.
pub const BEGINS_AFTER: Duration = Duration::from_millis(200);

/// The hold ends after this much idleness, since it costs power and the card's memory.
pub fn ends_after() -> Duration {
    let tested = env::text("GGMLVK_TEST_HOLD_MS").and_then(|text| text.parse().ok());
    tested.map_or(Duration::from_secs(60), Duration::from_millis)
}

/// NVIDIA's cards for computing in data centres. On a GeForce card, a CUDA context lowers the clock
/// of the memory.
fn gains_from_a_hold(caps: &Caps) -> bool {
    const MODELS: [&str; 9] = [
        "V100", "A100", "A800", "H100", "H200", "H800", "GH200", "B200", "GB200",
    ];
    let mut words = caps.name.split([' ', '-']);
    caps.vendor == Vendor::Nvidia && words.any(|word| MODELS.contains(&word))
}

/// The card is at full speed while this exists.
pub struct Hold {
    _process: process::Process,
}

impl Hold {
    /// The one hold on this card, if it needs one and `program` starts.
    pub fn on(caps: &Caps, program: &Path) -> Option<Arc<Self>> {
        static HOLDS: Mutex<BTreeMap<u128, Weak<Hold>>> = Mutex::new(BTreeMap::new());
        let is_wanted = gains_from_a_hold(caps) && !is_on_battery();
        if !is_wanted && env::text("GGMLVK_TEST_HOLD_MS").is_none() {
            return None;
        }
        let (uuid, mut holds) = (u128::from_be_bytes(caps.uuid), lock(&HOLDS));
        holds.get(&uuid).and_then(Weak::upgrade).or_else(|| {
            let started = process::Process::start(program, &format!("{uuid:032x}"));
            let complain = |error: &_| {
                log::write(Level::Info, || {
                    format!("{} did not start: {error}", program.display())
                });
            };
            let hold = Arc::new(Self {
                _process: started.inspect_err(complain).ok()?,
            });
            holds.insert(uuid, Arc::downgrade(&hold));
            Some(hold)
        })
    }
}

/// The standard library's way to start a process refers to `_exit`, which CRAN does not allow.
#[cfg(target_os = "linux")]
mod process {
    use std::ffi::{c_char, CString};
    use std::io::{Error, Result};
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::net::UnixStream;
    use std::path::Path;
    use std::ptr::{null, null_mut};
    use std::sync::Mutex;

    use crate::threads::lock;

    /// Those that were told to end. The driver takes a while over that, so nobody waits for them.
    static ENDING: Mutex<Vec<libc::pid_t>> = Mutex::new(Vec::new());

    /// A process whose standard input ends when this is dropped. Its first argument is our id.
    pub struct Process {
        id: libc::pid_t,
        input: UnixStream,
    }

    impl Process {
        pub fn start(program: &Path, argument: &str) -> Result<Self> {
            // SAFETY: it asks only about this module's own children, and does not wait.
            lock(&ENDING)
                .retain(|&id| unsafe { libc::waitpid(id, null_mut(), libc::WNOHANG) } == 0);
            let (input, far_end) = UnixStream::pair()?;
            let arguments = [
                CString::new(program.as_os_str().as_bytes())?,
                CString::new(std::process::id().to_string())?,
                CString::new(argument)?,
            ];
            let variables = std::env::vars_os().filter_map(|(name, value)| {
                CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok()
            });
            let variables: Vec<_> = variables.collect();
            let list = |strings: &[CString]| -> Vec<*mut c_char> {
                let pointers = strings.iter().map(|string| string.as_ptr().cast_mut());
                pointers.chain([null_mut()]).collect()
            };
            let (argv, envp, mut id) = (list(&arguments), list(&variables), 0);
            // SAFETY: the actions are initialised before their use, and both lists end in a null.
            let code = unsafe {
                let mut actions = std::mem::zeroed();
                libc::posix_spawn_file_actions_init(&mut actions);
                for standard in 0..3 {
                    libc::posix_spawn_file_actions_adddup2(
                        &mut actions,
                        far_end.as_raw_fd(),
                        standard,
                    );
                }
                let code = libc::posix_spawn(
                    &mut id,
                    argv[0],
                    &actions,
                    null(),
                    argv.as_ptr(),
                    envp.as_ptr(),
                );
                libc::posix_spawn_file_actions_destroy(&mut actions);
                code
            };
            match code {
                0 => Ok(Self { id, input }),
                _ => Err(Error::from_raw_os_error(code)),
            }
        }
    }

    impl Drop for Process {
        fn drop(&mut self) {
            // Closing would not be enough while a forked child has a copy.
            let _ = self.input.shutdown(std::net::Shutdown::Both);
            lock(&ENDING).push(self.id);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod process {
    pub struct Process;

    impl Process {
        pub fn start(_program: &std::path::Path, _argument: &str) -> std::io::Result<Self> {
            Err(std::io::ErrorKind::Unsupported.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_data_centre_cards_are_held() {
        let gains = |name: &str| {
            gains_from_a_hold(&Caps {
                name: name.into(),
                vendor: Vendor::Nvidia,
                ..Caps::default()
            })
        };
        for name in [
            "NVIDIA H100 80GB HBM3",
            "NVIDIA H200",
            "NVIDIA A100-SXM4-40GB",
        ] {
            assert!(gains(name), "{name}");
        }
        for name in [
            "NVIDIA GeForce RTX 4090",
            "NVIDIA RTX A1000 Laptop GPU",
            "Quadro GV100",
        ] {
            assert!(!gains(name), "{name}");
        }
    }
}
