// Guesses from a sample a cutoff that a little more than k elements of a row pass.
//
// The row is cut into equal strata and one short run is drawn from each, so neither sorted nor
// periodic data misleads it. Each thread keeps the best of its few samples, and the block selects
// among those. Callers count what passes, since a guess can admit too few.
#pragma once
#include "select/filter.cuh"
#include "select/pool.cuh"

// Neighbours come at no extra cost in memory traffic.
constexpr u32 SAMPLE_RUN = 8;
constexpr u32 THREAD_SAMPLES = 8;

class Sample {
 public:
  // The row has at least one element per thread.
  DEVICE Sample(u64 len, u64 k) {
    const float share = __fdividef(float(k), float(len));
    // More samples would put one of the k in most threads, and the best ones would say little.
    const u32 telling = u32(fminf(__fdividef(0.5f, share), float(THREAD_SAMPLES)));
    per_thread = greater(1u, lesser(telling, u32(lesser(len, u64(THREAD_SAMPLES) * blockDim.x)) / blockDim.x));
    const float taken = per_thread * blockDim.x;
    // Rounded down, so that the last stratum ends within the row.
    stratum = greater(u64(__fdividef(float(len / SAMPLE_RUN), taken) * (SAMPLE_RUN * 0.99999f * (1 << FRACTION_BITS))), 1ull << FRACTION_BITS);

    // Four deviations above the number of threads expected to hold one of the k, and a whole run
    // above the number of samples that a sorted row would put among them.
    const float missed = __powf(1 - share, float(per_thread));
    const float hits = blockDim.x * (1 - missed);
    const float variance = hits * missed;
    const float wanted = fmaxf(hits + 4 * variance * rsqrtf(variance + 1e-6f) + 3, share * taken + SAMPLE_RUN + 2);
    rank = u32(lesser(u64(wanted), k));
  }

  // Uses one slot of the pool per thread.
  DEVICE Cutoff guess(const KeyOrder& order, const Row& row) const {
    if (rank >= blockDim.x) return Cutoff::none();
    Bits samples[THREAD_SAMPLES];
#pragma unroll
    for (u32 i = 0; i < THREAD_SAMPLES; ++i) samples[i] = row[position(index(i))];
    const Keys key_of(order);
    Entry best = Entry::padding();
#pragma unroll
    for (u32 i = 0; i < THREAD_SAMPLES; ++i) best = lesser(best, Entry{index(i), key_of(widen(samples[i]))});
    pool()[threadIdx.x] = best;
    __syncthreads();
    const Entry cutoff = find_cutoff(blockDim.x, rank, rank / 8 + 1);
    return {cutoff.key, cutoff.tag == LAST_TAG ? ~0ull : row.start + position(cutoff.tag)};
  }

 private:
  static constexpr u32 FRACTION_BITS = 16;

  u32 per_thread;
  u32 rank;
  // In runs, as a fixed-point number of at least 1.
  u64 stratum;

  // Spare samples repeat the last one, which keeps the loads free of branches.
  DEVICE u32 index(u32 sample) const { return lesser(sample, per_thread - 1) * blockDim.x + threadIdx.x; }

  // Grows with the index.
  DEVICE u64 position(u32 index) const {
    const u32 run = index / SAMPLE_RUN;
    const u64 first = run * stratum >> FRACTION_BITS;
    u32 random = (run + 1) * 0x9e3779b9u;
    random = (random ^ random >> 15) * 0x85ebca6bu;
    return (first + __umulhi(random, u32(stratum >> FRACTION_BITS))) * SAMPLE_RUN + index % SAMPLE_RUN;
  }
};
