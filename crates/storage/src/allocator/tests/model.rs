//! Random programs. The simulated device panics at any unsafe reuse.

use fastrand::Rng;

use super::{Buffer, MIB, PoolId, Range, Rig, STREAMS};
use crate::StorageError;

const CAPACITY: u64 = 256 * MIB;
const MOST_BUFFERS: usize = 48;

struct Graph {
    pool: PoolId,
    stream: usize,
    memory: Vec<Range<u64>>,
}

struct Program<'a> {
    rig: &'a Rig,
    random: Rng,
    buffers: Vec<Buffer>,
    graph: Option<Graph>,
    served: u64,
    out_of_memory: u64,
}

impl<'a> Program<'a> {
    fn new(rig: &'a Rig, seed: u64) -> Self {
        let random = Rng::with_seed(seed);
        Program { rig, random, buffers: Vec::new(), graph: None, served: 0, out_of_memory: 0 }
    }

    fn step(&mut self) {
        let Program { rig, random, buffers, .. } = self;
        let stream = random.usize(..STREAMS);
        let chosen = (!buffers.is_empty()).then(|| random.usize(..buffers.len()));
        match (random.u32(..1000), chosen) {
            (..330, _) if buffers.len() < MOST_BUFFERS => {
                let buffer = self.allocate(self.rig.pools[stream], stream);
                self.buffers.extend(buffer);
            }
            (..630, Some(index)) => rig.free(buffers.swap_remove(index)),
            (..800, Some(index)) => rig.launch(stream, &mut buffers[index]),
            // Stream 0 is slow, and each of the others is faster than the last.
            (..985, _) => rig.machine().advance(stream, random.u64(..=1 + 8 * stream as u64)),
            (..997, _) => self.use_graph(stream),
            (997, _) => drop(rig.allocator.empty_cache()),
            (998, _) => rig.allocator.set_limit(random.bool().then(|| random.u64(CAPACITY / 2..))),
            _ => rig.allocator.set_limit(Some(random.u64(CAPACITY / 2..CAPACITY))),
        }
    }

    fn allocate(&mut self, pool: PoolId, stream: usize) -> Option<Buffer> {
        let bits =
            if self.random.bool() { self.random.u32(0..=20) } else { self.random.u32(20..=26) };
        let buffer = self.rig.allocate_from(pool, stream, self.random.u64(1..=1 << bits));
        match buffer {
            Ok(_) => self.served += 1,
            Err(StorageError::OutOfMemory { .. }) => self.out_of_memory += 1,
            Err(ref error) => assert!(matches!(error, StorageError::Driver { code: 999, .. })),
        }
        buffer.ok()
    }

    /// Captures a graph, replays it, or drops it.
    fn use_graph(&mut self, stream: usize) {
        let Some(graph) = &self.graph else {
            let pool = self.rig.allocator.add_graph_pool();
            let buffers: Vec<_> = (0..3).filter_map(|_| self.allocate(pool, stream)).collect();
            let memory = buffers.iter().map(|buffer| buffer.range.clone()).collect();
            buffers.into_iter().for_each(|buffer| self.rig.free(buffer));
            self.graph = Some(Graph { pool, stream, memory });
            return;
        };
        graph
            .memory
            .iter()
            .for_each(|range| self.rig.machine().launch(graph.stream, range.clone()));
        if stream == 0 {
            self.drop_graph();
        }
    }

    fn drop_graph(&mut self) {
        if let Some(graph) = self.graph.take() {
            self.rig.allocator.retire(graph.pool, graph.stream);
        }
    }

    fn finish(mut self) {
        self.drop_graph();
        self.buffers.into_iter().for_each(|buffer| self.rig.free(buffer));
    }
}

#[test]
fn a_million_random_steps_reuse_nothing_early_and_lose_nothing() {
    for (seed, failure_rate) in [(1, 0.0), (2, 0.002), (3, 0.02), (4, 0.2)] {
        let rig = Rig::new(CAPACITY, seed);
        rig.machine().failure_rate = failure_rate;
        let mut program = Program::new(&rig, seed);
        for step in 0..260_000 {
            program.step();
            if step % 250 == 0 {
                rig.audit();
            }
        }
        assert!(program.served > 40_000 && program.out_of_memory > 0);
        assert_eq!(program.served, rig.allocator.stats().allocations);
        assert_eq!(rig.machine().failures > 0, failure_rate > 0.0);
        program.finish();
        rig.assert_nothing_lost();
    }
}

#[test]
fn threads_share_one_allocator() {
    let rig = Rig::new(2 * CAPACITY, 5);
    rig.machine().failure_rate = 0.002;
    std::thread::scope(|scope| {
        for seed in 0..4 {
            let mut program = Program::new(&rig, seed);
            scope.spawn(move || {
                (0..20_000).for_each(|_| program.step());
                program.finish();
            });
        }
    });
    rig.assert_nothing_lost();
}

#[test]
#[should_panic(expected = "while another stream uses it")]
fn the_model_fails_if_blocks_merge_before_their_events_complete() {
    let rig = Rig::new(CAPACITY, 1);
    rig.machine().events_lie = true;
    let mut program = Program::new(&rig, 1);
    (0..10_000).for_each(|_| program.step());
}
