// Reductions of any plain struct over a warp or a block, in an order that never changes.
//
// `merge(a, b)` always has the earlier threads in `a`, so all threads get the same bits.
#pragma once
#include "collective/warp.cuh"

// Sends a value of any size through `shuffle`, a word at a time.
template <class T, class Shuffle>
DEVICE T shuffled(T value, Shuffle shuffle) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (u32& word : words) word = shuffle(word);
  memcpy(&value, words, sizeof(T));
  return value;
}

// Merges each run of `lanes` lanes, a power of two. The whole warp calls this together.
template <class T, class Merge>
DEVICE T warp_reduce(T value, Merge merge, u32 lanes = WARP) {
#pragma unroll 1
  for (u32 step = 1; step < lanes; step *= 2) {
    const T other = shuffled(value, [&](u32 word) { return __shfl_xor_sync(ALL_LANES, word, step); });
    const bool is_later = lane_id() & step;
    value = merge(is_later ? other : value, is_later ? value : other);
  }
  return value;
}

// Merges a whole block of any whole number of warps. `empty` changes nothing that it is merged
// with. A barrier must lie between two calls of the same types.
template <class T, class Merge>
DEVICE T block_reduce(T value, T empty, Merge merge) {
  __shared__ T warp_totals[WARP];
  value = warp_reduce(value, merge);
  if (lane_id() == 0) warp_totals[threadIdx.x / WARP] = value;
  __syncthreads();
  const u32 lanes = next_power_of_two(warp_count()), warp = lane_id() & (lanes - 1);
  return warp_reduce(warp < warp_count() ? warp_totals[warp] : empty, merge, lanes);
}
