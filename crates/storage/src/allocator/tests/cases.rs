use super::{MIB, Rig};
use crate::StorageError;

#[test]
fn one_stream_reuses_at_once_with_no_event() {
    let rig = Rig::new(64 * MIB, 0);
    for bytes in [1, 1000, MIB, 5 * MIB] {
        let first = rig.allocate(0, bytes).unwrap();
        let range = first.range.clone();
        rig.free(first);
        let second = rig.allocate(0, bytes).unwrap();
        assert_eq!(second.range, range);
        rig.free(second);
    }
    assert_eq!(rig.machine().event_calls, 0);
}

#[test]
fn blocks_split_and_merge() {
    let rig = Rig::new(64 * MIB, 0);
    rig.free(rig.allocate(0, 12 * MIB).unwrap());
    let [a, b, c] = [3, 4, 5].map(|size| rig.allocate(0, size * MIB).unwrap());
    [a, c, b].into_iter().for_each(|part| rig.free(part));
    rig.allocate(0, 12 * MIB).unwrap();
    assert_eq!(rig.allocator.stats().total_mapped, 12 * MIB);
}

#[test]
fn a_slow_stream_holds_up_only_its_own_blocks() {
    let rig = Rig::new(64 * MIB, 0);
    let [mut slow, mut fast] = [(); 2].map(|()| rig.allocate(0, 4 * MIB).unwrap());
    let fast_range = fast.range.clone();
    rig.launch(1, &mut slow);
    rig.launch(2, &mut fast);
    rig.free(slow);
    rig.free(fast);
    rig.machine().advance(2, 1);
    assert_eq!(rig.allocate(0, 4 * MIB).unwrap().range, fast_range);
    assert_eq!(rig.allocator.stats().waiting, 4 * MIB);
    assert!(!rig.machine().is_idle(1));
}

#[test]
fn a_block_waits_for_all_its_streams() {
    let rig = Rig::new(64 * MIB, 0);
    let mut buffer = rig.allocate(0, 4 * MIB).unwrap();
    rig.launch(1, &mut buffer);
    rig.launch(2, &mut buffer);
    rig.free(buffer);
    for (stream, waiting) in [(2, 4 * MIB), (1, 0)] {
        rig.machine().advance(stream, 1);
        assert_eq!(rig.allocator.stats().waiting, waiting);
    }
}

#[test]
fn a_full_device_waits_for_a_block_that_fits() {
    let rig = Rig::new(64 * MIB, 0);
    let mut buffer = rig.allocate(0, 64 * MIB).unwrap();
    rig.launch(1, &mut buffer);
    rig.free(buffer);
    rig.allocate(0, 64 * MIB).unwrap();
    assert_eq!(rig.allocator.stats().total_mapped, 64 * MIB);
}

#[test]
fn a_full_device_takes_the_cache_of_a_busy_stream() {
    let rig = Rig::new(64 * MIB, 0);
    rig.free(rig.allocate(1, 60 * MIB).unwrap());
    rig.allocate(0, 60 * MIB).unwrap();
}

#[test]
fn small_requests_do_not_strand_large_cached_blocks() {
    let rig = Rig::new(256 * MIB, 0);
    let large = [(); 4].map(|()| rig.allocate(0, 64 * MIB).unwrap());
    for buffer in large {
        rig.free(buffer);
        rig.allocate(0, 512).unwrap();
        rig.allocate(0, 2 * MIB).unwrap();
    }
    rig.allocate(0, 236 * MIB).unwrap();
}

#[test]
fn out_of_memory_gives_the_figures_and_the_allocator_carries_on() {
    let rig = Rig::new(64 * MIB, 0);
    let held = rig.allocate(0, 39 * MIB).unwrap();
    assert_eq!(
        rig.allocate(0, 30 * MIB).unwrap_err().to_string(),
        "out of memory on cuda:0: cannot allocate 30.0 MiB with 39.0 MiB in use, 1.0 MiB cached \
         and 24.0 MiB free; drop some tensors, or work on smaller ones"
    );
    assert!(matches!(rig.allocate(0, u64::MAX), Err(StorageError::OutOfMemory { .. })));
    rig.free(held);
    rig.free(rig.allocate(0, 64 * MIB).unwrap());
    rig.assert_nothing_lost();
}

#[test]
fn the_limit_bounds_reserved_memory() {
    let rig = Rig::new(64 * MIB, 0);
    rig.allocator.set_limit(Some(16 * MIB));
    rig.free(rig.allocate(1, 10 * MIB).unwrap());
    rig.allocate(0, 10 * MIB).unwrap();
    let error = rig.allocate(0, 10 * MIB).unwrap_err();
    assert!(error.to_string().contains("under a limit of 16.0 MiB"), "{error}");
    assert!(rig.allocator.allocate_uncached(7 * MIB, || Ok(Some(0))).is_err());
    assert_eq!(rig.allocator.stats().peak_reserved, 10 * MIB);
    rig.allocator.set_limit(None);
    rig.allocate(0, 10 * MIB).unwrap();
}

#[test]
fn a_graph_keeps_its_memory_until_it_is_retired() {
    let rig = Rig::new(64 * MIB, 0);
    let pool = rig.allocator.add_graph_pool();
    rig.free(rig.allocate_from(pool, 1, 40 * MIB).unwrap());
    rig.allocator.empty_cache().unwrap();
    assert_eq!(rig.allocator.stats().held_by_graphs, 40 * MIB);
    assert!(rig.allocate(0, 40 * MIB).is_err());
    rig.allocator.retire(pool, 1);
    rig.allocate(0, 40 * MIB).unwrap();
    assert_eq!(rig.allocator.add_graph_pool(), pool);
}

#[test]
fn peaks_last_until_they_are_reset() {
    let rig = Rig::new(64 * MIB, 0);
    rig.free(rig.allocate(0, 7 * MIB).unwrap());
    rig.allocator.empty_cache().unwrap();
    let peaks = || (rig.allocator.stats().peak_in_use, rig.allocator.stats().peak_reserved);
    assert_eq!(peaks(), (7 * MIB, 8 * MIB));
    rig.allocator.reset_peaks();
    assert_eq!(peaks(), (0, 0));
}
