//! Times the chosen strategy of a selection beside the alternatives, from a cold L2 cache, to tune
//! the plans.
//!
//! `cargo bench -p ordinate-kernels-cuda --bench strategies -- 64x151936,bf16,50` gives the rows and
//! their length, the dtype and the k of a top-k. After it can come `,columns` and `,unsorted`, or
//! `,kth` for a k-th value, or `,quantiles` for k of them. `--all` lists every alternative, and
//! `--chosen` times none.

use std::fmt;

use anyhow::{Context as _, Result};
use ordinate_kernels_cuda::{
    Meeting, RankProblem, RankStrategy, SearchShape, TopKProblem, TopKStrategy, rank_with,
    topk_with,
};
use ordinate_storage::{Context, Device, DeviceLimits, Storage, StorageRef, copy};
use ordinate_tensor::{
    DType, Interpolation, Layout, Order, QValues, RankQuery, RankSpec, Ranks, RawTensor, RowDims,
    TopKSpec, Windows,
};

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
    kth: bool,
    quantiles: bool,
}

/// A problem and a way to do it.
#[derive(Clone, Copy, PartialEq)]
enum Plan {
    TopK(TopKProblem, TopKStrategy),
    Rank(RankProblem, RankStrategy),
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TopK(_, strategy) => write!(f, "{strategy:?}"),
            Self::Rank(_, strategy) => write!(f, "{strategy:?}"),
        }
    }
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
            kth: flags.contains(&"kth"),
            quantiles: flags.contains(&"quantiles"),
        })
    }
}

struct Bench {
    context: Context,
    limits: &'static DeviceLimits,
    /// Bell-shaped bf16 for narrow dtypes, and f32 for the others.
    inputs: [Storage; 2],
    outputs: [Storage; 2],
}

impl Bench {
    fn new(gpu: Device) -> Result<Self> {
        let context = Context::current(gpu)?;
        let mut rng = fastrand::Rng::with_seed(0);
        let bell = |bits: u64| {
            [0, 21, 42].map(|shift| (bits >> shift) as u32 % (1 << 21)).iter().sum::<u32>() as f32
                / 1_048_577.3
                - 3.0
        };
        let wide: Vec<u32> = (0..INPUT_BYTES / 4).map(|_| bell(rng.u64(..)).to_bits()).collect();
        let narrow: Vec<u16> = wide.iter().map(|bits| (bits >> 16) as u16).collect();
        let upload = |bytes: &[u8]| {
            let mut storage = Storage::zeroed(&context, bytes.len())?;
            copy(&context, storage.as_mut(), StorageRef::from_slice(bytes)).map(|()| storage)
        };
        let inputs = [upload(bytemuck::cast_slice(&narrow))?, upload(bytemuck::cast_slice(&wide))?];
        let outputs =
            [Storage::zeroed(&context, INPUT_BYTES)?, Storage::zeroed(&context, INPUT_BYTES)?];
        Ok(Self { context, limits: gpu.limits()?, inputs, outputs })
    }

    /// Queues a case by the given plan, or else by the chosen one. Gives the plan.
    fn run(&mut self, case: Case, offset: usize, mut plan: Option<Plan>) -> Result<Plan> {
        let strides = if case.columns { [1, case.rows as isize] } else { [case.len as isize, 1] };
        let layout = Layout::new("bench", &[case.rows, case.len], &strides, offset)?;
        // SAFETY: the storage is initialised, and the dtype is not bool.
        let input = unsafe {
            RawTensor::new(
                "bench",
                self.inputs[usize::from(case.dtype.size() > 2)].as_ref(),
                case.dtype,
                layout,
            )?
        };
        let [values, indices] = &mut self.outputs;
        let output = |storage, dtype, shape: &[usize]| {
            // SAFETY: as above.
            unsafe {
                RawTensor::new(
                    "bench",
                    Storage::as_mut(storage),
                    dtype,
                    Layout::contiguous("bench", shape)?,
                )
            }
            .map(Some)
        };
        if case.kth || case.quantiles {
            let q: Vec<_> =
                (1..=case.k.min(1000)).map(|step| step as f64 / (case.k + 1) as f64).collect();
            let ranks = if case.kth {
                Ranks::Kth(case.k)
            } else {
                Ranks::Quantiles(QValues::List(&q), Interpolation::Linear)
            };
            let query = RankQuery {
                ranks,
                by_magnitude: false,
                skips_nan: false,
                windows: Windows::default(),
            };
            let spec = RankSpec::new("bench", input, RowDims::Some(&[1]), false, query)?;
            let values = output(values, spec.values_dtype(), spec.output_shape())?;
            let indices = output(indices, DType::I64, spec.output_shape())?.filter(|_| case.kth);
            rank_with(
                &self.context,
                spec.into_request(values, indices)?,
                self.limits,
                |&problem, limits| {
                    let strategy = if let Some(Plan::Rank(_, given)) = plan {
                        given
                    } else {
                        RankStrategy::choose(&problem, limits)
                    };
                    plan = Some(Plan::Rank(problem, strategy));
                    strategy
                },
            )?;
        } else {
            let largest = Order { descending: true, by_magnitude: false };
            let spec = TopKSpec::new(input, case.k, 1, largest, case.sorted, Windows::default())?;
            let (values, indices) = (
                output(values, case.dtype, spec.output_shape())?,
                output(indices, DType::I64, spec.output_shape())?,
            );
            topk_with(
                &self.context,
                spec.into_request(values, indices)?,
                self.limits,
                |&problem, limits| {
                    let strategy = if let Some(Plan::TopK(_, given)) = plan {
                        given
                    } else {
                        TopKStrategy::choose(&problem, limits)
                    };
                    plan = Some(Plan::TopK(problem, strategy));
                    strategy
                },
            )?;
        }
        plan.context("the case has no results")
    }

    /// The median time in microseconds.
    fn time(&mut self, case: Case, plan: Plan) -> Result<f64> {
        // Reading the input's last 192 MiB empties the cache, and lets the host get ahead.
        let evict = Case::parse("3072x8192,u64,1").context("that is a case")?;
        let stream = self.context.stream().context("a GPU has a stream")?.clone();
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            self.run(evict, INPUT_BYTES / 8 - evict.rows * evict.len, None)?;
            let start = stream.record_event()?;
            self.run(case, 0, Some(plan))?;
            let end = stream.record_event()?;
            stream.synchronize()?;
            times.push(end.elapsed_since(&start)?.as_secs_f64() * 1e6);
        }
        times.sort_by(f64::total_cmp);
        Ok(times[REPEATS / 2])
    }
}

fn searches(problem: RankProblem, limits: &DeviceLimits) -> impl Iterator<Item = SearchShape> {
    let RankProblem { rows, len, width, share, .. } = problem;
    let chosen = SearchShape::choose(&problem, limits);
    let resident = u64::from(limits.multiprocessors) * 1024 / rows;
    let shapes = [256, 512, 1024].into_iter().flat_map(move |threads| {
        [1, 2, 4, 8].map(|quarters| {
            let blocks = (resident as u32 / threads).max(1);
            let shape = SearchShape {
                threads,
                blocks,
                sample_len: chosen.sample_len * quarters / 4,
                ..chosen
            };
            SearchShape { capacity: shape.roomy_capacity(len, width, share), ..shape }
        })
    });
    shapes.filter(move |_| len > 4096)
}

fn rank_alternatives(problem: &RankProblem, limits: &DeviceLimits) -> Vec<RankStrategy> {
    let searches = searches(*problem, limits).map(RankStrategy::Search);
    let all = [RankStrategy::Thread, RankStrategy::Planes, RankStrategy::Sorted]
        .into_iter()
        .chain(searches);
    all.filter(|strategy| strategy.serves(problem)).collect()
}

fn topk_alternatives(problem: &TopKProblem, limits: &DeviceLimits) -> Vec<TopKStrategy> {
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
    let share = (problem.k as f64 / problem.len as f64).min(0.5);
    all.extend(
        searches(
            RankProblem {
                rows: problem.rows,
                len: problem.len,
                width: problem.width,
                places: 1,
                share,
            },
            limits,
        )
        .map(TopKStrategy::Search),
    );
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
        let chosen = bench.run(case, 0, None)?;
        println!("{text}\n {:8.1} us  {chosen}, chosen", bench.time(case, chosen)?);
        if flag("--chosen") {
            continue;
        }
        let plans: Vec<_> = match chosen {
            Plan::TopK(problem, _) => topk_alternatives(&problem, bench.limits)
                .into_iter()
                .map(|other| Plan::TopK(problem, other))
                .collect(),
            Plan::Rank(problem, _) => rank_alternatives(&problem, bench.limits)
                .into_iter()
                .map(|other| Plan::Rank(problem, other))
                .collect(),
        };
        let timed = plans.into_iter().map(|plan| Ok((bench.time(case, plan)?, plan)));
        let mut timed = timed.collect::<Result<Vec<_>>>()?;
        timed.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (time, plan) in timed.iter().take(shown) {
            println!(" {time:8.1} us  {plan}");
        }
    }
    Ok(())
}
