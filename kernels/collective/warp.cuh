// Collectives of a whole warp. All 32 lanes must call them together.
#pragma once
#include "common/integers.cuh"

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = ~0u;

DEVICE u32 lane_id() { return threadIdx.x % WARP; }
// The shuffle tells the compiler that all lanes agree, so that branches on it need no reconvergence.
DEVICE u32 warp_id() { return __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0); }
DEVICE u32 warp_count() { return blockDim.x / WARP; }

DEVICE u32 ballot(bool vote) { return __ballot_sync(ALL_LANES, vote); }
DEVICE bool any_lane(bool vote) { return __any_sync(ALL_LANES, vote); }

// How many of the lanes in `mask` come before this one.
DEVICE u32 lanes_before(u32 mask) { return __popc(mask & ((1u << lane_id()) - 1)); }

template <class T>
DEVICE T from_lane(T value, u32 lane) {
  return __shfl_sync(ALL_LANES, value, lane);
}

template <class T>
DEVICE T warp_min(T value) {
#pragma unroll
  for (u32 step = WARP / 2; step > 0; step /= 2) value = lesser(value, __shfl_xor_sync(ALL_LANES, value, step));
  return value;
}

#if __CUDA_ARCH__ >= 800
template <>
DEVICE u32 warp_min(u32 value) {
  return __reduce_min_sync(ALL_LANES, value);
}
#endif

template <class T>
DEVICE T warp_max(T value) {
  return ~warp_min<T>(~value);
}

// The sum over this lane and those before it.
template <class T>
DEVICE T warp_running_sum(T value) {
#pragma unroll
  for (u32 step = 1; step < WARP; step *= 2) {
    const T before = __shfl_up_sync(ALL_LANES, value, step);
    if (lane_id() >= step) value += before;
  }
  return value;
}

DEVICE u32 warp_sum(u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(ALL_LANES, value);
#else
  return from_lane(warp_running_sum(value), WARP - 1);
#endif
}

// Combines the values of each run of `lanes` lanes, a power of two, in all of them.
template <class T, class Combine>
DEVICE T combined_over(u32 lanes, T value, Combine combine) {
#pragma unroll 1
  for (u32 step = 1; step < lanes; step *= 2) value = combine(value, __shfl_xor_sync(ALL_LANES, value, step));
  return value;
}

// Takes `count` consecutive slots per lane from a counter, with one atomic. Gives the first.
DEVICE u32 warp_reserve(u32* counter, u32 count) {
  const u32 through = warp_running_sum(count);
  u32 first = 0;
  if (lane_id() == WARP - 1) first = atomicAdd(counter, through);
  return from_lane(first, WARP - 1) + through - count;
}

// A bitonic sort of one value per lane. Lane 0 gets the least.
template <class T>
DEVICE T warp_sorted(T value) {
#pragma unroll
  for (u32 run = 2; run <= WARP; run *= 2) {
#pragma unroll
    for (u32 step = run / 2; step > 0; step /= 2) {
      // A merge opens by mirroring its run, which lets every run ascend.
      const T other = __shfl_xor_sync(ALL_LANES, value, step == run / 2 ? run - 1 : step);
      value = lane_id() & step ? greater(value, other) : lesser(value, other);
    }
  }
  return value;
}

template <class Count>
struct Bin {
  u32 index;
  // How many elements lie in earlier bins, and in this one.
  Count before;
  Count inside;
};

// With a bin per lane, the one that holds the element of the given rank, from 1.
template <class Count>
DEVICE Bin<Count> warp_pick_bin(Count count, Count rank) {
  const Count through = warp_running_sum(count);
  const u32 lane = lowest_bit(ballot(through >= rank));
  return {lane, from_lane(through - count, lane), from_lane(count, lane)};
}

// The same with `GROUP` consecutive bins per lane, up to 32, given as `count(lane, bin)`.
template <u32 GROUP, class Count, class Counts>
DEVICE Bin<Count> warp_find_bin(Count rank, Counts count) {
  Count sum = 0;
#pragma unroll
  for (u32 bin = 0; bin < GROUP; ++bin) sum += count(lane_id(), bin);
  const Bin<Count> group = warp_pick_bin(sum, rank);
  const Bin<Count> bin = warp_pick_bin<Count>(lane_id() < GROUP ? count(group.index, lane_id()) : 0, rank - group.before);
  return {group.index * GROUP + bin.index, group.before + bin.before, bin.inside};
}
