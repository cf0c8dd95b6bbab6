//! How much more memory than it needs the allocator may hold.

/// The allowance for a small program, which should never pay for moving memory about.
const LEAST_ALLOWANCE: u64 = 32 << 20;
/// The allowance is the peak need over this.
const PEAK_PER_ALLOWANCE: u64 = 16;
/// The allowance grows by the bytes trimmed over this, if they move within a pool.
const MOVED_PER_ALLOWANCE: u64 = 128;
/// Another stream is likely to want its memory back, so taking it is given up much sooner.
const TAKEN_PER_ALLOWANCE: u64 = 2;

/// Growing past the peak need plus an allowance first trims cached memory that is in the wrong
/// place. Each trim raises the allowance a little, so a loop that really needs more stops trimming.
#[derive(Default)]
pub struct Budget {
    peak_need: u64,
    earned: u64,
}

impl Budget {
    #[inline]
    pub fn note_need(&mut self, bytes: u64) {
        self.peak_need = self.peak_need.max(bytes);
    }

    pub fn note_trim(&mut self, bytes: u64, within_pool: bool) {
        self.earned += bytes / if within_pool { MOVED_PER_ALLOWANCE } else { TAKEN_PER_ALLOWANCE };
    }

    /// How far `reserved` bytes are over the budget.
    pub fn excess(&self, reserved: u64) -> u64 {
        let allowance = self.peak_need / PEAK_PER_ALLOWANCE + self.earned;
        reserved.saturating_sub(self.peak_need + allowance.max(LEAST_ALLOWANCE))
    }
}
