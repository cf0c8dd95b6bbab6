//! The division of address space into blocks. Nothing here calls the driver.
//!
//! A segment of reserved addresses is a linked list of blocks with no gaps. Two neighbours are
//! never both free, or both vacant.

use std::{collections::BTreeSet, ops::Range};

use super::free_list::FreeList;

pub type BlockId = u32;
/// A set of segments whose free blocks serve the same requests.
pub type ArenaId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Handed out, or held aside by the allocator.
    Taken,
    /// Freed, but still in use by this many other streams.
    Waiting(u32),
    /// Ready for its arena's stream.
    Free,
    /// Addresses with no memory behind them, in whole pages.
    Vacant,
}

#[derive(Clone)]
pub struct Block {
    pub address: u64,
    pub size: u64,
    pub arena: ArenaId,
    pub state: State,
    pub before: Option<BlockId>,
    pub after: Option<BlockId>,
    /// Its place in the free list, while it is free.
    slot: u32,
}

impl Block {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }
}

#[derive(Default)]
pub struct Arena {
    pub free: FreeList,
    pub vacant: BTreeSet<BlockId>,
    pub segments: usize,
}

#[derive(Default)]
pub struct Heap {
    blocks: Vec<Block>,
    spare: Vec<BlockId>,
    pub arenas: Vec<Arena>,
}

/// Addresses to map so that a request fits.
pub struct Growth {
    pub vacancy: BlockId,
    pub range: Range<u64>,
}

impl std::ops::Index<BlockId> for Heap {
    type Output = Block;

    #[inline]
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id as usize]
    }
}

impl std::ops::IndexMut<BlockId> for Heap {
    #[inline]
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id as usize]
    }
}

impl Heap {
    /// Takes exactly `size` bytes from the best-fitting free block.
    #[inline]
    pub fn take(&mut self, arena: ArenaId, size: u64) -> Option<BlockId> {
        let id = self.arenas[arena].free.best_fit(size)?;
        self.unlist(id);
        if self[id].size > size {
            let rest = self.split(id, size);
            self.list(rest, State::Free);
        }
        Some(id)
    }

    /// Takes a range out of a free or vacant block.
    pub fn take_range(&mut self, mut id: BlockId, range: Range<u64>) -> BlockId {
        let Block { address, state, .. } = self[id];
        self.unlist(id);
        if range.start > address {
            let head = id;
            id = self.split(head, range.start - address);
            self.list(head, state);
        }
        if range.end < self[id].range().end {
            let tail = self.split(id, range.end - range.start);
            self.list(tail, state);
        }
        id
    }

    /// Makes a block free or vacant, and merges it with neighbours that are the same. A neighbour
    /// that still waits for an event is not, and stays apart.
    #[inline]
    pub fn settle(&mut self, mut id: BlockId, state: State) {
        if let Some(before) = self.if_in(self[id].before, state) {
            self.unlist(before);
            self.join(before, id);
            id = before;
        }
        if let Some(after) = self.if_in(self[id].after, state) {
            self.unlist(after);
            self.join(id, after);
        }
        self.list(id, state);
    }

    #[inline]
    fn if_in(&self, neighbour: Option<BlockId>, state: State) -> Option<BlockId> {
        neighbour.filter(|&id| self[id].state == state)
    }

    /// Adds a vacant segment, and returns its one block.
    pub fn add_segment(&mut self, arena: ArenaId, address: u64, size: u64) -> BlockId {
        let (state, before, after) = (State::Taken, None, None);
        let id = self.insert(Block { address, size, arena, state, before, after, slot: 0 });
        self.list(id, State::Vacant);
        self.arenas[arena].segments += 1;
        id
    }

    /// Removes the segments that are wholly vacant, and returns their addresses.
    pub fn remove_vacant_segments(&mut self) -> Vec<Range<u64>> {
        let vacant = self.arenas.iter().flat_map(|arena| arena.vacant.iter().copied());
        let whole: Vec<_> =
            vacant.filter(|&id| self[id].before.or(self[id].after).is_none()).collect();
        let remove = |id| {
            self.unlist(id);
            self.spare.push(id);
            let arena = self[id].arena;
            self.arenas[arena].segments -= 1;
            self[id].range()
        };
        whole.into_iter().map(remove).collect()
    }

    /// The growth that maps the least, for a request that no free block holds.
    pub fn cheapest_growth(&self, arena: ArenaId, size: u64, page: u64) -> Option<Growth> {
        let growths =
            self.arenas[arena].vacant.iter().filter_map(|&id| self.growth(id, size, page));
        growths
            .min_by_key(|growth| (growth.range.end - growth.range.start, self[growth.vacancy].size))
    }

    /// Extends the larger free neighbour of a vacancy into it, or fills it to join the two.
    pub fn growth(&self, vacancy: BlockId, size: u64, page: u64) -> Option<Growth> {
        let block = &self[vacancy];
        let free = |side| self.if_in(side, State::Free).map_or(0, |id| self[id].size);
        let (before, after) = (free(block.before), free(block.after));
        if before + block.size + after < size {
            return None;
        }
        let bytes = (size - before.max(after)).next_multiple_of(page).min(block.size);
        let room = block.size - bytes;
        let offset = match (block.before, block.after) {
            // From the middle a segment can grow both ways. Two buffers that replace each other
            // while they grow then take one end each, and leave no hole.
            (None, None) => room / 2 / page * page,
            (None, Some(_)) => room,
            _ if after > before => room,
            _ => 0,
        };
        let start = block.address + offset;
        Some(Growth { vacancy, range: start..start + bytes })
    }

    #[inline]
    fn insert(&mut self, block: Block) -> BlockId {
        match self.spare.pop() {
            Some(id) => {
                self[id] = block;
                id
            }
            None => {
                self.blocks.push(block);
                self.blocks.len() as BlockId - 1
            }
        }
    }

    /// Cuts a taken block after `size` bytes, and returns the rest.
    #[inline]
    fn split(&mut self, id: BlockId, size: u64) -> BlockId {
        let whole = self[id].clone();
        let (address, before) = (whole.address + size, Some(id));
        let rest = self.insert(Block { address, size: whole.size - size, before, ..whole });
        if let Some(after) = whole.after {
            self[after].before = Some(rest);
        }
        let block = &mut self[id];
        (block.size, block.after) = (size, Some(rest));
        rest
    }

    #[inline]
    fn join(&mut self, first: BlockId, second: BlockId) {
        let Block { size, after, .. } = self[second];
        self[first].size += size;
        self[first].after = after;
        if let Some(after) = after {
            self[after].before = Some(first);
        }
        self.spare.push(second);
    }

    #[inline]
    fn list(&mut self, id: BlockId, state: State) {
        let block = &mut self.blocks[id as usize];
        let arena = &mut self.arenas[block.arena];
        block.state = state;
        if state == State::Free {
            block.slot = arena.free.insert(id, block.size);
        } else {
            arena.vacant.insert(id);
        }
    }

    #[inline]
    fn unlist(&mut self, id: BlockId) {
        let Block { size, arena, slot, .. } = self[id];
        if std::mem::replace(&mut self[id].state, State::Taken) == State::Vacant {
            self.arenas[arena].vacant.remove(&id);
        } else if let Some(moved) = self.arenas[arena].free.remove(size, slot) {
            self[moved].slot = slot;
        }
    }

    /// Checks the links and lists, and returns every block.
    #[cfg(test)]
    pub fn audit(&self) -> Vec<&Block> {
        let spare: BTreeSet<_> = self.spare.iter().collect();
        let ids = || (0..self.blocks.len() as BlockId).filter(|id| !spare.contains(id));
        for id in ids() {
            let Some(after) = self[id].after else { continue };
            assert_eq!((self[after].before, self[after].address), (Some(id), self[id].range().end));
            let mergeable = matches!(self[id].state, State::Free | State::Vacant);
            assert!(!mergeable || self[id].state != self[after].state, "unmerged neighbours");
        }
        for (index, arena) in self.arenas.iter().enumerate() {
            let all = |state| -> BTreeSet<_> {
                ids().filter(|&id| (self[id].arena, self[id].state) == (index, state)).collect()
            };
            assert_eq!(all(State::Free), arena.free.blocks_from(0).collect());
            assert_eq!(all(State::Vacant), arena.vacant);
        }
        ids().map(|id| &self[id]).collect()
    }
}
