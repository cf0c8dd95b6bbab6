//! Times the chosen top-k strategy beside the alternatives, from a cold L2 cache, to tune the plan.
//!
//! `cargo bench -p ordinate-kernels-cuda -- 64x151936,bf16,50 4096x8192,f32,16,columns,unsorted`
//! gives the rows and their length, the dtype and k of each case. `--all` lists every
//! alternative, and `--chosen` times none.

use anyhow::{Context as _, Result};
use ordinate_kernels_cuda::{Meeting, TopKProblem, TopKStrategy, topk_with};
use ordinate_storage::{Context, Device, DeviceLimits, Storage, StorageRef, copy};
use ordinate_tensor::{DType, Layout, Order, RawTensor, TopKSpec, Windows};

const DEFAULT_CASES: [&str; 4] =
    ["1x100000,f32,40", "100x150000,bf16,50", "50000x300,f32,8", "1x50000000,f32,500000"];
const INPUT_BYTES: usize = 768 << 20;
const REPEATS: usize = 5;
const SHOWN: usize = 3;

#[derive(Clone, Copy)]
struct Case {
    rows: usize,
    len: usize,
    k: usize,
    dtype: DType,
    sorted: bool,
    columns: bool,
}

impl Case {
    fn parse(text: &str) -> Option<Self> {
        let fields: Vec<_> = text.split([',', 'x']).collect();
        let [rows, len, dtype, k, flags @ ..] = &fields[..] else { return None };
        Some(Self {
            rows: rows.parse().ok()?,
            len: len.parse().ok()?,
            k: k.parse().ok()?,
            dtype: *DType::ALL
                .iter()
                .find(|known| known.name() == *dtype && **known != DType::Bool)?,
            sorted: !flags.contains(&"unsorted"),
            columns: flags.contains(&"columns"),
        })
    }
}

struct Bench {
    context: Context,
    limits: &'static DeviceLimits,
    input: Storage,
    outputs: [Storage; 2],
}

impl Bench {
    fn new(gpu: Device) -> Result<Self> {
        let context = Context::current(gpu)?;
        // Bell-shaped bf16, which are bell-shaped as f32 too.
        let mut rng = fastrand::Rng::with_seed(0);
        let mut bell = || {
            rng.u64(..).to_le_bytes().iter().map(|&byte| i32::from(byte)).sum::<i32>() as f32
                / 209.0
                - 4.88
        };
        let elements: Vec<u16> =
            (0..INPUT_BYTES / 2).map(|_| (bell().to_bits() >> 16) as u16).collect();
        let storage = || Storage::zeroed(&context, INPUT_BYTES);
        let (mut input, outputs) = (storage()?, [storage()?, storage()?]);
        copy(&context, input.as_mut(), StorageRef::from_slice(bytemuck::cast_slice(&elements)))?;
        Ok(Self { context, limits: gpu.limits()?, input, outputs })
    }

    fn run(
        &mut self,
        case: Case,
        offset: usize,
        choose: impl FnOnce(&TopKProblem, &DeviceLimits) -> TopKStrategy,
    ) -> Result<()> {
        let strides = if case.columns { [1, case.rows as isize] } else { [case.len as isize, 1] };
        let (input, output) = (
            Layout::new("bench", &[case.rows, case.len], &strides, offset)?,
            Layout::contiguous("bench", &[case.rows, case.k])?,
        );
        let [values, indices] = &mut self.outputs;
        // SAFETY: all storages are initialised, and no dtype is bool.
        let (input, values, indices) = unsafe {
            (
                RawTensor::new("bench", self.input.as_ref(), case.dtype, input)?,
                RawTensor::new("bench", values.as_mut(), case.dtype, output.clone())?,
                RawTensor::new("bench", indices.as_mut(), DType::I64, output)?,
            )
        };
        let largest = Order { descending: true, by_magnitude: false };
        let spec = TopKSpec::new(input, case.k, 1, largest, case.sorted, Windows::default())?;
        Ok(topk_with(
            &self.context,
            spec.into_request(Some(values), Some(indices))?,
            self.limits,
            choose,
        )?)
    }

    /// The median time in microseconds.
    fn time(&mut self, case: Case, strategy: TopKStrategy) -> Result<f64> {
        // Reading the input's last 192 MiB empties the cache, and lets the host get ahead.
        let evict = Case {
            rows: 3 << 10,
            len: 8 << 10,
            k: 1,
            dtype: DType::U64,
            sorted: true,
            columns: false,
        };
        let stream = self.context.stream().context("a GPU has a stream")?.clone();
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            let tail = INPUT_BYTES / 8 - evict.rows * evict.len;
            self.run(evict, tail, |_, _| TopKStrategy::Warp)?;
            let start = stream.record_event()?;
            self.run(case, 0, |_, _| strategy)?;
            let end = stream.record_event()?;
            stream.synchronize()?;
            times.push(end.elapsed_since(&start)?.as_secs_f64() * 1e6);
        }
        times.sort_by(f64::total_cmp);
        Ok(times[REPEATS / 2])
    }
}

fn alternatives(problem: &TopKProblem, limits: &DeviceLimits) -> Vec<TopKStrategy> {
    let mut all = vec![TopKStrategy::Thread];
    let filling =
        |threads: u32| (u64::from(limits.multiprocessors * 1024 / threads) / problem.rows) as u32;
    if problem.len <= problem.rows.max(16) << 8 {
        all.push(TopKStrategy::Warp);
        all.extend(
            [8, 16, 32]
                .map(|columns| TopKStrategy::Columns { columns })
                .iter()
                .filter(|_| problem.adjacent_rows > 1),
        );
    }
    for threads in [32, 64, 128, 256, 512, 1024] {
        let least_pool = (2 * problem.k.min(1 << 20) as u32).max(2 * threads).max(256);
        for parts in
            [1, 2, 3, 4, 8, 16, filling(threads) / 2, filling(threads), 2 * filling(threads)]
        {
            let per_thread = problem.len / u64::from(threads * parts.max(1));
            if parts > 4 * filling(threads).max(1)
                || (parts > 1 && per_thread < 4)
                || (parts < filling(threads) / 8 && per_thread > 256)
            {
                continue;
            }
            for pool in [least_pool, least_pool.max(8 * threads)] {
                for (meeting, maxima) in [Meeting::Lists, Meeting::Cluster]
                    .into_iter()
                    .flat_map(|meeting| [(meeting, false), (meeting, true)])
                {
                    if parts > 1 || meeting == Meeting::Lists {
                        all.push(TopKStrategy::Block { threads, pool, parts, meeting, maxima });
                    }
                }
            }
        }
    }
    for segment_len in [1024, 4096, 16384, 32768].into_iter().filter(|_| problem.len > 4096) {
        let roomy =
            (2 * u64::from(segment_len) * problem.k / problem.len) as u32 + segment_len / 64;
        for (threads, candidates) in [(256, 0), (256, roomy), (1024, roomy)] {
            all.push(TopKStrategy::Radix {
                threads,
                segment_len,
                candidates: candidates.next_multiple_of(16),
            });
        }
    }
    let mut seen = std::collections::HashSet::new();
    all.retain(|strategy| strategy.serves(problem, limits) && seen.insert(*strategy));
    all
}

fn main() -> Result<()> {
    let Some(&gpu) = Device::gpus().first() else {
        println!("there is no GPU to time");
        return Ok(());
    };
    let mut cases: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    if cases.is_empty() {
        cases = DEFAULT_CASES.map(String::from).to_vec();
    }
    let flag = |name| std::env::args().any(|argument| argument == name);
    let shown = if flag("--all") { usize::MAX } else { SHOWN };
    let mut bench = Bench::new(gpu)?;
    for text in cases {
        let case =
            Case::parse(&text).with_context(|| format!("`{text}` is not ROWSxLEN,DTYPE,K"))?;
        let mut seen = None;
        bench.run(case, 0, |problem, limits| {
            seen.insert((*problem, TopKStrategy::choose(problem, limits))).1
        })?;
        let (problem, chosen) = seen.with_context(|| format!("`{text}` has no results"))?;
        println!("{text}\n {:8.1} us  {chosen:?}, chosen", bench.time(case, chosen)?);
        if flag("--chosen") {
            continue;
        }
        let timed = alternatives(&problem, bench.limits)
            .into_iter()
            .map(|strategy| Ok((bench.time(case, strategy)?, strategy)));
        let mut timed = timed.collect::<Result<Vec<_>>>()?;
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (time, strategy) in timed.iter().take(shown) {
            println!(" {time:8.1} us  {strategy:?}");
        }
    }
    Ok(())
}
