//! Which algorithm rows get, as a pure function of their sizes.

/// Every number that the choice depends on.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub work_per_thread: usize,
    pub chunk_bytes: usize,
}

pub const TUNING: Tuning = Tuning { work_per_thread: 1 << 18, chunk_bytes: 4 << 10 };
