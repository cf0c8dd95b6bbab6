//! The GPUs of this process. Each is opened at first use and never closed, so nothing depends on
//! the order in which things are dropped.

use std::{
    marker::PhantomData,
    ptr,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{
    Queue,
    driver::{self, OutsideCapture, Unusable, call, check_not_forked, fetch, sys},
    event::SpareEvents,
    lock,
    pages::Pages,
    stream::Streams,
};
use crate::{Device, DeviceLimits, Result, StorageError, allocator::Allocator};

/// A GPU that the driver lists. Knowing its limits takes no context.
pub(crate) struct Card {
    handle: sys::CUdevice,
    pub limits: DeviceLimits,
    opened: OnceLock<Gpu>,
}

pub(crate) fn cards() -> Result<&'static [Card]> {
    static CARDS: OnceLock<Result<Vec<Card>, Unusable>> = OnceLock::new();
    check_not_forked()?;
    match CARDS.get_or_init(|| (0..driver::start()?).map(Card::describe).collect()) {
        Ok(cards) => Ok(cards),
        Err(reason) => Err((*reason).into()),
    }
}

#[inline]
pub(crate) fn card(ordinal: u32) -> Result<&'static Card> {
    let cards = cards()?;
    match cards.get(ordinal as usize) {
        Some(card) => Ok(card),
        None => {
            Err(StorageError::NoSuchDevice { device: Device::Cuda(ordinal), count: cards.len() })
        }
    }
}

impl Card {
    fn describe(ordinal: i32) -> Result<Card, Unusable> {
        use cudarc::driver::result::device;
        use sys::CUdevice_attribute::*;

        let handle = device::get(ordinal)?;
        // SAFETY: the driver has just returned the handle.
        let get = |attribute| unsafe { device::get_attribute(handle, attribute).map(|n| n as u32) };
        let limits = DeviceLimits {
            compute_capability: (
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            shared_bytes_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            shared_bytes_per_multiprocessor: get(
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
            )?,
            l2_bytes: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into(),
        };
        Ok(Card { handle, limits, opened: OnceLock::new() })
    }
}

/// A GPU with its primary context, which the CUDA runtime and cudarc share.
pub(crate) struct Gpu {
    pub(super) ordinal: u32,
    pub(super) context: sys::CUcontext,
    pub(super) limits: &'static DeviceLimits,
    pub(super) streams: Mutex<Streams>,
    pub(super) spare_events: SpareEvents,
    pub(super) caching: AtomicBool,
    allocator: Allocator<Pages>,
    default_queue: OnceLock<Queue>,
}

// SAFETY: a context handle can be used from any thread.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

impl Gpu {
    #[inline]
    pub(super) fn get(ordinal: u32) -> Result<&'static Gpu> {
        let card = card(ordinal)?;
        card.opened.get().map_or_else(|| Gpu::open(card, ordinal), Ok)
    }

    #[cold]
    fn open(card: &'static Card, ordinal: u32) -> Result<&'static Gpu> {
        // SAFETY: the handle is the driver's. Racing threads retain the same context.
        let context = unsafe { fetch!(cuDevicePrimaryCtxRetain(card.handle))? };
        let pages = Pages::new(ordinal, card.handle)?;
        let wants_cache = std::env::var_os("ORDINATE_CUDA_CACHE").is_none_or(|value| value != "0");
        Ok(card.opened.get_or_init(|| Gpu {
            ordinal,
            context,
            limits: &card.limits,
            streams: Mutex::default(),
            spare_events: SpareEvents::default(),
            caching: AtomicBool::new(wants_cache && pages.are_supported()),
            allocator: Allocator::new(pages),
            default_queue: OnceLock::new(),
        }))
    }

    /// The legacy default stream.
    #[inline]
    pub(super) fn default_queue(&'static self) -> &'static Queue {
        self.default_queue.get_or_init(|| Queue::new(self, ptr::null_mut(), None))
    }

    #[inline]
    pub(super) fn allocator(&self) -> Result<&Allocator<Pages>> {
        check_not_forked()?;
        Ok(&self.allocator)
    }

    #[inline]
    pub(super) fn is_caching(&self) -> bool {
        self.caching.load(Ordering::Relaxed)
    }

    pub(super) fn streams(&self) -> Result<std::sync::MutexGuard<'_, Streams>> {
        check_not_forked()?;
        Ok(lock(&self.streams))
    }

    /// Makes the context current until the guard drops.
    #[inline]
    pub(super) fn bind(&self) -> Result<Bound> {
        check_not_forked()?;
        // SAFETY: the context is retained for the life of the process.
        let pushed = unsafe {
            let current = fetch!(cuCtxGetCurrent())?;
            if current == self.context {
                false
            } else if current.is_null() && self.ordinal == 0 {
                // The CUDA runtime would pick this context too, so it can stay.
                call!(cuCtxSetCurrent(self.context))?;
                false
            } else {
                call!(cuCtxPushCurrent_v2(self.context))?;
                true
            }
        };
        Ok(Bound { pushed, _this_thread: PhantomData })
    }

    /// Like [`Gpu::bind`], for calls that are not meant to be part of any graph being captured.
    pub(super) fn bind_outside_capture(&self) -> Result<(OutsideCapture, Bound)> {
        let bound = self.bind()?;
        Ok((OutsideCapture::begin()?, bound))
    }
}

/// Restores the thread's earlier context when dropped.
pub(super) struct Bound {
    pushed: bool,
    _this_thread: PhantomData<*mut ()>,
}

impl Drop for Bound {
    #[inline]
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: `bind` pushed a context on this thread.
            let _ = unsafe { fetch!(cuCtxPopCurrent_v2()) };
        }
    }
}
