//! What a stream notes while it captures a graph.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use super::{DeviceMemory, lock, usage::Access};
use crate::{Result, StorageError, allocator::PoolId};

/// The state of a stream that is kept for captures. Outside of one, it refuses all work.
#[derive(Default)]
pub(super) struct Capture(Mutex<Option<Recording>>);

pub(super) struct Recording {
    pub pool: PoolId,
    /// Memory allocated in the capture. What is dropped in it can be reused by its later work.
    temporary: HashMap<u64, Weak<DeviceMemory>>,
    held: HashMap<u64, Held>,
}

/// Memory that a graph keeps alive.
pub(super) struct Held {
    pub memory: Arc<DeviceMemory>,
    pub access: Access,
    /// Whether it was allocated in the capture.
    pub is_result: bool,
}

impl Capture {
    pub fn begin(&self, pool: PoolId) {
        *lock(&self.0) = Some(Recording { pool, temporary: HashMap::new(), held: HashMap::new() });
    }

    /// Runs `work` if the capture is under way, and keeps it from ending meanwhile.
    pub fn with<R>(&self, work: impl FnOnce(&mut Recording) -> Result<R>) -> Result<R> {
        work(lock(&self.0).as_mut().ok_or(StorageError::CaptureEnded)?)
    }

    /// Refuses further work, and returns the memory that the graph uses and that is still alive.
    pub fn end(&self) -> Vec<Held> {
        let Some(recording) = lock(&self.0).take() else { return Vec::new() };
        let results = recording.temporary.values().filter_map(Weak::upgrade).map(Held::result);
        results.chain(recording.held.into_values()).collect()
    }
}

impl Held {
    fn result(memory: Arc<DeviceMemory>) -> Held {
        Held { memory, access: Access::Write, is_result: true }
    }
}

impl Recording {
    /// Notes new memory. If it is `in_pool`, it stays reserved for the graph even when dropped.
    pub fn adopt(&mut self, memory: &Arc<DeviceMemory>, in_pool: bool) {
        if in_pool {
            self.temporary.insert(memory.address, Arc::downgrade(memory));
        } else {
            self.held.insert(memory.address, Held::result(memory.clone()));
        }
    }

    pub fn declare(&mut self, memory: &Arc<DeviceMemory>, access: Access) {
        if !self.temporary.contains_key(&memory.address) {
            let external = || Held { memory: memory.clone(), access, is_result: false };
            let held = self.held.entry(memory.address).or_insert_with(external);
            held.access = held.access.max(access);
        }
    }
}
