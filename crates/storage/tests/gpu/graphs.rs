use ordinate_storage::{Context, Graph, Launch, Result, Storage, StorageError, StorageRef, copy};

use crate::support::*;

/// A graph that slowly copies `input` through a chain of intermediate results.
fn relay(bench: &Bench, input: &Storage) -> (Graph, Storage) {
    let captured = Graph::capture(GPU, |_| {
        let context = Context::current(GPU)?;
        let step = |from: &Storage| {
            let mut to = Storage::zeroed(&context, from.len())?;
            bench.sleep(&context, SLOWLY / 30);
            copy(&context, to.as_mut(), from.as_ref()).map(|()| to)
        };
        (0..5).try_fold(step(input)?, |last, _| step(&last))
    });
    captured.unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn replays_follow_their_input_on_any_stream() {
    for caching in [true, false] {
        let (bench, [a, b, c]) = (Bench::new(), [(); 3].map(|()| new_stream()));
        bench.allocator.set_caching(caching).unwrap();
        let mut input = Storage::zeroed(&a, 4 * MIB).unwrap();
        let (mut graph, mut output) = relay(&bench, &input);
        for (value, replaying) in (1..).zip([&b, &c, &a]) {
            bench.fill(&a, input.as_mut(), SLOWLY / 10, value);
            graph.replay(replaying, &[input.as_ref()], &mut [output.as_mut()]).unwrap();
            bench.check(&c, output.as_ref(), AT_ONCE, value);
        }
        assert_eq!(bench.wrong_words(&[&a, &b, &c]), 0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_keeps_its_memory_and_can_be_dropped_in_flight() {
    let (bench, context) = (Bench::new(), new_stream());
    let before = bench.stats().reserved;
    let input = bench.filled(&context, 4 * MIB, AT_ONCE, 1);
    let (mut graph, mut output) = relay(&bench, &input);
    drop(input);
    bench.allocator.empty_cache().unwrap();
    assert_eq!(bench.stats().held_by_graphs, 4 * MIB as u64, "intermediate results share a block");
    drop(bench.filled(&context, 4 * MIB, AT_ONCE, 2));

    graph.replay(&context, &[], &mut [output.as_mut()]).unwrap();
    drop(graph);
    bench.allocator.empty_cache().unwrap();
    bench.check(&context, output.as_ref(), AT_ONCE, 1);
    drop(output);
    bench.allocator.empty_cache().unwrap();
    assert_eq!((bench.stats().reserved, bench.wrong_words(&[&context])), (before, 0));
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_needs_its_storage_and_a_result_needs_a_replay() {
    use StorageError::{NotLent, NotYetComputed};

    let (bench, context) = (Bench::new(), new_stream());
    let input = bench.filled(&context, 4096, AT_ONCE, 1);
    let (mut graph, mut output) = relay(&bench, &input);
    assert!(matches!(Launch::begin(&context).unwrap().read(output.as_ref()), Err(NotYetComputed)));
    let unlent_input = graph.replay(&context, &[], &mut [output.as_mut()]);
    assert!(matches!(unlent_input, Err(NotLent { written: false, .. })));
    let shared_output = graph.replay(&context, &[input.as_ref(), output.as_ref()], &mut []);
    assert!(matches!(shared_output, Err(NotLent { written: true, .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn a_failed_capture_leaves_everything_usable() {
    let (bench, context) = (Bench::new(), new_stream());
    let attempts: [fn(&Context) -> Result<()>; 3] = [
        Context::synchronize,
        |context| stream_of(context).record_event().map(drop),
        |context| {
            copy(context, Storage::zeroed(context, 1)?.as_mut(), StorageRef::from_slice(&[1]))
        },
    ];
    for attempt in attempts {
        assert!(matches!(Graph::capture(GPU, attempt), Err(StorageError::NotCapturable { .. })));
    }
    let panicking = || Graph::capture(GPU, |_| -> Result<()> { panic!("on purpose") }).is_ok();
    assert!(std::panic::catch_unwind(panicking).is_err());

    let (mut empty, leaked) =
        Graph::capture(GPU, |context| Result::<_>::Ok(context.clone())).unwrap();
    assert!(matches!(Storage::zeroed(&leaked, 1), Err(StorageError::CaptureEnded)));
    empty.replay(&context, &[], &mut []).unwrap();
    assert_eq!(bench.wrong_words(&[&context]), 0);
}
