//! Rows to select from, and where the results go.

use super::{
    order::KeyOrder,
    rows::{Sink, Source},
};

shared_with_device! {
    includes: ["order", "rows"];
    structs {
        /// A selection over `rows` rows from `first_row`.
        struct Job {
            source: Source,
            order: KeyOrder,
            sink: Sink,
            first_row: u64,
            rows: u64,
            k: u64,
            /// Whether a top-k orders its results by key.
            sorted: u32,
        }
    }
}

impl Job {
    /// This job in batches of at most `rows` rows.
    pub fn batches(self, rows: u64) -> impl Iterator<Item = Job> {
        (0..self.rows).step_by(rows as usize).map(move |before| Job {
            first_row: self.first_row + before,
            rows: rows.min(self.rows - before),
            ..self
        })
    }
}
