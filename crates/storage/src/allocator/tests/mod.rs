mod cases;
mod fragmentation;
mod model;
mod traces;

use std::ops::Range;

use super::{
    ALIGNMENT, Allocation, Allocator, PoolId,
    heap::State,
    simulated::{Machine, STREAMS, Simulated},
};
use crate::Result;

const MIB: u64 = 1 << 20;

/// An allocator on a simulated device that is told of everything handed out and used.
struct Rig {
    allocator: Allocator<Simulated>,
    pools: [PoolId; STREAMS],
}

#[derive(Debug)]
struct Buffer {
    allocation: Allocation,
    range: Range<u64>,
    home: usize,
    other_users: Vec<usize>,
}

impl Rig {
    fn new(capacity: u64, seed: u64) -> Rig {
        let allocator = Allocator::new(Simulated::new(capacity, seed));
        Rig { pools: std::array::from_fn(|stream| allocator.add_stream_pool(stream)), allocator }
    }

    fn machine(&self) -> std::sync::MutexGuard<'_, Machine> {
        self.allocator.driver.machine()
    }

    /// Allocates a buffer, and queues a kernel that uses it.
    fn allocate(&self, stream: usize, bytes: u64) -> Result<Buffer> {
        self.allocate_from(self.pools[stream], stream, bytes)
    }

    fn allocate_from(&self, pool: PoolId, home: usize, bytes: u64) -> Result<Buffer> {
        let allocation = self.allocator.allocate(pool, bytes)?;
        assert!(allocation.address.is_multiple_of(ALIGNMENT));
        let range = allocation.address..allocation.address + bytes.next_multiple_of(ALIGNMENT);
        self.machine().hand_out(home, range.clone());
        let mut buffer = Buffer { allocation, range, home, other_users: Vec::new() };
        self.launch(home, &mut buffer);
        Ok(buffer)
    }

    fn launch(&self, stream: usize, buffer: &mut Buffer) {
        self.machine().launch(stream, buffer.range.clone());
        if stream != buffer.home && !buffer.other_users.contains(&stream) {
            buffer.other_users.push(stream);
        }
    }

    fn free(&self, buffer: Buffer) {
        self.machine().live.remove(&buffer.range.start);
        self.allocator.free(&buffer.allocation, &buffer.other_users);
    }

    /// Checks the blocks and the statistics against each other and against the device.
    fn audit(&self) {
        let mut state = self.allocator.state.lock();
        state.merge_recent();
        let (blocks, stats, machine) = (state.heap.audit(), state.stats(), self.machine());
        let total = |wanted: fn(State) -> bool| -> u64 {
            blocks.iter().filter(|block| wanted(block.state)).map(|block| block.size).sum()
        };
        let span = |(start, end): (&u64, &u64)| end - start;
        assert_eq!(stats.in_use, machine.live.iter().map(span).sum());
        assert_eq!(stats.in_use, total(|state| state == State::Taken));
        assert_eq!(stats.waiting, total(|state| matches!(state, State::Waiting(_))));
        assert_eq!(stats.cached + stats.held_by_graphs, total(|state| state == State::Free));
        assert_eq!(stats.reserved, machine.mapped_bytes);
        assert_eq!(total(|_| true), machine.reserved.iter().map(span).sum());
        assert!(stats.peak_in_use >= stats.in_use && stats.peak_reserved >= stats.reserved);
    }

    /// With every buffer freed, checks that all memory and addresses go back to the device.
    fn assert_nothing_lost(&self) {
        self.machine().failure_rate = 0.0;
        self.allocator.empty_cache().unwrap();
        self.audit();
        assert_eq!(self.allocator.stats().reserved, 0);
        assert!(self.machine().reserved.is_empty());
    }
}
