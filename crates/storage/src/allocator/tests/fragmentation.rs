use std::collections::HashMap;

use super::{MIB, Rig, traces};

/// Replays a trace on a stream that stays a little behind the host, and frees what is left.
fn replay(rig: &Rig, stream: usize, trace: &[(usize, u64)]) {
    let mut slots = HashMap::new();
    for (step, &(slot, bytes)) in trace.iter().enumerate() {
        let replaced = match bytes {
            0 => slots.remove(&slot),
            _ => slots.insert(slot, rig.allocate(stream, bytes).unwrap()),
        };
        replaced.into_iter().for_each(|buffer| rig.free(buffer));
        rig.machine().advance(stream, u64::from(step > 16));
    }
    (0..=slots.keys().copied().max().unwrap_or(0))
        .filter_map(|slot| slots.remove(&slot))
        .for_each(|buffer| rig.free(buffer));
}

#[test]
fn reserved_memory_stays_within_15_percent_of_the_peak_in_use() {
    for (name, trace) in traces::all() {
        let rig = Rig::new(80 << 30, 0);
        replay(&rig, 0, &trace);
        let stats = rig.allocator.stats();
        assert!(stats.peak_reserved * 100 <= stats.peak_in_use * 115, "{name}: {stats:?}");
        rig.assert_nothing_lost();
    }
}

#[test]
fn a_loop_stops_moving_memory_between_streams() {
    let rig = Rig::new(80 << 30, 0);
    let run = |rounds| {
        for stream in [0, 1].repeat(rounds) {
            replay(&rig, stream, &[(0, 200 * MIB), (1, 100 * MIB)]);
            rig.machine().advance(stream, 2);
        }
        rig.allocator.stats().total_mapped
    };
    let settled = run(10);
    assert_eq!(run(10), settled);
}
