//! The caching allocator of device memory, written against a small [`Driver`] so that all of it
//! also runs on a simulated device.
//!
//! Each stream has a pool. Work on one stream runs in order, so a freed block can go straight to
//! the pool's next request. Pools live in reserved address space and map memory as they grow.

mod budget;
mod free_list;
mod heap;
#[cfg(test)]
mod simulated;
mod state;
mod stats;
#[cfg(test)]
mod tests;
mod waiting;

use budget::Budget;
use heap::BlockId;
use state::{Owner, State, arena_for};
pub use stats::MemoryStats;

use crate::{
    Device, Result, StorageError,
    lock::{QuickGuard, QuickLock},
};

/// Sizes and addresses are multiples of this.
const ALIGNMENT: u64 = 256;
/// Requests up to this size have segments of their own, so that they never break up large blocks.
const SMALL_LIMIT: u64 = 1 << 20;

/// What the allocator needs of a GPU.
pub trait Driver {
    type Stream: Copy + PartialEq;
    type Event: Clone;

    fn device(&self) -> Device;
    /// The unit in which memory is mapped.
    fn page_size(&self) -> u64;
    /// All the memory of the device.
    fn capacity(&self) -> u64;
    /// The memory that no process has taken.
    fn available(&self) -> Result<u64>;

    /// Reserves addresses, or returns `None` if there are too few left.
    fn reserve(&self, bytes: u64) -> Result<Option<u64>>;
    fn unreserve(&self, address: u64, bytes: u64);
    /// Puts memory behind reserved addresses, or returns `false` if there is too little left.
    fn map(&self, address: u64, bytes: u64) -> Result<bool>;
    /// Undoes one `map`, at once, whatever work is queued.
    fn unmap(&self, address: u64, bytes: u64);

    fn record(&self, stream: Self::Stream) -> Result<Self::Event>;
    fn is_complete(&self, event: &Self::Event) -> Result<bool>;
    fn wait(&self, event: &Self::Event) -> Result<()>;
    fn is_idle(&self, stream: Self::Stream) -> Result<bool>;
}

/// The blocks of one stream, or of one graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolId(usize);

/// A block that has been handed out.
#[derive(Debug)]
pub struct Allocation {
    pub address: u64,
    block: BlockId,
}

pub struct Allocator<D: Driver> {
    pub driver: D,
    state: QuickLock<State<D>>,
}

type Locked<'a, D> = QuickGuard<'a, State<D>>;

impl<D: Driver> Allocator<D> {
    pub fn new(driver: D) -> Self {
        Allocator { driver, state: QuickLock::new(State::new()) }
    }

    pub fn add_stream_pool(&self, stream: D::Stream) -> PoolId {
        self.state.lock().add_pool(Owner::Stream(stream))
    }

    /// A pool that keeps all its memory until it is retired.
    pub fn add_graph_pool(&self) -> PoolId {
        self.state.lock().add_pool(Owner::Graph)
    }

    /// Lets a graph's pool be released after the work queued so far on `last_user`.
    pub fn retire(&self, pool: PoolId, last_user: D::Stream) {
        self.state.lock().pools[pool.0] = Owner::Retired(last_user);
    }

    /// Allocates a non-zero number of bytes for work on the pool's stream.
    #[inline]
    pub fn allocate(&self, pool: PoolId, bytes: u64) -> Result<Allocation> {
        if bytes > self.driver.capacity() {
            return Err(self.out_of_memory(bytes));
        }
        let size = bytes.next_multiple_of(ALIGNMENT);
        let mut state = self.state.lock();
        match state.take(arena_for(pool, size), size) {
            Some(allocation) => Ok(allocation),
            None => {
                self.allocate_slowly(state, pool, size)?.ok_or_else(|| self.out_of_memory(bytes))
            }
        }
    }

    /// Frees, once, a block that the pool's stream, and the distinct other streams `users`, may still use.
    #[inline]
    pub fn free(&self, allocation: &Allocation, users: &[D::Stream]) {
        self.state.lock().free(&self.driver, allocation.block, users);
    }

    #[cold]
    fn allocate_slowly<'a>(
        &'a self,
        mut state: Locked<'a, D>,
        pool: PoolId,
        size: u64,
    ) -> Result<Option<Allocation>> {
        let driver = &self.driver;
        if state.limit.is_some_and(|limit| size > limit) {
            return Ok(None);
        }
        state.collect(driver);
        if let Some(allocation) = state.take(arena_for(pool, size), size) {
            return Ok(Some(allocation));
        }
        if let Some(allocation) = self.trim(state, pool, size).take_or_grow(driver, pool, size)? {
            return Ok(Some(allocation));
        }
        if let Some(allocation) = self.finish_waiting()?.take_or_grow(driver, pool, size)? {
            return Ok(Some(allocation));
        }
        self.release_all()?.take_or_grow(driver, pool, size)
    }

    /// Makes room within the budget for a request that needs growth. It takes from idle streams,
    /// and then from the pool's own stream, which is the only one that it waits for.
    fn trim<'a>(&'a self, mut state: Locked<'a, D>, pool: PoolId, size: u64) -> Locked<'a, D> {
        let page = self.driver.page_size();
        let growth = state.heap.cheapest_growth(arena_for(pool, size), size, page);
        let (more, spared) = growth.map_or((size, [None; 2]), |growth| {
            let vacancy = &state.heap[growth.vacancy];
            (growth.range.end - growth.range.start, [vacancy.before, vacancy.after])
        });
        let stats = state.stats();
        state.budget.note_need(stats.in_use + stats.waiting + size);
        let mut wanted = state.budget.excess(stats.reserved - stats.held_by_graphs + more);

        let own = state.pools[pool.0];
        let others = (0..state.pools.len()).filter(|&other| other != pool.0);
        for donor in others.chain([pool.0]) {
            let (Owner::Stream(stream) | Owner::Retired(stream)) = state.pools[donor] else {
                continue;
            };
            if wanted == 0 {
                break;
            }
            let mut still_wanted = wanted;
            let blocks = state.set_aside(donor, page, &spared, &mut still_wanted);
            if blocks.is_empty() {
                continue;
            }
            let finished = if own == Owner::Stream(stream) {
                drop(state);
                let finished = self.finish(stream).is_ok();
                state = self.state.lock();
                finished
            } else {
                matches!(self.driver.is_idle(stream), Ok(true))
            };
            let released = self.release(&mut state, blocks, finished);
            if state.pools[donor] == Owner::Stream(stream) {
                state.budget.note_trim(released, donor == pool.0);
            }
            wanted = wanted.saturating_sub(released);
        }
        state
    }

    fn finish(&self, stream: D::Stream) -> Result<()> {
        self.driver.wait(&self.driver.record(stream)?)
    }

    /// Unmaps blocks that were set aside if their stream has finished, and puts them back if not.
    fn release(&self, state: &mut State<D>, blocks: Vec<BlockId>, finished: bool) -> u64 {
        if !finished {
            blocks.into_iter().for_each(|block| state.heap.settle(block, heap::State::Free));
            return 0;
        }
        let bytes = blocks.into_iter().map(|block| state.unmap(&self.driver, block)).sum();
        self.unreserve_vacant(state);
        bytes
    }

    fn unreserve_vacant(&self, state: &mut State<D>) {
        for segment in state.heap.remove_vacant_segments() {
            self.driver.unreserve(segment.start, segment.end - segment.start);
        }
    }

    /// Waits, without the lock, until the blocks that are waiting now are free.
    fn finish_waiting(&self) -> Result<Locked<'_, D>> {
        let events = {
            let mut state = self.state.lock();
            state.collect(&self.driver);
            state.waiting.newest_events()
        };
        events.iter().try_for_each(|event| self.driver.wait(event))?;
        let mut state = self.state.lock();
        state.collect(&self.driver);
        Ok(state)
    }

    /// Unmaps every free chunk that no graph holds, waiting for its stream without the lock.
    fn release_all(&self) -> Result<Locked<'_, D>> {
        let mut state = self.state.lock();
        let mut outcome = Ok(());
        for pool in 0..state.pools.len() {
            let (Owner::Stream(stream) | Owner::Retired(stream)) = state.pools[pool] else {
                continue;
            };
            let blocks = state.set_aside(pool, self.driver.page_size(), &[], &mut { u64::MAX });
            if !blocks.is_empty() {
                drop(state);
                let finished = self.finish(stream);
                state = self.state.lock();
                self.release(&mut state, blocks, finished.is_ok());
                outcome = outcome.and(finished);
            }
        }
        self.unreserve_vacant(&mut state);
        outcome.map(|()| state)
    }

    /// Waits for the streams that last used the cache, and returns it to the driver.
    pub fn empty_cache(&self) -> Result<()> {
        drop(self.finish_waiting()?);
        self.release_all()?.budget = Budget::default();
        Ok(())
    }

    /// Gets memory that bypasses the cache from `allocate`, which answers `None` when there is too
    /// little, and counts it against the limit and in the statistics.
    pub fn allocate_uncached(
        &self,
        bytes: u64,
        allocate: impl Fn() -> Result<Option<u64>>,
    ) -> Result<u64> {
        let attempt = || -> Result<Option<u64>> {
            let mut state = self.state.lock();
            let fits = bytes <= self.driver.capacity() && state.fits_limit(bytes);
            let address = if fits { allocate()? } else { None };
            if address.is_some() {
                state.counters.add_reserved(bytes);
                state.counters.add_use(bytes);
            }
            Ok(address)
        };
        if let Some(address) = attempt()? {
            return Ok(address);
        }
        self.empty_cache()?;
        attempt()?.ok_or_else(|| self.out_of_memory(bytes))
    }

    pub fn remove_uncached(&self, bytes: u64) {
        let counters = &mut self.state.lock().counters;
        counters.reserved -= bytes;
        counters.in_use -= bytes;
    }

    pub fn set_limit(&self, limit: Option<u64>) {
        self.state.lock().limit = limit;
    }

    pub fn stats(&self) -> MemoryStats {
        let mut state = self.state.lock();
        state.collect(&self.driver);
        state.stats()
    }

    pub fn reset_peaks(&self) {
        let counters = &mut self.state.lock().counters;
        (counters.peak_in_use, counters.peak_reserved) = (counters.in_use, counters.reserved);
    }

    #[cold]
    fn out_of_memory(&self, requested: u64) -> StorageError {
        let state = self.state.lock();
        let MemoryStats { reserved, in_use, .. } = state.counters;
        match self.driver.available() {
            Ok(free) => StorageError::OutOfMemory {
                device: self.driver.device(),
                requested,
                in_use,
                cached: reserved - in_use,
                free,
                limit: state.limit,
            },
            Err(error) => error,
        }
    }
}
