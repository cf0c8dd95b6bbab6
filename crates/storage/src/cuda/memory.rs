use std::sync::{Arc, Mutex};

use super::{
    Queue, Target,
    driver::{call, fetch},
    lock,
    usage::{Access, Usage},
};
use crate::Result;

pub(crate) struct DeviceMemory {
    pub address: u64,
    pub home: &'static Queue,
    pub(super) usage: Mutex<Usage>,
    owner: Option<Box<dyn Send + Sync>>,
}

impl DeviceMemory {
    pub fn new(target: &Target, bytes: usize) -> Result<Arc<DeviceMemory>> {
        let home = target.stream.queue;
        let (address, owner) = match &target.allocator {
            Some(allocator) => {
                let block = allocator.allocate(bytes, &target.stream)?;
                (block.address, Some(block.owner))
            }
            None => {
                let _bound = home.gpu.bind()?;
                // SAFETY: the context is current and the stream is live.
                (unsafe { fetch!(cuMemAllocAsync(bytes, home.handle))? }, None)
            }
        };
        Ok(Arc::new(DeviceMemory { address, home, usage: Mutex::new(Usage::new(home)), owner }))
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        let Ok(_bound) = self.home.gpu.bind() else { return };
        if lock(&self.usage).order(self.home.now(), Access::Write).is_ok() && self.owner.is_none() {
            // SAFETY: the stream is ordered after every use of the memory.
            let _ = unsafe { call!(cuMemFreeAsync(self.address, self.home.handle)) };
        }
    }
}
