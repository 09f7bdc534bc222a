//! The private pool of host threads. Unlike rayon's global pool, it can be joined.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use super::cores::Cores;
use super::trace;
use crate::threads::{self, lock};
use crate::{Error, Result};

/// Copies are bound by memory, which more threads than this do not speed up.
pub const DEFAULT_MAX_THREADS: usize = 16;
/// The bytes that one thread takes at a time.
pub const PIECE_BYTES: usize = 256 << 10;
/// Up to this size, waking the pool takes longer than the work.
const SERIAL_BYTES: usize = 512 << 10;
const LINGER_MICROS: u64 = 3000;

static WANTED: AtomicUsize = AtomicUsize::new(0);
static POOL: Mutex<Option<Arc<Pool>>> = Mutex::new(None);

struct Pool {
    wanted: usize,
    process: u32,
    rayon: Option<ThreadPool>,
    threads: Vec<JoinHandle<()>>,
}

/// Windows starts a thread with the precision of `long double` cut to that of `double`. R's sums
/// use the whole of it, and so do MinGW's `exp()` and its like.
fn widen_long_doubles() {
    #[cfg(all(windows, target_arch = "x86_64"))]
    // SAFETY: this sets only the x87 unit's control word, and Rust's own arithmetic has no x87 code.
    unsafe {
        std::arch::asm!("fldcw word ptr [{}]", in(reg) &0x37f_u16, options(nostack, readonly));
    }
}

impl Pool {
    fn new(wanted: usize) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let most = if wanted == 0 {
            DEFAULT_MAX_THREADS
        } else {
            wanted
        };
        // The thread that asks for help works too.
        let helpers = cores.min(most) - 1;
        let mut handles = Vec::new();
        let builder = ThreadPoolBuilder::new()
            .num_threads(helpers)
            .start_handler(|_| widen_long_doubles())
            .spawn_handler(|thread| {
                let handle = threads::spawn("ggmlvk-host", || thread.run());
                handles.push(handle.map_err(std::io::Error::other)?);
                Ok(())
            });
        let rayon = (helpers > 0).then(|| builder.build()).transpose();
        let rayon = rayon.map_err(|error| Error::Memory(error.to_string().into()))?;
        Ok(Self {
            wanted,
            process: std::process::id(),
            rayon,
            threads: handles,
        })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A forked child has none of its parent's threads.
        if self.process != std::process::id() {
            return std::mem::forget((self.rayon.take(), std::mem::take(&mut self.threads)));
        }
        self.rayon = None;
        self.threads
            .drain(..)
            .for_each(|thread| drop(thread.join()));
    }
}

/// Caps the pool's threads from its next use on.
pub fn set_threads(threads: Option<usize>) {
    WANTED.store(threads.unwrap_or(0), Ordering::Relaxed);
}

fn pool() -> Result<Arc<Pool>> {
    let wanted = WANTED.load(Ordering::Relaxed);
    let mut slot = lock(&POOL);
    let fits = |pool: &&Arc<Pool>| pool.wanted == wanted && pool.process == std::process::id();
    Ok(match slot.as_ref().filter(fits) {
        Some(pool) => pool.clone(),
        None => slot.insert(Arc::new(Pool::new(wanted)?)).clone(),
    })
}

/// How many share the work of [`for_each`], with the thread that asks.
pub fn threads() -> Result<usize> {
    Ok(pool()?.threads.len() + 1)
}

/// Keeps the pool's threads awake for a moment. A transfer's next chunk follows within that, and
/// waking them would take nearly as long as copying it.
fn linger(rayon: &ThreadPool) {
    static UNTIL: AtomicU64 = AtomicU64::new(0);
    static AWAKE: AtomicUsize = AtomicUsize::new(0);
    let micros = || (trace::now() * 1e6) as u64;
    UNTIL.store(micros() + LINGER_MICROS, Ordering::Relaxed);
    let threads = rayon.current_num_threads();
    if AWAKE
        .compare_exchange(0, threads, Ordering::AcqRel, Ordering::Relaxed)
        .is_ok()
    {
        let cores = Cores::default();
        cores.take();
        rayon.spawn_broadcast(move |_| {
            cores.take();
            while micros() < UNTIL.load(Ordering::Relaxed) {
                if rayon::yield_now() != Some(Yield::Executed) {
                    std::thread::yield_now();
                }
            }
            AWAKE.fetch_sub(1, Ordering::AcqRel);
        });
    }
}

/// Calls `work` on every item: with the pool's help if they touch more than a few `bytes` in all.
pub fn for_each<T: Send>(
    items: Vec<T>,
    bytes: usize,
    work: impl Fn(T) + Send + Sync,
) -> Result<()> {
    let pool = (bytes > SERIAL_BYTES).then(pool).transpose()?;
    let Some(rayon) = pool.as_ref().and_then(|pool| pool.rayon.as_ref()) else {
        items.into_iter().for_each(work);
        return Ok(());
    };
    // Each thread has a stretch of its own, so that two seldom fault on one huge page, and then
    // takes from the far ends of the others'.
    let threads = (rayon.current_num_threads() + 1).min(items.len());
    let (count, mut items) = (items.len(), items.into_iter());
    let length = |thread: usize| count * (thread + 1) / threads - count * thread / threads;
    let stretches: Vec<Mutex<VecDeque<T>>> = (0..threads)
        .map(|thread| Mutex::new(items.by_ref().take(length(thread)).collect()))
        .collect();
    let finished = AtomicUsize::new(0);
    let share = |thread: usize| {
        let others = (1..threads).map(|step| &stretches[(thread + step) % threads]);
        let own = std::iter::from_fn(|| lock(&stretches[thread]).pop_front());
        let stolen = others.flat_map(|other| std::iter::from_fn(|| lock(other).pop_back()));
        own.chain(stolen).for_each(&work);
        finished.fetch_add(1, Ordering::Release);
    };
    rayon.in_place_scope(|scope| {
        let share = &share;
        (1..threads).for_each(|thread| scope.spawn(move |_| share(thread)));
        (0..threads.min(1)).for_each(share);
        linger(rayon);
        threads::spin(|| finished.load(Ordering::Acquire) == threads);
    });
    Ok(())
}

pub fn copy(from: &[u8], to: &mut [u8]) -> Result<()> {
    let pieces = from
        .chunks(PIECE_BYTES)
        .zip(to.chunks_mut(PIECE_BYTES))
        .collect();
    for_each(pieces, from.len(), |(from, to)| to.copy_from_slice(from))
}

/// Ends the threads. The next use starts new ones.
pub(super) fn join() {
    let pool = lock(&POOL).take();
    drop(pool);
}
