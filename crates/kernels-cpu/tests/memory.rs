//! A sort under a limit on memory. The limit holds for the whole process, so this is its only test.
#![cfg(target_os = "linux")]

use std::{fs, num::NonZeroUsize};

use ordinate_kernels_cpu::{Order, set_num_threads, sort};
use ordinate_storage::empty_host_cache;
use ordinate_tensor::{Fault, RawView, RawViewMut, Result, SortSpec};

const LEN: usize = 1 << 23;

/// Runs `work` with this many bytes to allocate.
fn within<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    empty_host_cache();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let used = status.lines().find_map(|line| line.strip_prefix("VmData:")).unwrap();
    let used = used.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10;
    let mut before = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: this writes one `rlimit`.
    assert_eq!(unsafe { libc::getrlimit(libc::RLIMIT_DATA, &mut before) }, 0);
    // SAFETY: this reads one.
    let set = |limit| assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
    set(libc::rlimit { rlim_cur: used + bytes as u64, ..before });
    let result = work();
    set(before);
    result
}

#[test]
fn outputs_and_scratch_stay_under_six_times_the_input_and_less_is_an_error() {
    set_num_threads(NonZeroUsize::new(2).unwrap());
    let mut random = fastrand::Rng::with_seed(0);
    let input: Vec<f32> = (0..LEN).map(|_| random.f32() - 0.5).collect();
    let (mut values, mut indices) = (vec![0f32; LEN], vec![0i64; LEN]);
    let input_bytes = size_of_val(&*input);
    let allowed = 6 * input_bytes - size_of_val(&*values) - size_of_val(&*indices);
    let mut run = |rows: usize, dim: isize| -> Result<()> {
        let shape = [rows, LEN / rows];
        sort(
            SortSpec::new(RawView::from_slice(&input, &shape)?, dim, Order::default())?
                .into_request(
                    Some(RawViewMut::from_slice(&mut values, &shape)?),
                    Some(RawViewMut::from_slice(&mut indices, &shape)?),
                )?,
        )
    };
    // This starts the threads, whose stacks count too.
    run(1, 1).unwrap();
    for rows in [1, 2, 4, 8, 16, 32, 64, 2048] {
        within(allowed, || run(rows, 1)).unwrap();
        within(allowed, || run(LEN / rows, 0)).unwrap();
    }
    let error = within(input_bytes, || run(1, 1)).unwrap_err();
    assert!(matches!(error.fault(), Fault::OutOfMemory { .. }), "{error}");
}
