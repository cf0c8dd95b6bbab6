/// What an allocator holds, in bytes.
///
/// `reserved` is the sum of `in_use`, `waiting`, `held_by_graphs` and `cached`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Taken from the driver.
    pub reserved: u64,
    /// Held by storage and scratch. Each request is rounded up to 256.
    pub in_use: u64,
    /// Freed, and not yet seen to be finished with by the other streams that used it.
    pub waiting: u64,
    /// Kept for the intermediate results of live graphs.
    pub held_by_graphs: u64,
    /// Ready for reuse.
    pub cached: u64,
    /// The highest `reserved` since the peaks were reset.
    pub peak_reserved: u64,
    /// The highest `in_use` since the peaks were reset.
    pub peak_in_use: u64,
    /// How many requests have been served.
    pub allocations: u64,
    /// How many bytes have been taken from the driver in all. In a warm loop this stands still.
    pub total_mapped: u64,
}

impl MemoryStats {
    #[inline]
    pub(super) fn add_use(&mut self, bytes: u64) {
        self.allocations += 1;
        self.in_use += bytes;
        self.peak_in_use = self.peak_in_use.max(self.in_use);
    }

    pub(super) fn add_reserved(&mut self, bytes: u64) {
        self.total_mapped += bytes;
        self.reserved += bytes;
        self.peak_reserved = self.peak_reserved.max(self.reserved);
    }
}
