use ordinate_storage::{
    Context, Device, Launch, LaunchShape, Priority, Storage, StorageError, StorageRef, Stream, copy,
};

use crate::support::*;

#[test]
#[ignore = "needs a GPU"]
fn uses_on_other_streams_are_ordered() {
    let (bench, [a, b, c]) = (Bench::new(), [(); 3].map(|()| new_stream()));
    let mut storage = bench.filled(&a, MIB, SLOWLY / 3, 1);
    bench.check(&b, storage.as_ref(), AT_ONCE, 1);
    bench.check(&b, storage.as_ref(), SLOWLY / 3, 1);
    bench.fill(&c, storage.as_mut(), AT_ONCE, 2);
    bench.fill(&c, storage.as_mut(), SLOWLY / 3, 3);
    bench.fill(&a, storage.as_mut(), AT_ONCE, 4);
    assert_eq!(bench.wrong_words(&[&a, &b, &c]), 0);
    assert!(words(&b, storage.as_ref()).iter().all(|&word| word == 4));
}

#[test]
#[ignore = "needs a GPU"]
fn a_wait_that_was_already_made_is_not_made_again() {
    let (bench, [a, b, c]) = (Bench::new(), [(); 3].map(|()| new_stream()));
    let storage = bench.filled(&a, MIB, AT_ONCE, 1);
    stream_of(&b).wait_event(&stream_of(&a).record_event().unwrap()).unwrap();
    stream_of(&c).wait_event(&stream_of(&b).record_event().unwrap()).unwrap();
    bench.sleep(&a, SLOWLY);
    bench.check(&b, storage.as_ref(), AT_ONCE, 1);
    bench.check(&c, storage.as_ref(), AT_ONCE, 1);
    assert_eq!(bench.wrong_words(&[&b, &c]), 0);
    assert!(is_busy(&a));
}

#[test]
#[ignore = "needs a GPU"]
fn an_upload_is_waited_for_alone() {
    let (bench, [copying, computing]) = (Bench::new(), [(); 2].map(|()| new_stream()));
    let mut storage = Storage::zeroed(&copying, 4096).unwrap();
    copy(&copying, storage.as_mut(), StorageRef::from_slice(&[1; 4096])).unwrap();
    bench.sleep(&copying, SLOWLY);
    bench.check(&computing, storage.as_ref(), AT_ONCE, 0x0101_0101);
    assert_eq!(bench.wrong_words(&[&computing]), 0);
    assert!(is_busy(&copying));
}

#[test]
#[ignore = "needs a GPU"]
fn pinned_copies_do_not_wait_and_outlive_their_source() {
    let (bench, context) = (Bench::new(), new_stream());
    drop([(); 3].map(|()| Storage::pinned(&context, MIB).unwrap()));
    let mut on_gpu = Storage::zeroed(&context, MIB).unwrap();
    let [mut source, mut result] = [(); 2].map(|()| Storage::pinned(&context, MIB).unwrap());
    copy(&context, source.as_mut(), StorageRef::from_slice(&vec![7; MIB])).unwrap();

    bench.sleep(&context, SLOWLY);
    copy(&context, on_gpu.as_mut(), source.as_ref()).unwrap();
    drop(source);
    let _zeroes_what_it_reuses = Storage::pinned(&context, MIB).unwrap();
    copy(&context, result.as_mut(), on_gpu.as_ref()).unwrap();
    drop(on_gpu);
    assert!(is_busy(&context));
    assert!(words(&Context::CPU, result.as_ref()).iter().all(|&word| word == 0x0707_0707));
}

#[test]
#[ignore = "needs a GPU"]
fn a_source_can_be_changed_once_its_upload_is_queued() {
    let (bench, context) = (Bench::new(), new_stream());
    let mut on_gpu = Storage::zeroed(&context, MIB).unwrap();
    for mut source in [Storage::pinned(&context, MIB), Storage::zeroed(&Context::CPU, MIB)] {
        let source = source.as_mut().unwrap();
        copy(&context, source.as_mut(), StorageRef::from_slice(&vec![1; MIB])).unwrap();
        bench.sleep(&context, SLOWLY / 3);
        copy(&context, on_gpu.as_mut(), source.as_ref()).unwrap();
        copy(&context, source.as_mut(), StorageRef::from_slice(&vec![2; MIB])).unwrap();
        bench.check(&context, on_gpu.as_ref(), AT_ONCE, 0x0101_0101);
    }
    assert_eq!(bench.wrong_words(&[&context]), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn events_time_work_on_a_stream_of_high_priority() {
    let (bench, stream) = (Bench::new(), Stream::with_priority(GPU, Priority::High).unwrap());
    let mut level = 0;
    // SAFETY: the stream is live.
    unsafe { cudarc::driver::sys::cuStreamGetPriority(stream.raw().cast(), &mut level) };
    assert!(level < 0);
    let start = stream.record_event().unwrap();
    bench.sleep(&Context::new(stream.clone()), SLOWLY / 10);
    assert!(stream.record_event().unwrap().elapsed_since(&start).unwrap() > SLOWLY / 11);
}

#[test]
#[ignore = "needs a GPU"]
fn entered_streams_nest_and_unwind() {
    let [outer, inner] = [(); 2].map(|()| Stream::new(GPU).unwrap());
    let current = || Context::current(GPU).unwrap().stream().unwrap().raw();
    outer.enter(|| {
        assert_eq!(inner.enter(current), inner.raw());
        let unwind = std::panic::AssertUnwindSafe(|| inner.enter(|| panic!("on purpose")));
        assert!(std::panic::catch_unwind(unwind).is_err());
        assert_eq!(current(), outer.raw());
        assert_eq!(Context::current(Device::Cpu).unwrap().device(), Device::Cpu);
    });
    assert!(current().is_null());
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_checks_its_memory_and_shape() {
    let (_bench, context) = (Bench::new(), new_stream());
    let on_host = StorageRef::from_slice(&[0; 4]);
    let mut launch = Launch::begin(&context).unwrap();
    assert!(matches!(launch.read(on_host), Err(StorageError::WrongDevice { .. })));
    assert!(matches!(
        on_host.record_stream(launch.stream()),
        Err(StorageError::WrongDevice { .. })
    ));
    assert!(launch.scratch(1).unwrap().is_multiple_of(256));

    let limits = GPU.limits().unwrap();
    let hopper = limits.compute_capability.0 >= 9;
    let largest = LaunchShape {
        shared_bytes: limits.shared_bytes_per_block,
        cluster: if hopper { 8 } else { 1 },
        overlaps_previous: hopper,
        ..LaunchShape::new(16, 32)
    };
    // SAFETY: the kernel touches nothing when its range is empty.
    let mut run = |shape| unsafe { launch.kernel(&VISIT, shape, &Visit::default()) };
    assert!(matches!(run(LaunchShape::new(1, 2048)), Err(StorageError::Driver { .. })));
    run(largest).unwrap();
    context.synchronize().unwrap();
}
