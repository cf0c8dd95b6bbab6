//! Sharing work between the calling thread and a pool.

mod pool;
mod team;

use std::{
    convert::Infallible,
    iter,
    ops::Range,
    sync::{Mutex, MutexGuard, PoisonError},
};

use ordinate_tensor::{Lanes, MergedDims, Operands};
pub use pool::{num_threads, set_num_threads};

/// Tasks per thread. More of them leave less to wait for when one thread is late or slow.
const TASKS_PER_THREAD: usize = 16;
/// The elements that are worth a thread in [`par_dim_apply`], at a cheap operation on each.
const ELEMENTS_PER_THREAD: usize = 1 << 15;

/// [`dim_apply`](ordinate_tensor::dim_apply) on several threads, in no fixed order.
///
/// ```
/// use ordinate_kernels_cpu::par_dim_apply;
/// use ordinate_tensor::{RawView, RawViewMut};
/// let mut sums = [0; 2];
/// let input = RawView::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3])?;
/// let mut output = RawViewMut::from_slice(&mut sums, &[2, 1])?;
/// par_dim_apply(1, (input.elements::<i32>()?, output.elements_mut::<i32>()?), |(row, mut sum)| {
///     sum[0] = row.iter().sum();
/// })?;
/// assert_eq!(sums, [6, 15]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn par_dim_apply<'a, const N: usize, O: Operands<'a, N, Lanes: Send>>(
    dim: isize,
    operands: O,
    apply: impl Fn(O::Lanes) + Sync,
) -> ordinate_tensor::Result<()> {
    let elements = operands.layouts().iter().flatten().map(|layout| layout.numel()).max();
    let lanes = Lanes::new(dim, operands)?;
    let threads = threads_for(elements.unwrap_or(0), ELEMENTS_PER_THREAD, num_threads());
    let (count, size) = (lanes.len(), task_size(lanes.len(), threads));
    let mut rest = Some(lanes);
    let tasks = ranges(count, size).map_while(|range| {
        let (task, others) = rest.take()?.split_at(range.len());
        rest = Some(others);
        Some(task)
    });
    for_each(threads, tasks, |task| task.for_each(&apply));
    Ok(())
}

/// Cuts `0..count` into ranges, and visits them on up to `threads` threads, in no fixed order.
///
/// This is how other crates share the pool. It may be called from inside `visit`.
///
/// ```
/// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
/// let total = AtomicUsize::new(0);
/// ordinate_kernels_cpu::par_ranges(100, 2, &|range| {
///     total.fetch_add(range.sum(), Relaxed);
///     Ok(())
/// })?;
/// assert_eq!(total.into_inner(), 4950);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn par_ranges(
    count: usize,
    threads: usize,
    visit: &(dyn Fn(Range<usize>) -> ordinate_tensor::Result<()> + Sync),
) -> ordinate_tensor::Result<()> {
    let threads = threads.clamp(1, num_threads());
    try_for_each(threads, ranges(count, task_size(count, threads)), |(), range| visit(range))
}

/// How many of the `available` threads get at least `per_thread` of `work`.
#[inline]
pub fn threads_for(work: usize, per_thread: usize, available: usize) -> usize {
    (work / per_thread).clamp(1, available)
}

/// How many of `count` items to put in each task.
#[inline]
pub fn task_size(count: usize, threads: usize) -> usize {
    if threads == 1 { count.max(1) } else { count.div_ceil(threads * TASKS_PER_THREAD).max(1) }
}

/// `0..count` in steps of `size`.
#[inline]
pub fn ranges(count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(size).map(move |start| start..count.min(start.saturating_add(size)))
}

/// Visits a task's share of a walk that has `per_step` tiles at each of its steps, with the step's
/// offsets and the tile's number within it.
#[inline]
pub fn for_each_tile<const N: usize, E>(
    walk: &MergedDims<N>,
    per_step: usize,
    task: Range<usize>,
    mut visit: impl FnMut([isize; N], usize) -> Result<(), E>,
) -> Result<(), E> {
    let steps = task.start / per_step..task.end.div_ceil(per_step);
    for (step, offsets) in steps.clone().zip(walk.offsets(steps)) {
        let skipped = step * per_step;
        for tile in task.start.saturating_sub(skipped)..per_step.min(task.end - skipped) {
            visit(offsets, tile)?;
        }
    }
    Ok(())
}

/// Runs every task, on up to `threads` threads.
#[inline]
pub fn for_each<T>(threads: usize, tasks: impl Iterator<Item = T> + Send, run: impl Fn(T) + Sync) {
    let Ok(()) = try_for_each(threads, tasks, |(), task| {
        run(task);
        Ok::<_, Infallible>(())
    });
}

/// Runs tasks on up to `threads` threads, each with a state of its own, which it keeps from task
/// to task. A thread stops at its first error.
#[inline]
pub fn try_for_each<State: Default, T, E: Send>(
    threads: usize,
    mut tasks: impl Iterator<Item = T> + Send,
    run: impl Fn(&mut State, T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let drain = |next: &mut dyn FnMut() -> Option<T>| {
        let mut state = State::default();
        iter::from_fn(next).try_for_each(|task| run(&mut state, task))
    };
    let threads = threads.min(tasks.size_hint().1.unwrap_or(threads));
    if threads <= 1 {
        return drain(&mut || tasks.next());
    }
    let (tasks, result) = (Mutex::new(tasks), Mutex::new(Ok(())));
    team::run(threads - 1, &|| {
        if let Err(error) = drain(&mut || lock(&tasks).next()) {
            *lock(&result) = Err(error);
        }
    });
    result.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Locks a mutex whose value is still usable after a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
