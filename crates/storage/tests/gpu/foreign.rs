//! Living next to another library, played here by cudarc.

use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr,
    sys::{self, CUgraphInstantiate_flags, CUstreamCaptureMode},
};
use ordinate_storage::{
    Context, ForeignAllocator, ForeignBlock, Launch, Module, Result, StorageError, StorageMut,
    StorageRef, Stream, copy,
};

use crate::support::*;

/// The driver's stream-ordered pool, which also works while a stream is captured.
struct DriverPool(Arc<CudaStream>);

impl ForeignAllocator for DriverPool {
    fn allocate(&self, bytes: usize, _: &Stream) -> Result<ForeignBlock> {
        let slice: CudaSlice<u8> =
            self.0.alloc_zeros(bytes).map_err(|error| StorageError::Foreign(error.into()))?;
        let address = slice.device_ptr(&self.0).0;
        Ok(ForeignBlock { address, owner: Box::new(slice) })
    }
}

fn foreign_context() -> (Arc<CudaStream>, Context) {
    let driver = CudaContext::new(0).unwrap();
    // SAFETY: each slice is used on one stream, as far as cudarc knows. The stream is never
    // destroyed, and the pool orders its blocks on it.
    unsafe {
        driver.disable_event_tracking();
        let stream = driver.new_stream().unwrap();
        std::mem::forget(stream.clone());
        let borrowed = Stream::borrow_raw(GPU, stream.cu_stream().cast()).unwrap();
        (stream.clone(), Context::new(borrowed).with_allocator(Arc::new(DriverPool(stream))))
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_foreign_block_is_freed_after_its_use_on_other_streams() {
    let (bench, (_, foreign), ours) = (Bench::new(), foreign_context(), new_stream());
    let before = bench.stats().allocations;
    let storage = bench.filled(&foreign, MIB, AT_ONCE, 1);
    bench.check(&ours, storage.as_ref(), SLOWLY, 1);
    drop(storage);
    assert!(is_busy(&foreign));
    drop(bench.filled(&foreign, MIB, AT_ONCE, 2));
    assert_eq!((bench.stats().allocations, bench.wrong_words(&[&ours, &foreign])), (before, 0));
}

#[test]
#[ignore = "needs a GPU"]
fn a_raw_span_is_ordered_both_ways_with_its_stream() {
    let (bench, (stream, foreign), ours) = (Bench::new(), foreign_context(), new_stream());
    let block = DriverPool(stream).allocate(MIB, stream_of(&foreign)).unwrap();
    // SAFETY: the block outlives the span, and is freed in the order of its stream.
    let mut span = unsafe { StorageMut::from_raw_device(block.address, MIB, stream_of(&foreign)) };
    bench.fill(&foreign, span.reborrow(), SLOWLY / 3, 1);
    bench.check(&ours, span.as_ref(), AT_ONCE, 1);
    bench.fill(&ours, span.reborrow(), SLOWLY / 3, 2);
    bench.check(&foreign, span.as_ref(), AT_ONCE, 2);
    assert_eq!(bench.wrong_words(&[&ours, &foreign]), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn loading_and_launching_do_not_spoil_a_foreign_capture() {
    let (bench, (stream, foreign)) = (Bench::new(), foreign_context());
    let mut storage = bench.filled(&foreign, MIB, AT_ONCE, 1);
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    // SAFETY: the PTX ends in a NUL.
    let module = unsafe { Module::load(GPU, VISIT_PTX.as_bytes()) }.unwrap();
    module.function("visit").unwrap();
    assert!(matches!(module.function("absent"), Err(StorageError::NoSuchFunction(_))));
    Launch::begin(&foreign).unwrap().scratch(MIB).unwrap();
    bench.fill(&foreign, storage.as_mut(), AT_ONCE, 2);
    let upload = copy(&foreign, storage.as_mut(), StorageRef::from_slice(&vec![0; MIB]));
    assert!(matches!(upload, Err(StorageError::NotCapturable { .. })));
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = stream.end_capture(flags).unwrap().unwrap();

    bench.check(&foreign, storage.as_ref(), AT_ONCE, 1);
    graph.launch().unwrap();
    bench.check(&foreign, storage.as_ref(), AT_ONCE, 2);
    assert_eq!(bench.wrong_words(&[&foreign]), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn another_current_context_is_left_in_place() {
    let (bench, context) = (Bench::new(), new_stream());
    let (mut theirs, mut current) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: the pointers are to locals, and the new context is not used after it is destroyed.
    unsafe {
        sys::cuCtxCreate_v4(&mut theirs, std::ptr::null_mut(), 0, 0).result().unwrap();
        let storage = bench.filled(&context, MIB, AT_ONCE, 1);
        assert_eq!(words(&context, storage.as_ref())[0], 1);
        sys::cuCtxGetCurrent(&mut current).result().unwrap();
        sys::cuCtxDestroy_v2(theirs).result().unwrap();
    }
    assert_eq!(current, theirs);
}
