//! Freed pinned buffers by size class. Pinning is so slow that they are kept whole.

use std::collections::{BTreeMap, VecDeque};

const SMALLEST: usize = 4096;
/// How many busy buffers a request passes over before it gives up.
const PROBES: usize = 8;

/// The size class of a request: four to each doubling, so under a quarter is wasted.
pub fn capacity_for(len: usize) -> Option<usize> {
    let len = len.max(SMALLEST);
    len.checked_next_multiple_of(1 << (len.ilog2() - 2)).filter(|&n| n <= isize::MAX as usize)
}

pub struct PinnedCache<Buffer> {
    /// Oldest first.
    classes: BTreeMap<usize, VecDeque<Buffer>>,
    bytes: usize,
}

impl<Buffer> PinnedCache<Buffer> {
    pub const fn new() -> Self {
        PinnedCache { classes: BTreeMap::new(), bytes: 0 }
    }

    pub fn put(&mut self, capacity: usize, buffer: Buffer) {
        self.classes.entry(capacity).or_default().push_back(buffer);
        self.bytes += capacity;
    }

    /// An idle buffer of this class. Busy ones go to the back, so a slow stream blocks no other.
    pub fn take(&mut self, capacity: usize, is_idle: impl Fn(&Buffer) -> bool) -> Option<Buffer> {
        let class = self.classes.get_mut(&capacity)?;
        for _ in 0..PROBES.min(class.len()) {
            if let Some(buffer) = class.pop_front_if(|buffer| is_idle(buffer)) {
                self.bytes -= capacity;
                return Some(buffer);
            }
            class.rotate_left(1);
        }
        None
    }

    /// Removes idle buffers, the largest first, until `bytes` are left or no more are found.
    pub fn shrink_to(&mut self, bytes: usize, is_idle: impl Fn(&Buffer) -> bool) -> Vec<Buffer> {
        let mut removed = Vec::new();
        for capacity in self.classes.keys().rev().copied().collect::<Vec<_>>() {
            while self.bytes > bytes
                && let Some(buffer) = self.take(capacity, &is_idle)
            {
                removed.push(buffer);
            }
        }
        removed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_waste_under_a_quarter() {
        for len in (SMALLEST..1 << 20).step_by(997) {
            assert!((len..len + len / 4).contains(&capacity_for(len).unwrap()));
        }
        assert_eq!([capacity_for(1), capacity_for(usize::MAX)], [Some(SMALLEST), None]);
    }

    #[test]
    fn busy_buffers_are_neither_reused_nor_removed_nor_in_the_way() {
        let mut cache = PinnedCache::new();
        for is_idle in [false; PROBES + 1].into_iter().chain([true, true]) {
            cache.put(SMALLEST, is_idle);
        }
        assert_eq!(cache.take(2 * SMALLEST, |&idle| idle), None);
        assert_eq!((0..2).find_map(|_| cache.take(SMALLEST, |&idle| idle)), Some(true));
        assert_eq!(cache.shrink_to(0, |&idle| idle), [true]);
        assert_eq!(cache.shrink_to(SMALLEST, |_| true).len(), PROBES);
    }
}
