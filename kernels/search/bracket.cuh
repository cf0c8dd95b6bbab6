// The one read of a search: counts what lies below each bracket, and keeps what lies within it.
#pragma once
#include "search/chunk.cuh"
#include "select/filter.cuh"

DEVICE Cutoff cutoff_of(const RowState& state, u32 index) { return {Key(state.cutoff_keys[index]), state.cutoff_ties_ends[index]}; }

// Adds its counts to those of the row. On return the whole block sees its candidates.
DEVICE void read_chunk(const SearchParams& params, u32 row, const Chunk& chunk) {
  // Each bracket's lower and upper filter, and one for all but NaNs.
  __shared__ Filter filters[2 * MOST_BRACKETS + 1];
  __shared__ u32 below[MOST_BRACKETS], inside[MOST_BRACKETS], nans, first_nan;
  const KeyOrder& order = params.ranks.job.order;
  const Question& question = params.ranks.question;
  const u32 brackets = question.places;
  RowState& state = row_state(params, row);
  if (threadIdx.x <= 2 * brackets) {
    const Cutoff cutoff = threadIdx.x < 2 * brackets ? cutoff_of(state, threadIdx.x) : Cutoff{Key(order.nan_key), 0};
    filters[threadIdx.x] = Filter(order, cutoff, chunk.section, chunk.span);
    if (threadIdx.x < brackets) below[threadIdx.x] = inside[threadIdx.x] = nans = 0, first_nan = ~0u;
  }
  __syncthreads();

  Bits* const candidates = chunk.candidates(0);
  u32* const offsets = chunk.candidate_offsets(0);
  // Lane b counts for bracket b.
  u32 own_below = 0;
#pragma unroll 1
  for (u32 round = warp_id(); chunk.has_round(round); round += warp_count()) {
    const u32 from = chunk.tile_start(round);
    if (from >= chunk.span.end) break;
    const Tile tile = chunk.tile(from);
    chunk.prefetch_tile(chunk.tile_start(round + warp_count()));
#pragma unroll 1
    for (u32 bracket = 0; bracket < brackets; ++bracket) {
      u32 masks[2];
      Filter::apply(order, filters + 2 * bracket, tile, masks);
      const u32 count = warp_sum(__popc(masks[0]));
      if (lane_id() == bracket) own_below += count;
      if (params.marks) store_marks(chunk.marks() + from / 32, masks[1]);
      const u32 first = bracket * params.capacity;
      // The vote keeps the lanes together, which they would not be after a loop of their own.
#pragma unroll 1
      for (u32 waiting = masks[1] & ~masks[0]; any_lane(waiting);) {
        if (!waiting) continue;
        const u32 element = bit_length(waiting) - 1, slot = first + lesser(atomicAdd(&inside[bracket], 1u), params.capacity - 1);
        waiting ^= 1u << element;
        candidates[slot] = narrow(tile.pick(element));
        offsets[slot] = tile.offset(element);
      }
    }
    if (!question.minds_nan) continue;
    const u32 failing = tile.valid & ~filters[2 * brackets].passing(order, tile);
    if (!any_lane(failing)) continue;
    const u32 count = warp_sum(__popc(failing)), first = warp_min(failing ? tile.offset(lowest_bit(failing)) : ~0u);
    if (lane_id() == 0) atomicAdd(&nans, count), atomicMin(&first_nan, first);
  }
  if (lane_id() < brackets) atomicAdd(&below[lane_id()], own_below);
  __syncthreads();

  if (const u32 bracket = threadIdx.x; bracket < brackets) {
    chunk.candidate_count(bracket) = lesser(inside[bracket], params.capacity);
    atomicAdd(&state.below[bracket], u64(below[bracket]));
    atomicAdd(&state.inside[bracket], u64(inside[bracket]));
    if (inside[bracket] > params.capacity) atomicOr(&state.overflowed, 1u << bracket);
    if (bracket == 0 && nans) atomicAdd(&state.nans, u64(nans)), atomicMin(&state.first_nan, chunk.origin + first_nan);
  }
  __syncthreads();
}
