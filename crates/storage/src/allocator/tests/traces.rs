//! Sequences of requests that fragment simple allocators. The tests replay them on the simulated
//! device, and the comparison with PyTorch on a GPU.

use fastrand::Rng;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// Each step allocates this many bytes, or none, and then frees what the slot held before.
pub type Trace = Vec<(usize, u64)>;

/// Every trace, by name.
pub fn all() -> [(&'static str, Trace); 5] {
    [
        ("growing buffer", growing_buffer()),
        ("KV cache", kv_cache()),
        ("varying batches", varying_batches()),
        ("serving", serving()),
        ("mixed sizes", mixed_sizes()),
    ]
}

/// One buffer that is replaced by a slightly longer one, again and again.
fn growing_buffer() -> Trace {
    (1..=300).map(|step| (0, step * 1700 * KIB)).collect()
}

/// The keys and values of 16 layers, each replaced by a longer one at every step.
fn kv_cache() -> Trace {
    (1..=200).flat_map(|step| (0..32).map(move |slot| (slot, step * 320 * KIB))).collect()
}

/// The activations of a 4-layer model, on batches of random length.
fn varying_batches() -> Trace {
    let mut random = Rng::with_seed(1);
    let mut trace = Trace::new();
    for _ in 0..200 {
        let tokens = random.u64(256..=16_384);
        for _layer in 0..4 {
            let steps = [(1, 24), (2, 8), (1, 0), (0, 8), (1, 32), (2, 8), (1, 0), (0, 8), (2, 0)];
            trace.extend(steps.map(|(slot, width)| (slot, tokens * width * KIB)));
        }
        trace.push((0, 0));
    }
    trace
}

/// 48 conversations, each of which grows until a new one takes its place.
fn serving() -> Trace {
    let mut random = Rng::with_seed(2);
    let mut sizes = [0; 48];
    let step = |_| {
        let slot = random.usize(..sizes.len());
        let ends = sizes[slot] == 0 || random.u32(..20) == 0;
        sizes[slot] = if ends { random.u64(MIB..32 * MIB) } else { sizes[slot] + MIB };
        (slot, sizes[slot])
    };
    (0..5000).map(step).collect()
}

/// Sizes from 256 bytes to 256 MiB, with random lifetimes.
fn mixed_sizes() -> Trace {
    let mut random = Rng::with_seed(3);
    let step = |_| {
        let bits = random.u32(8..28);
        (random.usize(..128), random.u64(1 << bits..2 << bits))
    };
    (0..10_000).map(step).collect()
}
