// What every mode kernel does with a row: walk its keys, rank its values, and find the winner's place.
#pragma once
#include "collective/block.cuh"
#include "common/rows.cuh"
#include "params/mode.cuh"

// A thread's keys of a block's tile: elements `from + threadIdx.x` and every `blockDim.x` further on.
// The row is shorter than 2^31.
template <u32 ITEMS>
struct KeyTile {
  Key keys[ITEMS];
  // One bit per item: whether it lies in the row.
  u32 valid = (1u << ITEMS) - 1;

  DEVICE static u32 len() { return blockDim.x * ITEMS; }

  DEVICE KeyTile(const Row& row, const Keys& key_of, u32 from) {
    const u32 first = from + threadIdx.x;
    const Bits* next = row.first + first * row.stride;
    const i64 step = blockDim.x * row.stride;
    if (from + len() <= u32(row.len)) {
#pragma unroll
      for (u32 i = 0; i < ITEMS; ++i, next += step) keys[i] = load_global(next);
    } else {
      valid = 0;
#pragma unroll
      for (u32 i = 0; i < ITEMS; ++i, next += step) {
        const bool inside = first + i * blockDim.x < u32(row.len);
        keys[i] = inside ? load_global(next) : 0;
        valid |= u32(inside) << i;
      }
    }
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) keys[i] = key_of(widen(keys[i]));
  }
};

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
template <u32 ITEMS>
DEVICE u32 block_find_last(const Row& row, const Keys& key_of, Key wanted) {
  u32 end = 0;
#pragma unroll 1
  for (u32 to = u32(row.len); to > 0;) {
    const u32 from = to - lesser(to, KeyTile<ITEMS>::len());
    const KeyTile<ITEMS> tile(row, key_of, from);
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      if (tile.valid >> i & 1 && tile.keys[i] == wanted) end = from + i * blockDim.x + threadIdx.x + 1;
    }
    if (__syncthreads_or(end)) break;
    to = from;
  }
  return warp_count() == 1 ? warp_max(end) : block_range(Range<u32>{end, end}).most;
}
