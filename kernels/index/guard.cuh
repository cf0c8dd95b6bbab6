// Reading indices, and reporting those that are out of range.
#pragma once
#include "copy/walk.cuh"
#include "params/index.cuh"

DEVICE u64 load_index(const Guard& guard, Address from) {
  return guard.width == 8 ? load_global(global<u64>(from)) : load_global(global<u32>(from));
}

template <u32 ITEMS>
DEVICE void load_indices(const Guard& guard, const Address (&from)[ITEMS], u64 (&indices)[ITEMS]) {
  const auto load = [&](auto word) {
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) indices[i] = load_global(global<decltype(word)>(from[i]));
  };
  if (guard.width == 8) load(u64());
  else load(u32());
}

// Sets a status that was zeroed before the launch.
DEVICE void report_bad_index(const Guard& guard) {
  if (!guard.is_few) *global<u32>(guard.status) = 1;
}

// Whether any of this thread's indices of one round is out of range.
DEVICE bool finds_bad_index(const Guard& guard, u64 first) {
  Address places[1][INDEX_ITEMS];
  u64 indices[INDEX_ITEMS], largest = 0;
  locate(guard.indices, first, blockDim.x, guard.indices.count, places);
  load_indices(guard, places[0], indices);
#pragma unroll
  for (u32 i = 0; i < INDEX_ITEMS; ++i) largest = greater(largest, indices[i]);
  return largest >= guard.limit;
}

// The whole block checks every one of a few indices. The first block writes the status.
DEVICE bool check_few(const Guard& guard) {
  bool found = false;
#pragma unroll 1
  for (u32 first = threadIdx.x; first < guard.indices.count; first += blockDim.x * INDEX_ITEMS) {
    found |= finds_bad_index(guard, first);
  }
  found = __syncthreads_or(found);
  if (blockIdx.x == 0 && threadIdx.x == 0) *global<u32>(guard.status) = found;
  return found;
}
