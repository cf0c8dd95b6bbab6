//! The threads that help a caller: those of its own rayon pool, or else ours.

use std::{
    env,
    num::NonZeroUsize,
    process, ptr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicPtr, AtomicUsize, Ordering},
    },
    thread,
};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::lock;

/// 0 until it is set or first read.
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// Null, or leaked. A forked child has none of its parent's threads and may find the lock held,
/// so it leaves its parent's slot alone and makes its own.
static SLOT: AtomicPtr<Slot> = AtomicPtr::new(ptr::null_mut());

struct Slot {
    process: u32,
    pool: Mutex<Option<Arc<ThreadPool>>>,
}

/// How many threads an operation started from this thread can use, this one included.
///
/// Inside a rayon pool, that is the size of the pool.
pub fn num_threads() -> usize {
    if rayon::current_thread_index().is_some() {
        rayon::current_num_threads()
    } else {
        own_threads()
    }
}

/// Sets how many threads later operations use when they are called outside any rayon pool.
///
/// The default is `RAYON_NUM_THREADS`, or else the number of cores.
pub fn set_num_threads(threads: NonZeroUsize) {
    THREADS.store(threads.get().min(rayon::max_num_threads()), Ordering::Relaxed);
}

fn own_threads() -> usize {
    if THREADS.load(Ordering::Relaxed) == 0 {
        let asked = env::var("RAYON_NUM_THREADS").ok().and_then(|threads| threads.parse().ok());
        let threads = asked.or_else(|| thread::available_parallelism().ok());
        let threads = threads.map_or(1, NonZeroUsize::get).min(rayon::max_num_threads());
        // A number that was set meanwhile stays.
        let _ = THREADS.compare_exchange(0, threads, Ordering::Relaxed, Ordering::Relaxed);
    }
    THREADS.load(Ordering::Relaxed)
}

/// Queues `count` calls of `job` for other threads, unless none can be started.
pub fn spawn(count: usize, job: impl Fn() + Clone + Send + 'static) {
    if rayon::current_thread_index().is_some() {
        (0..count).for_each(|_| rayon::spawn(job.clone()));
    } else if let Some(pool) = own_pool() {
        (0..count).for_each(|_| pool.spawn(job.clone()));
    }
}

fn own_pool() -> Option<Arc<ThreadPool>> {
    let helpers = NonZeroUsize::new(own_threads() - 1)?.get();
    let mut pool = lock(&slot().pool);
    if pool.as_ref().is_none_or(|pool| pool.current_num_threads() != helpers) {
        let builder = ThreadPoolBuilder::new().thread_name(|index| format!("ordinate-{index}"));
        *pool = builder.num_threads(helpers).build().ok().map(Arc::new);
    }
    pool.clone()
}

fn slot() -> &'static Slot {
    let process = process::id();
    loop {
        let current = SLOT.load(Ordering::Acquire);
        // SAFETY: a slot that has been published is never freed or changed.
        if let Some(slot) = unsafe { current.as_ref() }.filter(|slot| slot.process == process) {
            return slot;
        }
        // A thread that loses this race leaks a few bytes.
        let fresh = Box::into_raw(Box::new(Slot { process, pool: Mutex::new(None) }));
        let _ = SLOT.compare_exchange(current, fresh, Ordering::AcqRel, Ordering::Acquire);
    }
}
