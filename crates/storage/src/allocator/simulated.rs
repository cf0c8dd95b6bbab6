//! A GPU whose streams finish their work in any order, and that panics when memory is handed out
//! or unmapped while some of that work still uses it.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Mutex, MutexGuard},
};

use super::Driver;
use crate::{Device, Result, StorageError, lock::lock};

pub const STREAMS: usize = 4;
pub const PAGE: u64 = 2 << 20;

pub struct Simulated {
    capacity: u64,
    machine: Mutex<Machine>,
}

/// A stream, and how many kernels had been queued on it.
type Event = (usize, u64);

pub struct Machine {
    queued: [u64; STREAMS],
    finished: [u64; STREAMS],
    /// The memory of each kernel that has not finished.
    running: Vec<(Event, Range<u64>)>,
    /// Ends by their starts: of what is handed out, mapped and reserved.
    pub live: BTreeMap<u64, u64>,
    mapped: BTreeMap<u64, u64>,
    pub reserved: BTreeMap<u64, u64>,
    pub mapped_bytes: u64,
    next_address: u64,
    random: fastrand::Rng,
    pub failure_rate: f32,
    pub failures: u64,
    /// Makes every event claim to be complete.
    pub events_lie: bool,
    /// Events recorded, polled and waited for.
    pub event_calls: u64,
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

fn touches(ranges: &BTreeMap<u64, u64>, range: &Range<u64>) -> bool {
    ranges.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
}

fn covers(ranges: &BTreeMap<u64, u64>, range: &Range<u64>) -> bool {
    let mut reached = range.end;
    for (&start, &end) in ranges.range(..range.end).rev() {
        if end < reached || reached <= range.start {
            break;
        }
        reached = start;
    }
    reached <= range.start
}

impl Simulated {
    pub fn new(capacity: u64, seed: u64) -> Simulated {
        let machine = Machine {
            queued: [0; STREAMS],
            finished: [0; STREAMS],
            running: Vec::new(),
            live: BTreeMap::new(),
            mapped: BTreeMap::new(),
            reserved: BTreeMap::new(),
            mapped_bytes: 0,
            next_address: PAGE,
            random: fastrand::Rng::with_seed(seed),
            failure_rate: 0.0,
            failures: 0,
            events_lie: false,
            event_calls: 0,
        };
        Simulated { capacity, machine: Mutex::new(machine) }
    }

    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        lock(&self.machine)
    }

    fn unless_failing(&self) -> Result<MutexGuard<'_, Machine>> {
        let mut machine = self.machine();
        if machine.random.f32() < machine.failure_rate {
            machine.failures += 1;
            return Err(StorageError::Driver { call: "simulated", code: 999, message: "injected" });
        }
        Ok(machine)
    }

    fn event_call(&self) -> Result<MutexGuard<'_, Machine>> {
        let mut machine = self.unless_failing()?;
        machine.event_calls += 1;
        Ok(machine)
    }
}

impl Machine {
    /// Checks that `stream` can safely be given this memory.
    pub fn hand_out(&mut self, stream: usize, range: Range<u64>) {
        assert!(covers(&self.mapped, &range), "handed out without memory behind it");
        assert!(!touches(&self.live, &range), "handed out twice");
        let used = |((user, _), used): &(Event, _)| *user != stream && overlap(used, &range);
        assert!(!self.running.iter().any(used), "handed out while another stream uses it");
        self.live.insert(range.start, range.end);
    }

    pub fn launch(&mut self, stream: usize, range: Range<u64>) {
        assert!(covers(&self.mapped, &range), "launched on unmapped memory");
        self.queued[stream] += 1;
        self.running.push(((stream, self.queued[stream]), range));
    }

    pub fn advance(&mut self, stream: usize, kernels: u64) {
        let finished = self.queued[stream].min(self.finished[stream] + kernels);
        self.finished[stream] = finished;
        self.running.retain(|&((user, number), _)| user != stream || number > finished);
    }

    pub fn is_idle(&self, stream: usize) -> bool {
        self.finished[stream] == self.queued[stream]
    }
}

impl Driver for Simulated {
    type Stream = usize;
    type Event = Event;

    fn device(&self) -> Device {
        Device::Cuda(0)
    }

    fn page_size(&self) -> u64 {
        PAGE
    }

    fn capacity(&self) -> u64 {
        self.capacity
    }

    fn available(&self) -> Result<u64> {
        Ok(self.capacity - self.unless_failing()?.mapped_bytes)
    }

    fn reserve(&self, bytes: u64) -> Result<Option<u64>> {
        let mut machine = self.unless_failing()?;
        let address = machine.next_address;
        machine.next_address += bytes;
        machine.reserved.insert(address, address + bytes);
        Ok(Some(address))
    }

    fn unreserve(&self, address: u64, bytes: u64) {
        let mut machine = self.machine();
        assert!(!touches(&machine.mapped, &(address..address + bytes)));
        assert_eq!(machine.reserved.remove(&address), Some(address + bytes));
    }

    fn map(&self, address: u64, bytes: u64) -> Result<bool> {
        let mut machine = self.unless_failing()?;
        let range = address..address + bytes;
        assert!(bytes > 0 && bytes.is_multiple_of(PAGE) && address.is_multiple_of(PAGE));
        assert!(covers(&machine.reserved, &range) && !touches(&machine.mapped, &range));
        if machine.mapped_bytes + bytes > self.capacity {
            return Ok(false);
        }
        machine.mapped_bytes += bytes;
        machine.mapped.insert(range.start, range.end);
        Ok(true)
    }

    fn unmap(&self, address: u64, bytes: u64) {
        let mut machine = self.machine();
        let range = address..address + bytes;
        assert!(!touches(&machine.live, &range), "unmapped while handed out");
        let used = machine.running.iter().any(|(_, used)| overlap(used, &range));
        assert!(!used, "unmapped while another stream uses it");
        assert_eq!(machine.mapped.remove(&address), Some(range.end), "not one whole mapping");
        machine.mapped_bytes -= bytes;
    }

    fn record(&self, stream: usize) -> Result<Event> {
        Ok((stream, self.event_call()?.queued[stream]))
    }

    fn is_complete(&self, &(stream, number): &Event) -> Result<bool> {
        let machine = self.event_call()?;
        Ok(machine.events_lie || machine.finished[stream] >= number)
    }

    fn wait(&self, &(stream, number): &Event) -> Result<()> {
        let mut machine = self.event_call()?;
        let remaining = number.saturating_sub(machine.finished[stream]);
        machine.advance(stream, remaining);
        Ok(())
    }

    fn is_idle(&self, stream: usize) -> Result<bool> {
        Ok(self.event_call()?.is_idle(stream))
    }
}
