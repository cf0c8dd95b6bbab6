//! Rows to select from, and where the results go.

use super::{
    order::KeyOrder,
    rows::{Sink, Source},
};
use crate::sequence::batches;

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
        batches(self.first_row, self.rows, rows).map(move |(first_row, rows)| Job {
            first_row,
            rows,
            ..self
        })
    }
}
