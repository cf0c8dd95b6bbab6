use ordinate_storage::{Launch, Storage, StorageError, empty_pinned_cache};

use crate::support::*;

#[test]
#[ignore = "needs a GPU"]
fn a_stream_reuses_its_memory_without_waiting() {
    let (bench, context) = (Bench::new(), new_stream());
    let first = bench.filled(&context, 3 * MIB, SLOWLY, 1);
    let address = address_of(&context, first.as_ref());
    drop(first);
    let second = bench.filled(&context, 3 * MIB, AT_ONCE, 2);
    assert_eq!(address_of(&context, second.as_ref()), address);
    assert!(is_busy(&context));
}

#[test]
#[ignore = "needs a GPU"]
fn growth_does_not_wait() {
    let (bench, context) = (Bench::new(), new_stream());
    bench.sleep(&context, SLOWLY);
    let _grown = bench.filled(&context, 64 * MIB, AT_ONCE, 1);
    assert!(is_busy(&context));
}

/// Drops a storage that an undeclared kernel has yet to read, and overwrites its successor.
fn wrong_words_after_early_drop(record: bool) -> u32 {
    let (bench, [home, other]) = (Bench::new(), [(); 2].map(|()| new_stream()));
    let storage = bench.filled(&home, 4096, AT_ONCE, 1);
    let address = address_of(&home, storage.as_ref());
    home.synchronize().unwrap();
    if record {
        storage.as_ref().slice(100..200).unwrap().record_stream(stream_of(&other)).unwrap();
    }
    bench.visit(&mut Launch::begin(&other).unwrap(), address, 4096, SLOWLY, [1, 0]);
    drop(storage);
    let _successor = bench.filled(&home, 4096, AT_ONCE, 2);
    bench.wrong_words(&[&home, &other])
}

#[test]
#[ignore = "needs a GPU"]
fn record_stream_on_a_part_protects_the_whole_storage() {
    assert_eq!(wrong_words_after_early_drop(false), 1024);
    assert_eq!(wrong_words_after_early_drop(true), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_full_allocator_waits_for_other_streams_and_then_reports() {
    let (bench, [a, b]) = (Bench::new(), [(); 2].map(|()| new_stream()));
    bench.allocator.set_limit(Some(bench.stats().reserved + 64 * MIB as u64)).unwrap();
    let first = bench.filled(&a, 60 * MIB, AT_ONCE, 1);
    bench.check(&b, first.as_ref(), SLOWLY, 1);
    drop(first);
    assert_eq!(bench.stats().waiting, 60 * MIB as u64);
    drop(bench.filled(&a, 60 * MIB, SLOWLY / 3, 2));
    let held = bench.filled(&b, 60 * MIB, AT_ONCE, 3);
    let error = Storage::zeroed(&a, 60 * MIB).unwrap_err();
    assert!(matches!(error, StorageError::OutOfMemory { limit: Some(_), .. }), "{error}");
    bench.check(&a, held.as_ref(), AT_ONCE, 3);
    assert_eq!(bench.wrong_words(&[&a, &b]), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_full_device_is_an_error_that_can_be_recovered_from() {
    let (bench, context) = (Bench::new(), new_stream());
    let free = || match Storage::zeroed(&context, usize::MAX) {
        Err(StorageError::OutOfMemory { free, .. }) => free as usize,
        other => panic!("{other:?}"),
    };
    let (before, reserved) = (free(), bench.stats().reserved);
    let held = Storage::zeroed(&context, before - 512 * MIB).unwrap();
    assert!(matches!(Storage::zeroed(&context, 1024 * MIB), Err(StorageError::OutOfMemory { .. })));
    drop(held);
    drop(Storage::zeroed(&new_stream(), 1024 * MIB).unwrap());
    bench.allocator.empty_cache().unwrap();
    assert_eq!(bench.stats().reserved, reserved);
    assert!(free() > before - 256 * MIB);
}

#[test]
#[ignore = "needs a GPU"]
fn with_the_cache_off_each_storage_is_exact() {
    let (bench, [a, b]) = (Bench::new(), [(); 2].map(|()| new_stream()));
    let before = bench.stats().reserved;
    bench.allocator.set_caching(false).unwrap();
    let storage = bench.filled(&a, 1000, AT_ONCE, 1);
    assert_eq!(bench.stats().reserved, before + 1000);
    bench.check(&b, storage.as_ref(), SLOWLY / 3, 1);
    drop(storage);
    assert_eq!((bench.stats().reserved, bench.wrong_words(&[&b])), (before, 0));
}

#[test]
#[ignore = "needs a GPU"]
fn streams_can_be_dropped_before_their_storage_and_on_other_threads() {
    let (bench, [a, b]) = (Bench::new(), [(); 2].map(|()| new_stream()));
    let before = bench.stats().reserved;
    let storage = bench.filled(&a, 8 * MIB, AT_ONCE, 1);
    bench.check(&b, storage.as_ref(), SLOWLY / 3, 1);
    let (event, pinned) = (stream_of(&b).record_event().unwrap(), Storage::pinned(&b, 1).unwrap());
    std::thread::spawn(move || drop((a, b))).join().unwrap();
    std::thread::spawn(move || drop((storage, pinned))).join().unwrap();
    bench.allocator.empty_cache().unwrap();
    empty_pinned_cache().unwrap();
    assert!(event.is_complete().unwrap());
    assert_eq!((bench.stats().reserved, bench.wrong_words(&[])), (before, 0));
}

#[cfg(unix)]
#[test]
#[ignore = "needs a GPU"]
fn a_forked_child_gets_an_error_and_can_drop_what_it_inherited() {
    use ordinate_storage::{Context, Device};

    let (bench, context) = (Bench::new(), new_stream());
    let inherited = (bench.filled(&context, MIB, AT_ONCE, 1), Storage::pinned(&context, 1));
    let mut status = -1;
    // SAFETY: the child only allocates and drops, and then exits at once.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let refused = Device::gpus().is_empty()
                && matches!(Context::current(GPU), Err(StorageError::Forked))
                && matches!(Storage::zeroed(&context, 1), Err(StorageError::Forked))
                && inherited.1.as_ref().is_ok_and(|pinned| pinned.as_ref().host_ptr().is_none());
            drop((inherited, context));
            libc::_exit(i32::from(!refused || Storage::zeroed(&Context::CPU, MIB).is_err()));
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
}
