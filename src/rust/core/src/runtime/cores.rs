//! Gives threads that wake together a core each.
//!
//! After a call, a BLAS's threads spin on every core for a while. Linux then finds no idle core for
//! a thread that wakes, and piles it on to that of the thread that woke it.

pub use system::Cores;

#[cfg(target_os = "linux")]
mod system {
    use std::sync::atomic::{AtomicBool, Ordering};

    const MAX_CORES: usize = 8 * size_of::<libc::cpu_set_t>();

    /// The cores that the threads have taken so far.
    pub struct Cores([AtomicBool; MAX_CORES]);

    impl Default for Cores {
        fn default() -> Self {
            Self([const { AtomicBool::new(false) }; MAX_CORES])
        }
    }

    impl Cores {
        /// Takes this thread's core, or else moves to the next that is free and allowed. The thread
        /// is not bound to it.
        pub fn take(&self) {
            let claim = |core: usize| !self.0[core].swap(true, Ordering::Relaxed);
            // SAFETY: it has no arguments.
            let here = usize::try_from(unsafe { libc::sched_getcpu() }).ok();
            let Some(here) = here.filter(|&here| here < MAX_CORES && !claim(here)) else {
                return;
            };
            // SAFETY: a set is plain data, and the size and the cores are within one.
            unsafe {
                let (mut allowed, mut one) = (std::mem::zeroed(), std::mem::zeroed());
                libc::sched_getaffinity(0, MAX_CORES / 8, &mut allowed);
                let mut others = (here..MAX_CORES).chain(0..here);
                if let Some(core) = others.find(|&n| libc::CPU_ISSET(n, &allowed) && claim(n)) {
                    libc::CPU_SET(core, &mut one);
                    libc::sched_setaffinity(0, MAX_CORES / 8, &one);
                    libc::sched_setaffinity(0, MAX_CORES / 8, &allowed);
                }
            }
        }
    }

    #[test]
    fn a_thread_claims_each_allowed_core_once_and_stays_unbound() {
        let allowed = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            let mask = status.lines().find_map(|l| l.strip_prefix("Cpus_allowed:"));
            let digits = mask.unwrap().chars().filter_map(|digit| digit.to_digit(16));
            digits.map(u32::count_ones).sum::<u32>() as usize
        };
        let (cores, count) = (Cores::default(), allowed());
        for turn in 1..=count + 1 {
            cores.take();
            let taken = cores.0.iter().filter(|core| core.load(Ordering::Relaxed));
            assert_eq!((taken.count(), allowed()), (turn.min(count), count));
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    #[derive(Default)]
    pub struct Cores(());

    impl Cores {
        pub fn take(&self) {}
    }
}
