// A digit that is looked up by a key's top bits, and cuts a row into buckets that each fit a tile.
//
// Floats spend their first digit on a few exponents, so they would take two leading passes.
// With a table they take one.
#pragma once
#include "collective/block.cuh"
#include "common/key.cuh"
#include "params/sort.cuh"

constexpr bool HAS_TABLE = WIDTH == 4;
constexpr u32 TABLE_SHIFT = KEY_BITS - TABLE_BITS;

// Replaces the counts of a row's top bits by a byte for each: its bucket. Writes each bucket's
// first place to `places`. Changes nothing and gives false if the buckets would be under half full.
DEVICE bool make_table(u32* counts, u64* places, u32 len, u32 tile_len) {
  constexpr u32 THREAD_BINS = TABLE_LEN / SURVEY_THREADS;
  const u32 first = threadIdx.x * THREAD_BINS;
  u32 own[THREAD_BINS], sum = 0;
  Range<u32> range;
#pragma unroll
  for (u32 i = 0; i < THREAD_BINS; ++i) own[i] = __ldcg(counts + first + i);
#pragma unroll
  for (const u32 count : own) sum += count, range.include(count);
  const u32 fullest = block_range(range).most;
  if (fullest > tile_len / 2) return false;

  // A bucket takes the bins that start within one stretch of the sorted row.
  const u32 stretch_len = tile_len - fullest;
  if (threadIdx.x < DIGITS) places[threadIdx.x] = threadIdx.x ? len : 0;
  u32 place = block_prefix(sum).before, bucket = place / stretch_len;
#pragma unroll
  for (u32 i = 0; i < THREAD_BINS; ++i) {
    reinterpret_cast<u8*>(counts)[first + i] = bucket;
    place += own[i];
    if (place >= (bucket + 1) * stretch_len) places[++bucket] = place;
  }
  return true;
}
