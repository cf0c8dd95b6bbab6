use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use spin::mutex::SpinMutex;
pub use spin::mutex::SpinMutexGuard as QuickGuard;

/// Locks a mutex. No caller's code runs under this crate's locks, so poison means nothing.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A lock that is released with a plain store, for paths where atomic operations are most of the
/// cost. Waiters are not woken, so they poll, and nobody waits for the GPU while holding it.
pub struct QuickLock<T>(SpinMutex<T>);

impl<T> QuickLock<T> {
    #[inline]
    pub fn new(value: T) -> Self {
        QuickLock(SpinMutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> QuickGuard<'_, T> {
        self.0.try_lock().unwrap_or_else(|| self.wait())
    }

    #[cold]
    fn wait(&self) -> QuickGuard<'_, T> {
        let mut attempts = 0_u32;
        loop {
            match attempts {
                ..100 => std::hint::spin_loop(),
                100..120 => std::thread::yield_now(),
                // The holder is mapping memory, or has lost its processor.
                _ => std::thread::sleep(Duration::from_micros(50)),
            }
            attempts = attempts.saturating_add(1);
            if !self.0.is_locked()
                && let Some(guard) = self.0.try_lock()
            {
                return guard;
            }
        }
    }
}
