//! Threads that share buffers and streams at random. Each buffer holds one value of its own.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ordinate_storage::{Context, Launch, Storage, StorageMut, StorageRef, copy};

use crate::support::*;

const THREADS: u32 = 4;
const STEPS: u32 = 4000;
const SLOTS: usize = 32;

type Slot = Mutex<Option<Arc<(Storage, u32)>>>;

fn upload(context: &Context, to: StorageMut<'_>, value: u32, pin: bool) {
    let words = vec![value; to.len() / 4];
    let from = StorageRef::from_slice(bytemuck::cast_slice(&words));
    if pin {
        let mut pinned = Storage::pinned(context, from.len()).unwrap();
        copy(context, pinned.as_mut(), from).unwrap();
        copy(context, to, pinned.as_ref()).unwrap();
    } else {
        copy(context, to, from).unwrap();
    }
}

fn run(bench: &Bench, contexts: &[Context], slots: &[Slot], thread: u32) {
    let mut random = fastrand::Rng::with_seed(thread.into());
    for fresh in (1..=STEPS).map(|step| step * THREADS + thread) {
        let context = &contexts[random.usize(..contexts.len())];
        let delay = Duration::from_micros(if random.u8(..4) == 0 { random.u64(..1500) } else { 0 });
        let mut slot = slots[random.usize(..SLOTS)].lock().unwrap();
        let (Some(buffer), action @ 25..) = (slot.as_mut(), random.u8(..100)) else {
            let bits = random.u32(0..=20);
            let storage = bench.filled(context, 4 * random.usize(1..=1 << bits), delay, fresh);
            *slot = Some(Arc::new((storage, fresh)));
            continue;
        };
        if let (..45, Some((storage, value))) = (action, Arc::get_mut(buffer)) {
            *value = fresh;
            match action {
                ..39 => bench.fill(context, storage.as_mut(), delay, fresh),
                _ => upload(context, storage.as_mut(), fresh, random.bool()),
            }
            continue;
        }
        // A kernel that is not declared must not meet a later write, so its buffer is retired.
        let buffer = if action < 55 { slot.take().unwrap() } else { buffer.clone() };
        drop(slot);
        let (span, value) = (buffer.0.as_ref(), buffer.1);
        match action {
            ..55 => {
                let address = address_of(context, span);
                let undeclared = &contexts[random.usize(..contexts.len())];
                let written = stream_of(context).record_event().unwrap();
                stream_of(undeclared).wait_event(&written).unwrap();
                span.record_stream(stream_of(undeclared)).unwrap();
                let mut launch = Launch::begin(undeclared).unwrap();
                bench.visit(&mut launch, address, span.len(), delay, [value, 0]);
            }
            55 => {
                let mut pinned = Storage::pinned(context, span.len()).unwrap();
                copy(context, pinned.as_mut(), span).unwrap();
                assert!(words(context, pinned.as_ref()).iter().all(|&word| word == value));
            }
            56 if random.u8(..8) == 0 => bench.allocator.empty_cache().unwrap(),
            _ => bench.check(context, span, delay, value),
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn slow_kernels_on_many_streams_and_threads_corrupt_nothing() {
    let bench = Bench::new();
    let before = bench.stats();
    let mut contexts = vec![Context::current(GPU).unwrap()];
    contexts.resize_with(6, new_stream);
    let slots: [Slot; SLOTS] = Default::default();
    std::thread::scope(|scope| {
        let (bench, contexts, slots) = (&bench, &contexts, &slots);
        for thread in 0..THREADS {
            scope.spawn(move || run(bench, contexts, slots, thread));
        }
    });
    drop(slots);
    assert_eq!(bench.wrong_words(&contexts.iter().collect::<Vec<_>>()), 0);
    bench.allocator.empty_cache().unwrap();
    let after = bench.stats();
    assert_eq!((after.in_use, after.reserved), (before.in_use, before.reserved));
}
