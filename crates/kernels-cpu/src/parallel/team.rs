//! Running one closure on the calling thread and on whichever helpers arrive in time.
//!
//! A rayon scope would wait for every helper to wake, even with no work left, and then put the
//! caller to sleep. Either costs as much as a small operation.

use std::{
    any::Any,
    mem,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use super::{lock, pool};

/// Set in [`Team::working`] once no helper may begin.
const CLOSED: usize = 1 << (usize::BITS - 1);
/// How long the caller waits for helpers before it sleeps.
const SPIN: Duration = Duration::from_micros(200);

type Work<'a> = dyn Fn() + Sync + 'a;

struct Team {
    /// Valid until the team is closed and no helper is working.
    work: *const Work<'static>,
    working: AtomicUsize,
    caller: Thread,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `work` points to a closure that is `Sync`, and the other fields are `Send` and `Sync`.
unsafe impl Send for Team {}
// SAFETY: as above.
unsafe impl Sync for Team {}

/// Calls `work` here, and on up to `helpers` other threads meanwhile. A panic in any is passed on.
pub fn run(helpers: usize, work: &Work<'_>) {
    let team = Arc::new(Team {
        // SAFETY: only the lifetime changes, and `close` ends all use before this returns.
        work: unsafe { mem::transmute::<*const Work<'_>, *const Work<'static>>(work) },
        working: AtomicUsize::new(0),
        caller: thread::current(),
        panic: Mutex::new(None),
    });
    let shared = team.clone();
    team.catching(|| {
        pool::spawn(helpers, move || shared.help());
        work();
    });
    team.close();
    if let Some(payload) = lock(&team.panic).take() {
        panic::resume_unwind(payload);
    }
}

impl Team {
    fn help(&self) {
        let join = |working| (working & CLOSED == 0).then_some(working + 1);
        if self.working.fetch_update(Ordering::Acquire, Ordering::Relaxed, join).is_ok() {
            // SAFETY: the caller stays in `close` while this helper counts as working.
            self.catching(unsafe { &*self.work });
            if self.working.fetch_sub(1, Ordering::Release) == CLOSED + 1 {
                self.caller.unpark();
            }
        }
    }

    fn catching(&self, work: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
            let mut first = lock(&self.panic);
            match *first {
                // Dropping it could panic again, before the helpers have stopped.
                Some(_) => mem::forget(payload),
                None => *first = Some(payload),
            }
        }
    }

    fn close(&self) {
        self.working.fetch_or(CLOSED, Ordering::Relaxed);
        let start = Instant::now();
        while self.working.load(Ordering::Acquire) != CLOSED {
            if start.elapsed() < SPIN { std::hint::spin_loop() } else { thread::park() }
        }
    }
}
