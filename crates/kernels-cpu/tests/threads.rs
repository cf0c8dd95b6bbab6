//! The pool: its size, a caller's own pool, panics and forks.

use std::{
    collections::HashSet,
    num::NonZeroUsize,
    panic,
    sync::{Barrier, Mutex},
    thread::{self, ThreadId},
};

use ordinate_kernels_cpu::{Order, num_threads, par_dim_apply, set_num_threads, topk_of_slice};
use ordinate_tensor::{RawView, RawViewMut};

const THREADS: usize = 3;

fn use_own_pool() {
    set_num_threads(NonZeroUsize::new(THREADS).unwrap());
}

/// Runs `apply` on `threads` long lanes at the same moment, which needs that many threads.
fn meet(threads: usize, apply: impl Fn() + Sync) {
    let elements = vec![0u8; threads << 16];
    let input = RawView::from_slice(&elements, &[threads, 1 << 16]).unwrap();
    let barrier = Barrier::new(threads);
    let meet_then_apply = |_| {
        barrier.wait();
        apply();
    };
    par_dim_apply(1, (input.elements::<u8>().unwrap(),), meet_then_apply).unwrap();
}

fn threads_that_meet(threads: usize) -> HashSet<ThreadId> {
    let seen = Mutex::new(HashSet::new());
    meet(threads, || seen.lock().unwrap().extend([thread::current().id()]));
    seen.into_inner().unwrap()
}

#[test]
fn every_lane_is_visited_once() {
    use_own_pool();
    for (rows, len) in [(0, 5), (1, 5), (1000, 301), (100_003, 2)] {
        let elements: Vec<u32> = (0..rows as u32 * len as u32).collect();
        let mut firsts = vec![1u32; rows];
        let input = RawView::from_slice(&elements, &[rows, len]).unwrap();
        let mut output = RawViewMut::from_slice(&mut firsts, &[rows, 1]).unwrap();
        let operands = (input.elements::<u32>().unwrap(), output.elements_mut::<u32>().unwrap());
        par_dim_apply(-1, operands, |(row, mut first)| first[0] += row[0]).unwrap();
        assert!(firsts.iter().enumerate().all(|(row, &first)| first as usize == 1 + row * len));
    }
}

#[test]
fn the_caller_works_beside_the_pool() {
    use_own_pool();
    assert_eq!(num_threads(), THREADS);
    assert!(threads_that_meet(THREADS).contains(&thread::current().id()));
}

#[test]
fn a_callers_pool_is_used() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    let members = pool.broadcast(|_| thread::current().id()).into_iter().collect();
    assert_eq!(pool.install(|| (num_threads(), threads_that_meet(5))), (5, members));
}

#[test]
fn a_helpers_panic_reaches_the_caller() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let outcome = pool.install(|| {
        let caller = thread::current().id();
        panic::catch_unwind(|| meet(2, || assert_eq!(thread::current().id(), caller)))
    });
    assert!(outcome.is_err());
}

#[cfg(unix)]
#[test]
fn a_forked_child_gets_threads_of_its_own() {
    use_own_pool();
    let elements: Vec<u32> = (0..1 << 21).rev().collect();
    let works = || {
        let smallest = topk_of_slice(&elements, 2, Order::default()).unwrap().0;
        smallest == [0, 1] && threads_that_meet(THREADS).len() == THREADS
    };
    assert!(works());
    let mut status = -1;
    // SAFETY: the child never returns to the test harness, and the alarm ends it if it hangs.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit(i32::from(!panic::catch_unwind(works).unwrap_or(false)));
            }
            child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
        }
    }
    assert_eq!(status, 0);
}
