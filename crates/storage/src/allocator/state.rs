//! Everything behind the allocator's lock. Nothing here waits for the GPU.

use std::{collections::BTreeMap, ops::Range};

use smallvec::SmallVec;

use super::{
    Allocation, Driver, MemoryStats, PoolId, SMALL_LIMIT,
    budget::Budget,
    heap::{ArenaId, BlockId, Growth, Heap, State as BlockState},
    waiting::Waiting,
};
use crate::Result;

const RECENT_BLOCKS: usize = 8;
const SMALL_SEGMENT: u64 = 1 << 30;
/// Memory is mapped in chunks, which can only be unmapped whole. Fewer are quicker to map, and
/// smaller ones strand less.
const CHUNKS_PER_GROWTH: u64 = 16;
const LARGEST_CHUNK: u64 = 32 << 20;

/// Whom a pool's free blocks belong to.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner<Stream> {
    Stream(Stream),
    /// A graph, which may use them at any time.
    Graph,
    /// Nobody, once this stream has finished the last replay of a dropped graph.
    Retired(Stream),
}

pub struct State<D: Driver> {
    pub heap: Heap,
    /// Pool `n` has arena `2n` for small requests and `2n + 1` for large ones.
    pub pools: Vec<Owner<D::Stream>>,
    pub waiting: Waiting<D>,
    /// Blocks just freed, and not yet merged: a loop asks for the same sizes again.
    recent: SmallVec<[BlockId; RECENT_BLOCKS]>,
    /// The size of the chunk at each mapped address.
    chunks: BTreeMap<u64, u64>,
    pub budget: Budget,
    pub limit: Option<u64>,
    /// All but `cached` and `held_by_graphs`, which `stats` works out.
    pub counters: MemoryStats,
}

#[inline]
pub fn arena_for(pool: PoolId, size: u64) -> ArenaId {
    2 * pool.0 + usize::from(size > SMALL_LIMIT)
}

impl<D: Driver> State<D> {
    pub fn new() -> Self {
        State {
            heap: Heap::default(),
            pools: Vec::new(),
            waiting: Waiting::new(),
            recent: SmallVec::new(),
            chunks: BTreeMap::new(),
            budget: Budget::default(),
            limit: None,
            counters: MemoryStats::default(),
        }
    }

    pub fn add_pool(&mut self, owner: Owner<D::Stream>) -> PoolId {
        let unused = |pool: usize| {
            matches!(self.pools[pool], Owner::Retired(_))
                && self.heap.arenas[2 * pool..][..2].iter().all(|arena| arena.segments == 0)
        };
        if let Some(pool) = (0..self.pools.len()).find(|&pool| unused(pool)) {
            self.pools[pool] = owner;
            return PoolId(pool);
        }
        self.pools.push(owner);
        self.heap.arenas.resize_with(2 * self.pools.len(), Default::default);
        PoolId(self.pools.len() - 1)
    }

    pub fn stats(&self) -> MemoryStats {
        let arenas = self.heap.arenas.iter().enumerate();
        let of_graphs = arenas.filter(|(arena, _)| self.pools[arena / 2] == Owner::Graph);
        let held_by_graphs = of_graphs.map(|(_, arena)| arena.free.bytes()).sum();
        let MemoryStats { reserved, in_use, waiting, .. } = self.counters;
        let cached = reserved - in_use - waiting - held_by_graphs;
        MemoryStats { held_by_graphs, cached, ..self.counters }
    }

    #[inline]
    pub fn take(&mut self, arena: ArenaId, size: u64) -> Option<Allocation> {
        let fits =
            |&block: &BlockId| self.heap[block].size == size && self.heap[block].arena == arena;
        let block = match self.recent.iter().rposition(fits) {
            Some(index) => self.recent.swap_remove(index),
            None => self.take_best_fit(arena, size)?,
        };
        self.counters.add_use(size);
        self.budget.note_need(self.counters.in_use);
        Some(Allocation { address: self.heap[block].address, block })
    }

    fn take_best_fit(&mut self, arena: ArenaId, size: u64) -> Option<BlockId> {
        self.merge_recent();
        self.heap.take(arena, size)
    }

    pub fn merge_recent(&mut self) {
        while let Some(block) = self.recent.pop() {
            self.heap.settle(block, BlockState::Free);
        }
    }

    #[inline]
    pub fn free(&mut self, driver: &D, block: BlockId, users: &[D::Stream]) {
        self.counters.in_use -= self.heap[block].size;
        if !users.is_empty() {
            self.hold_for(driver, block, users);
        } else if self.recent.len() < RECENT_BLOCKS {
            self.recent.push(block);
        } else {
            self.heap.settle(block, BlockState::Free);
        }
    }

    #[inline(never)]
    fn hold_for(&mut self, driver: &D, block: BlockId, users: &[D::Stream]) {
        self.counters.waiting += self.heap[block].size;
        self.heap[block].state = BlockState::Waiting(users.len() as u32);
        users.iter().for_each(|&stream| self.waiting.add(driver, stream, block));
    }

    /// Merges the recent blocks, and the waiting ones whose events have all completed.
    pub fn collect(&mut self, driver: &D) {
        self.merge_recent();
        for block in self.waiting.poll(driver) {
            if let BlockState::Waiting(streams @ 2..) = &mut self.heap[block].state {
                *streams -= 1;
            } else {
                self.counters.waiting -= self.heap[block].size;
                self.heap.settle(block, BlockState::Free);
            }
        }
    }

    pub fn fits_limit(&self, more: u64) -> bool {
        self.limit.is_none_or(|limit| self.counters.reserved + more <= limit)
    }

    /// Takes a free block, mapping more memory if there is none. `None` means out of memory.
    pub fn take_or_grow(
        &mut self,
        driver: &D,
        pool: PoolId,
        size: u64,
    ) -> Result<Option<Allocation>> {
        let (arena, page) = (arena_for(pool, size), driver.page_size());
        if let Some(allocation) = self.take(arena, size) {
            return Ok(Some(allocation));
        }
        let mut growth = self.heap.cheapest_growth(arena, size, page);
        if growth.is_none() {
            let bytes = if size > SMALL_LIMIT { driver.capacity() } else { SMALL_SEGMENT };
            let bytes = bytes.next_multiple_of(page);
            let Some(address) = driver.reserve(bytes)? else { return Ok(None) };
            let vacancy = self.heap.add_segment(arena, address, bytes);
            growth = self.heap.growth(vacancy, size, page);
        }
        if let Some(growth) = growth {
            self.grow(driver, growth)?;
        }
        Ok(self.take(arena, size))
    }

    /// Maps all of the range, or none of it.
    fn grow(&mut self, driver: &D, Growth { vacancy, range }: Growth) -> Result<()> {
        let (bytes, page) = (range.end - range.start, driver.page_size());
        if !self.fits_limit(bytes) {
            return Ok(());
        }
        let chunk = (bytes / CHUNKS_PER_GROWTH).clamp(1, LARGEST_CHUNK).next_multiple_of(page);
        for address in range.clone().step_by(chunk as usize) {
            let size = chunk.min(range.end - address);
            match driver.map(address, size) {
                Ok(true) => self.chunks.insert(address, size),
                failed => {
                    self.unmap_chunks(driver, range.start..address);
                    return failed.map(drop);
                }
            };
        }
        self.counters.add_reserved(bytes);
        let block = self.heap.take_range(vacancy, range);
        self.heap.settle(block, BlockState::Free);
        Ok(())
    }

    /// Takes whole chunks out of a pool's free blocks, other than `spared`, until they add up to
    /// `wanted`, which is reduced by their size.
    pub fn set_aside(
        &mut self,
        pool: usize,
        page: u64,
        spared: &[Option<BlockId>],
        wanted: &mut u64,
    ) -> Vec<BlockId> {
        let arenas = self.heap.arenas[2 * pool..][..2].iter();
        let free = arenas.flat_map(|arena| arena.free.blocks_from(page));
        let candidates: Vec<_> = free.filter(|&block| !spared.contains(&Some(block))).collect();
        let mut taken = Vec::new();
        for block in candidates {
            let free = self.heap[block].range();
            let mut chosen: Option<Range<u64>> = None;
            for (&address, &size) in self.chunks.range(free.clone()) {
                if *wanted == 0 || address + size > free.end {
                    break;
                }
                chosen.get_or_insert(address..address).end += size;
                *wanted = wanted.saturating_sub(size);
            }
            taken.extend(chosen.map(|range| self.heap.take_range(block, range)));
        }
        taken
    }

    /// Returns the memory of a block from `set_aside` to the driver.
    pub fn unmap(&mut self, driver: &D, block: BlockId) -> u64 {
        let size = self.heap[block].size;
        self.unmap_chunks(driver, self.heap[block].range());
        self.counters.reserved -= size;
        self.heap.settle(block, BlockState::Vacant);
        size
    }

    fn unmap_chunks(&mut self, driver: &D, range: Range<u64>) {
        for (address, size) in self.chunks.extract_if(range, |_, _| true) {
            driver.unmap(address, size);
        }
    }
}
