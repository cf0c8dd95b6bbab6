//! The allocator's driver on a real GPU: CUDA's virtual memory management, and events.

use super::{
    Event, Queue,
    driver::{call, completed, fetch, sys, unless_out_of_memory},
    gpu::{Bound, Gpu},
};
use crate::{Device, Result, allocator::Driver, cuda::driver::OutsideCapture};

pub(super) struct Pages {
    ordinal: u32,
    capacity: u64,
    /// `None` on the few devices that have no virtual memory management.
    page_size: Option<u64>,
}

impl Pages {
    pub fn new(ordinal: u32, handle: sys::CUdevice) -> Result<Pages> {
        use sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM as MINIMUM;

        // SAFETY: the handle is the driver's, and the properties outlive the call.
        let (capacity, page_size) = unsafe {
            let page_size = fetch!(cuMemGetAllocationGranularity(&properties(ordinal), MINIMUM));
            (fetch!(cuDeviceTotalMem_v2(handle))?, page_size.ok())
        };
        Ok(Pages { ordinal, capacity: capacity as u64, page_size: page_size.map(|n| n as u64) })
    }

    pub fn are_supported(&self) -> bool {
        self.page_size.is_some()
    }

    fn bind(&self) -> Result<(OutsideCapture, Bound)> {
        Gpu::get(self.ordinal)?.bind_outside_capture()
    }
}

fn properties(ordinal: u32) -> sys::CUmemAllocationProp {
    // SAFETY: zero is valid for every field, and is the default of those not set below.
    let mut properties: sys::CUmemAllocationProp = unsafe { std::mem::zeroed() };
    properties.type_ = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
    // SAFETY: a location is a type and an ordinal. Which cudarc feature is on decides whether
    // the second is a field or a union.
    properties.location = unsafe {
        let kind = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as u32;
        std::mem::transmute::<[u32; 2], sys::CUmemLocation>([kind, ordinal])
    };
    properties
}

impl Driver for Pages {
    type Stream = &'static Queue;
    type Event = Event;

    fn device(&self) -> Device {
        Device::Cuda(self.ordinal)
    }

    fn page_size(&self) -> u64 {
        self.page_size.unwrap_or(self.capacity)
    }

    #[inline]
    fn capacity(&self) -> u64 {
        self.capacity
    }

    fn available(&self) -> Result<u64> {
        let _bound = self.bind()?;
        // SAFETY: the context is current, and the pointer is to a temporary.
        Ok(unsafe { fetch!(cuMemGetInfo_v2(&mut 0))? } as u64)
    }

    fn reserve(&self, bytes: u64) -> Result<Option<u64>> {
        let _bound = self.bind()?;
        let alignment = self.page_size() as usize;
        // SAFETY: reserving touches no memory.
        unless_out_of_memory(unsafe {
            fetch!(cuMemAddressReserve(bytes as usize, alignment, 0, 0))
        })
    }

    fn unreserve(&self, address: u64, bytes: u64) {
        if let Ok(_bound) = self.bind() {
            // SAFETY: the allocator passes a whole reservation with nothing mapped.
            unsafe { sys::cuMemAddressFree(address, bytes as usize) };
        }
    }

    fn map(&self, address: u64, bytes: u64) -> Result<bool> {
        let _bound = self.bind()?;
        let (properties, len) = (properties(self.ordinal), bytes as usize);
        let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let access = sys::CUmemAccessDesc { location: properties.location, flags };
        // SAFETY: the allocator passes reserved addresses with nothing mapped. The mapping keeps
        // the memory alive after its handle is released.
        let mapped = unsafe {
            fetch!(cuMemCreate(len, &properties, 0)).and_then(|handle| {
                let mapped = call!(cuMemMap(address, len, 0, handle, 0));
                sys::cuMemRelease(handle);
                mapped?;
                call!(cuMemSetAccess(address, len, &access, 1))
                    .inspect_err(|_| self.unmap(address, bytes))
            })
        };
        Ok(unless_out_of_memory(mapped)?.is_some())
    }

    fn unmap(&self, address: u64, bytes: u64) {
        if let Ok(_bound) = self.bind() {
            // SAFETY: the allocator passes a whole mapping that no work uses.
            unsafe { sys::cuMemUnmap(address, bytes as usize) };
        }
    }

    fn record(&self, stream: &'static Queue) -> Result<Event> {
        stream.check_nobody_captures("releasing memory")?;
        Event::record(stream, false)
    }

    fn is_complete(&self, event: &Event) -> Result<bool> {
        event.is_complete()
    }

    fn wait(&self, event: &Event) -> Result<()> {
        event.synchronize()
    }

    fn is_idle(&self, stream: &'static Queue) -> Result<bool> {
        stream.check_nobody_captures("releasing memory")?;
        let _bound = self.bind()?;
        // SAFETY: the handle is live.
        completed("cuStreamQuery", unsafe { sys::cuStreamQuery(stream.handle) })
    }
}
