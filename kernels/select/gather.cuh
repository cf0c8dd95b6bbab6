// Gathers into a block's pool a set of entries that holds the best k of a row, in one read.
//
// Warps stream through the row with no barrier and add what passes a cutoff. If the pool fills,
// they meet, cut it down and go on with a tighter cutoff. Positions are below 2^31.
#pragma once
#include "select/sample.cuh"

// Gives the number of entries, which is below k only if `cutoff` admits fewer.
DEVICE u32 gather_passing(const KeyOrder& order, const Row& row, Cutoff cutoff, u32 k, u32 capacity) {
  const Keys key_of(order);
  const AlignedSpan span(row);
  const u32 origin = u32(row.start) - span.begin;
  u32 from = warp_id() * TILE_LEN;
  // The elements of this tile that were added before the pool filled.
  u32 added = 0;
  while (true) {
    const Filter filter(order, cutoff, row, span);
    for (; from < span.end; from += warp_count() * TILE_LEN, added = 0) {
      const Tile tile(span, from);
      u32 waiting = filter.passing(order, tile) & ~added;
      if (!any_lane(waiting)) continue;
      added |= waiting;
      for (u32 slot = warp_reserve(&pool_size, __popc(waiting)); waiting && slot < capacity; ++slot) {
        const u32 element = lowest_bit(waiting);
        waiting &= waiting - 1;
        pool()[slot] = Entry::of(key_of, tile.pick(element), origin + tile.offset(element));
      }
      added &= ~waiting;
      if (any_lane(waiting)) break;
    }
    if (!__syncthreads_or(from < span.end)) return pool_size;

    const Entry last = find_cutoff(capacity, k, (capacity - k) / 8);
    keep_through(capacity, last);
    if (last.key < cutoff.key || last.position() < cutoff.ties_end) cutoff = {last.key, last.position() + 1ull};
    // Nobody adds to `pool_size` while others still read it.
    __syncthreads();
  }
}

// Gives the number of entries. The pool has room for 2k of them, and for one per thread.
DEVICE u32 gather_best(const KeyOrder& order, const Row& row, u32 k, u32 capacity) {
  const u32 len = u32(row.len);
  if (len <= lesser(capacity, greater(4 * k, 2 * blockDim.x))) {
    const Keys key_of(order);
#pragma unroll 4
    for (u32 at = threadIdx.x; at < len; at += blockDim.x) pool()[at] = Entry::of(key_of, widen(row[at]), u32(row.start) + at);
    __syncthreads();
    return len;
  }
  Cutoff cutoff = guess_cutoff(order, row, k);
#pragma unroll 1
  while (true) {
    __syncthreads();
    if (threadIdx.x == 0) pool_size = 0;
    __syncthreads();
    const u32 count = gather_passing(order, row, cutoff, k, capacity);
    if (count >= k) return count;
    cutoff = Cutoff::everything();
  }
}
