//! Freed blocks that other streams may still be using.

use std::collections::VecDeque;

use super::{Driver, heap::BlockId};

/// A line of events for each stream, so that a slow stream holds up only its own.
pub struct Waiting<D: Driver> {
    lines: Vec<Line<D>>,
}

struct Line<D: Driver> {
    stream: D::Stream,
    /// Oldest first, which is the order in which they complete.
    recorded: VecDeque<(D::Event, Vec<BlockId>)>,
    /// Blocks for which recording has failed so far. Any later event serves as well.
    unrecorded: Vec<BlockId>,
}

impl<D: Driver> Line<D> {
    fn record(&mut self, driver: &D) {
        if !self.unrecorded.is_empty()
            && let Ok(event) = driver.record(self.stream)
        {
            self.recorded.push_back((event, std::mem::take(&mut self.unrecorded)));
        }
    }
}

impl<D: Driver> Waiting<D> {
    pub fn new() -> Self {
        Waiting { lines: Vec::new() }
    }

    /// Holds `block` until the work queued so far on `stream` has finished.
    pub fn add(&mut self, driver: &D, stream: D::Stream, block: BlockId) {
        let index = self.lines.iter().position(|line| line.stream == stream).unwrap_or_else(|| {
            self.lines.push(Line { stream, recorded: VecDeque::new(), unrecorded: Vec::new() });
            self.lines.len() - 1
        });
        self.lines[index].unrecorded.push(block);
        self.lines[index].record(driver);
    }

    /// Returns a block once for each of its streams that is found to have finished with it.
    pub fn poll(&mut self, driver: &D) -> Vec<BlockId> {
        let mut finished = Vec::new();
        self.lines.retain_mut(|line| {
            line.record(driver);
            let complete = |(event, _): &mut _| matches!(driver.is_complete(event), Ok(true));
            while let Some((_, blocks)) = line.recorded.pop_front_if(complete) {
                finished.extend(blocks);
            }
            !line.recorded.is_empty() || !line.unrecorded.is_empty()
        });
        finished
    }

    /// The last event of each stream.
    pub fn newest_events(&self) -> Vec<D::Event> {
        self.lines.iter().filter_map(|line| Some(line.recorded.back()?.0.clone())).collect()
    }
}
