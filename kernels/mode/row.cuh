// What every mode kernel does with a row: walk its keys, rank its values, and find the winner's place.
#pragma once
#include "collective/block.cuh"
#include "common/rows.cuh"
#include "params/mode.cuh"

// Calls `visit(key, at)` for elements `from + threadIdx.x` and every `blockDim.x` further on, up to
// MODE_ITEMS of them, which are loaded together. The row is shorter than 2^31.
template <class Visit>
DEVICE void visit_tile(const Row& row, const Keys& key_of, u32 from, Visit visit) {
  const u32 first = from + threadIdx.x, len = u32(row.len);
  const Bits* next = row.first + first * row.stride;
  Bits items[MODE_ITEMS];
#pragma unroll
  for (u32 i = 0; i < MODE_ITEMS; ++i, next += blockDim.x * row.stride) {
    items[i] = first + i * blockDim.x < len ? load_global(next) : 0;
  }
#pragma unroll
  for (u32 i = 0; i < MODE_ITEMS; ++i) {
    if (from + i * blockDim.x >= len) break;
    if (first + i * blockDim.x < len) visit(key_of(widen(items[i])), first + i * blockDim.x);
    __syncwarp();
  }
}

DEVICE u32 tile_len() { return blockDim.x * MODE_ITEMS; }

// The most frequent value among those offered, and of those the smallest.
template <class Count>
struct Leader {
  Count count = 0;
  Key key = 0;

  DEVICE bool offer(Key other, Count its_count) {
    const bool wins = its_count > count || (its_count == count && other < key);
    if (wins) count = its_count, key = other;
    return wins;
  }

  DEVICE Leader of_warp() const {
    const Count most = warp_max(count);
    return {most, warp_min(count == most ? key : ~Key(0))};
  }

  // A barrier must lie between two calls.
  DEVICE Leader of_block() const {
    __shared__ Count counts[WARP];
    __shared__ Key keys[WARP];
    const Leader own = of_warp();
    if (warp_count() == 1) return own;
    if (lane_id() == 0) counts[threadIdx.x / WARP] = own.count, keys[threadIdx.x / WARP] = own.key;
    __syncthreads();
    const u32 other = lesser(lane_id(), warp_count() - 1);
    return Leader{counts[other], keys[other]}.of_warp();
  }
};

// One past the last place of `wanted` in a row, or 0, in every thread of the block. It reads from the
// end, and no further than it must.
DEVICE u32 block_find_last(const Row& row, const Keys& key_of, Key wanted) {
  u32 end = 0;
#pragma unroll 1
  for (u32 to = u32(row.len); to > 0;) {
    const u32 from = to - lesser(to, tile_len());
    visit_tile(row.part(0, to), key_of, from, [&](Key key, u32 at) { end = key == wanted ? at + 1 : end; });
    if (__syncthreads_or(end)) break;
    to = from;
  }
  return warp_count() == 1 ? warp_max(end) : block_range(Range<u32>{end, end}).most;
}
