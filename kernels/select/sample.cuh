// Guesses from a sample a cutoff that a little more than k elements of a row pass.
//
// Each thread keeps the best of its few samples, and the block selects among those. Callers count
// what passes, since a guess can admit too few.
#pragma once
#include "select/filter.cuh"
#include "select/pool.cuh"
#include "select/strata.cuh"

// Neighbours come at no extra cost in memory traffic.
constexpr u32 SAMPLE_RUN = 8;
constexpr u32 THREAD_SAMPLES = 8;

// The row has at least one element per thread. Uses one slot of the pool per thread.
DEVICE Cutoff guess_cutoff(const KeyOrder& order, const Row& row, u32 k) {
  const u32 len = u32(row.len);
  const float share = __fdividef(float(k), float(len));
  // More samples would put one of the k in most threads, and the best ones would say little.
  const u32 telling = u32(fminf(__fdividef(0.5f, share), float(THREAD_SAMPLES)));
  const u32 per_thread = greater(1u, lesser(telling, len / blockDim.x)), taken = per_thread * blockDim.x;

  // Four deviations above the number of threads expected to hold one of the k, and a whole run
  // above the number of samples that a sorted row would put among them.
  const float missed = __powf(1 - share, float(per_thread));
  const float hits = blockDim.x * (1 - missed), variance = hits * missed;
  const float wanted = fmaxf(hits + 4 * variance * rsqrtf(variance + 1e-6f) + 3, share * taken + SAMPLE_RUN + 2);
  const u32 rank = lesser(u32(wanted), k);
  if (rank >= blockDim.x) return Cutoff::everything();

  const Strata strata(len / SAMPLE_RUN, taken / SAMPLE_RUN);
  const auto position = [&](u32 index) { return u32(strata.draw(index / SAMPLE_RUN)) * SAMPLE_RUN + index % SAMPLE_RUN; };
  const Keys key_of(order);
  Entry best = Entry::padding();
#pragma unroll
  for (u32 i = 0; i < THREAD_SAMPLES; ++i) {
    // Spare samples repeat the last one, which keeps the loads free of branches.
    const u32 index = lesser(i, per_thread - 1) * blockDim.x + threadIdx.x;
    best = lesser(best, Entry{index, key_of(widen(row[position(index)]))});
  }
  pool()[threadIdx.x] = best;
  __syncthreads();
  const Entry cutoff = find_cutoff(blockDim.x, rank, rank / 8 + 1);
  return {cutoff.key, cutoff.tag == LAST_TAG ? ~0ull : row.start + position(cutoff.tag) + 1};
}
