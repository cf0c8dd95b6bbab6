// Collectives of a whole block of any whole number of warps. All its threads must call them together.
#pragma once
#include "collective/warp.cuh"

template <class T>
struct Prefix {
  // The sum over the threads before this one, and over all.
  T before;
  T total;
};

template <class T>
DEVICE Prefix<T> block_prefix(T value) {
  __shared__ T warp_totals[WARP];
  const T through = warp_running_sum(value);
  __syncthreads();
  const u32 warp = warp_id();
  if (lane_id() == WARP - 1) warp_totals[warp] = through;
  __syncthreads();
  const T own = lane_id() < warp_count() ? warp_totals[lane_id()] : 0;
  const T warps_through = warp_running_sum(own);
  return {from_lane(warps_through - own, warp) + through - value, from_lane(warps_through, WARP - 1)};
}

template <class T>
struct Range {
  T least = ~T(0);
  T most = 0;

  DEVICE void include(T value) { least = lesser(least, value), most = greater(most, value); }
};

// The range that covers every thread's. A barrier must lie between two calls.
template <class T>
DEVICE Range<T> block_range(Range<T> own) {
  __shared__ T least[WARP], most[WARP];
  const u32 warp = warp_id(), other = lesser(lane_id(), warp_count() - 1);
  own = {warp_min(own.least), warp_max(own.most)};
  if (lane_id() == 0) least[warp] = own.least, most[warp] = own.most;
  __syncthreads();
  return {warp_min(least[other]), warp_max(most[other])};
}

// Replaces counts in global memory, which other blocks may have written, by the sum of those
// before each. Gives the total.
DEVICE u64 block_scan_in_place(u64* counts, u64 len) {
  u64 total = 0;
  for (u64 from = 0; from < len; from += blockDim.x) {
    const u64 at = from + threadIdx.x;
    const Prefix<u64> prefix = block_prefix(at < len ? __ldcg(counts + at) : 0);
    if (at < len) counts[at] = total + prefix.before;
    total += prefix.total;
  }
  return total;
}

// True in the last of `blocks` blocks to get here, which then sees what all of them wrote.
// The counter starts at 0 and is left at 0.
DEVICE bool is_last_block(u32* counter, u32 blocks) {
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(counter, blocks - 1) == blocks - 1;
    __threadfence();
  }
  return __syncthreads_or(last);
}
