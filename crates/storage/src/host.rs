//! Ordinary host memory. Large buffers get huge pages and are kept for reuse, because the page
//! faults of a fresh buffer can cost more than the operation that fills it.

use std::{
    alloc::{self, Layout},
    ptr::NonNull,
    sync::Mutex,
};

use bytemuck::NoUninit;
use memmap2::MmapMut;

use crate::{Result, StorageError};

const ALIGNMENT: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// Buffers from this size are mapped and cached. Smaller ones come from the global allocator.
const MAP_FROM: usize = 128 << 10;
const CACHE_BYTES: usize = 512 << 20;
const CACHE_ENTRIES: usize = 32;

/// Freed mappings, oldest first. Only ever tried, never waited for: a forked child can inherit
/// it locked.
static CACHE: Mutex<Vec<Mapping>> = Mutex::new(Vec::new());

/// Initialised host bytes and whatever frees them.
pub(crate) struct HostMemory {
    start: NonNull<u8>,
    owner: Owner,
}

enum Owner {
    Nothing,
    Heap { base: NonNull<u8>, layout: Layout },
    Mapping(Mapping),
    Vec { _elements: Box<dyn Send + Sync> },
}

// SAFETY: the memory is owned, and reached only through spans that borrow it.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// Allocates `len` bytes, which hold zeros or, unless `zeroed`, what an earlier owner left.
    pub fn new(len: usize, zeroed: bool) -> Result<HostMemory> {
        let memory = match len {
            0 => Some(HostMemory::empty()),
            1..MAP_FROM => HostMemory::on_heap(len),
            _ => HostMemory::mapped(len, zeroed),
        };
        memory.ok_or(StorageError::OutOfHostMemory { requested: len })
    }

    pub fn from_vec<T: NoUninit + Send + Sync>(mut elements: Vec<T>) -> HostMemory {
        match NonNull::new(elements.as_mut_ptr().cast()) {
            Some(start) if size_of_val(elements.as_slice()) > 0 => {
                HostMemory { start, owner: Owner::Vec { _elements: Box::new(elements) } }
            }
            _ => HostMemory::empty(),
        }
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    fn empty() -> HostMemory {
        let aligned = const { std::num::NonZero::new(ALIGNMENT).unwrap() };
        HostMemory { start: NonNull::without_provenance(aligned), owner: Owner::Nothing }
    }

    fn on_heap(len: usize) -> Option<HostMemory> {
        // Aligning by hand keeps to the global allocator's fast path.
        let layout = Layout::array::<u8>(len + ALIGNMENT).ok()?;
        // SAFETY: the layout is not empty.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        // SAFETY: the padding is under ALIGNMENT bytes, which the layout has room for.
        let start = unsafe { base.add(padding(base.as_ptr(), ALIGNMENT)) };
        Some(HostMemory { start, owner: Owner::Heap { base, layout } })
    }

    fn mapped(len: usize, zeroed: bool) -> Option<HostMemory> {
        let mut mapping = match Mapping::cached(len) {
            Some(mut mapping) if zeroed => {
                mapping.bytes()[..len].fill(0);
                mapping
            }
            Some(mapping) => mapping,
            None => Mapping::fresh(len).or_else(|| {
                empty_host_cache();
                Mapping::fresh(len)
            })?,
        };
        let start = NonNull::from(mapping.bytes()).cast();
        Some(HostMemory { start, owner: Owner::Mapping(mapping) })
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        match std::mem::replace(&mut self.owner, Owner::Nothing) {
            // SAFETY: `on_heap` allocated this.
            Owner::Heap { base, layout } => unsafe { alloc::dealloc(base.as_ptr(), layout) },
            Owner::Mapping(mapping) => mapping.keep(),
            Owner::Nothing | Owner::Vec { .. } => {}
        }
    }
}

/// Anonymous pages, of which `capacity` bytes from `offset` are used.
struct Mapping {
    pages: MmapMut,
    offset: usize,
    capacity: usize,
}

impl Mapping {
    fn fresh(len: usize) -> Option<Mapping> {
        let alignment = if len >= HUGE_PAGE { HUGE_PAGE } else { ALIGNMENT };
        let capacity = len.checked_next_multiple_of(alignment)?;
        let pages = MmapMut::map_anon(capacity.checked_add(alignment)?).ok()?;
        let offset = padding(pages.as_ptr(), alignment);
        let mut mapping = Mapping { pages, offset, capacity };
        advise_huge_pages(NonNull::from(mapping.bytes()).cast(), capacity);
        Some(mapping)
    }

    /// The smallest and then newest cached mapping that holds `len` bytes and is at least half used.
    fn cached(len: usize) -> Option<Mapping> {
        let mut cache = CACHE.try_lock().ok()?;
        let index = (0..cache.len())
            .rev()
            .filter(|&index| (len..=len.saturating_mul(2)).contains(&cache[index].capacity))
            .min_by_key(|&index| cache[index].capacity)?;
        Some(cache.remove(index))
    }

    fn keep(self) {
        if self.capacity > CACHE_BYTES {
            return;
        }
        let Ok(mut cache) = CACHE.try_lock() else { return };
        cache.push(self);
        let mut bytes: usize = cache.iter().map(|mapping| mapping.capacity).sum();
        while bytes > CACHE_BYTES || cache.len() > CACHE_ENTRIES {
            bytes -= cache.remove(0).capacity;
        }
    }

    fn bytes(&mut self) -> &mut [u8] {
        &mut self.pages[self.offset..][..self.capacity]
    }
}

/// The distance from `start` to the next multiple of `alignment`.
fn padding(start: *const u8, alignment: usize) -> usize {
    start.addr().wrapping_neg() % alignment
}

/// Returns the large host buffers that are kept for reuse, at most 512 MiB, to the system.
pub fn empty_host_cache() {
    if let Ok(mut cache) = CACHE.try_lock() {
        cache.clear();
    }
}

/// Asks Linux to back a large buffer, not yet written, with huge pages.
///
/// This never changes the contents. It does nothing for a small buffer, or on another system.
pub fn advise_huge_pages(start: NonNull<u8>, len: usize) {
    let skipped = padding(start.as_ptr(), HUGE_PAGE);
    let whole_pages = len.saturating_sub(skipped) / HUGE_PAGE;
    if whole_pages > 0 {
        // SAFETY: this advice reads and writes no memory, and fails harmlessly on a bad range.
        #[cfg(target_os = "linux")]
        unsafe {
            let first = start.as_ptr().wrapping_add(skipped);
            libc::madvise(first.cast(), whole_pages * HUGE_PAGE, libc::MADV_HUGEPAGE);
        }
    }
}
