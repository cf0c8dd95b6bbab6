// The one read of a search: counts what lies below each bracket, and keeps and bins what lies within it.
#pragma once
#include "search/bins.cuh"
#include "search/cutoff.cuh"

// What a block knows of its brackets, and has counted.
struct Reading {
  // Each bracket's lower and upper filter, and one for all but NaNs.
  Filter filters[2 * MOST_BRACKETS + 1];
  BracketBins bins[MOST_BRACKETS];
  u32 below[MOST_BRACKETS], inside[MOST_BRACKETS], nans, first_nan;
};
__shared__ Reading reading;

// On return the whole block sees `reading`.
DEVICE void begin_reading(const SearchParams& params, u32 row, const Chunk& chunk) {
  __shared__ BracketEnd ends[2 * MOST_BRACKETS];
  const u32 count = 2 * params.ranks.question.places, own = threadIdx.x;
  Bracket* const brackets = row_state(params, row).brackets;
  if (params.chooses_ends) {
#pragma unroll 1
    for (u32 which = warp_id(); which < count; which += warp_count()) {
      const BracketEnd end = choose_end<LaneTeam<WARP>>(params, row, chunk.row, which);
      if (lane_id() == 0) ends[which] = end;
      if (lane_id() == 0 && blockIdx.x % params.chunks == 0) brackets[which / 2].ends[which % 2] = end;
    }
  } else if (own < count) {
    ends[own] = brackets[own / 2].ends[own % 2];
  }
  __syncthreads();
  if (own <= count) {
    const KeyOrder& order = params.ranks.job.order;
    const Cutoff cutoff = own < count ? Cutoff{Key(ends[own].key), ends[own].ties_end} : Cutoff{Key(order.nan_key), 0};
    reading.filters[own] = Filter(order, cutoff, chunk.section, chunk.span).by_whole_tiles(own % 2);
    if (own < count / 2) reading.bins[own] = BracketBins(params, ends + 2 * own), reading.below[own] = reading.inside[own] = 0;
    if (own == 0) reading.nans = 0, reading.first_nan = ~0u;
  }
  __syncthreads();
}

// A warp's candidates. Few lanes have one at a time, so they wait until there is one for most lanes.
class Queue {
 public:
  DEVICE Queue(const SearchParams& params, const Chunk& chunk) : params(params), list(chunk.candidates(0)) {
    __shared__ Slots all[WARP];
    slots = all + warp_id();
  }

  // Adds the elements of a tile whose bits are set.
  DEVICE void add(const Tile& tile, u32 mask, u32 bracket) {
#pragma unroll 1
    while (const u32 lanes = ballot(mask)) {
      if (count + __popc(lanes) > WARP) flush();
      if (const u32 slot = count + lanes_before(lanes), element = bit_length(mask) - 1; mask) {
        slots->elements[slot] = tile.pick(element), slots->offsets[slot] = tile.offset(element), slots->brackets[slot] = bracket;
        mask ^= 1u << element;
      }
      count += __popc(lanes);
    }
  }

  DEVICE void flush() {
    __syncwarp();
    if (const u32 own = lane_id(); own < count) {
      const Key element = slots->elements[own];
      const u32 bracket = slots->brackets[own], bin = reading.bins[bracket].bin_of(Keys(params.ranks.job.order)(element));
      const u32 at = bracket * params.capacity + lesser(atomicAdd(&reading.inside[bracket], 1u), params.capacity - 1);
      list.elements[at] = narrow(element);
      list.offsets[at] = slots->offsets[own];
      atomicAdd(dynamic_shared<u32>() + (bracket << params.bin_bits) + bin, 1u);
    }
    __syncwarp();
    count = 0;
  }

 private:
  struct Slots {
    Key elements[WARP];
    u32 offsets[WARP], brackets[WARP];
  };

  const SearchParams& params;
  const Candidates list;
  Slots* slots;
  u32 count = 0;
};

// Adds its counts to those of the row. The dynamic shared memory holds a cleared histogram per bracket.
DEVICE void read_chunk(const SearchParams& params, u32 row, const Chunk& chunk) {
  const KeyOrder& order = params.ranks.job.order;
  const u32 brackets = params.ranks.question.places;
  begin_reading(params, row, chunk);
  Queue queue(params, chunk);
  // Lane b counts for bracket b.
  u32 own_below = 0;
#pragma unroll 1
  for (u32 round = warp_id(); chunk.has_round(round); round += warp_count()) {
    const u32 from = chunk.tile_start(round);
    if (from >= chunk.span.end) break;
    const Tile tile = chunk.tile(from);
#pragma unroll 1
    for (u32 bracket = 0; bracket < brackets; ++bracket) {
      u32 masks[2];
      Filter::apply<2, true>(order, reading.filters + 2 * bracket, tile, masks);
      const u32 count = warp_sum(__popc(masks[0]));
      if (lane_id() == bracket) own_below += count;
      if (params.marks) store_marks(chunk.marks() + from / 32, masks[1]);
      queue.add(tile, masks[1] & ~masks[0], bracket);
    }
    if (!params.ranks.question.minds_nan) continue;
    const u32 failing = tile.valid & ~reading.filters[2 * brackets].passing(order, tile);
    if (!any_lane(failing)) continue;
    const u32 count = warp_sum(__popc(failing)), first = warp_min(failing ? tile.offset(lowest_bit(failing)) : ~0u);
    if (lane_id() == 0) atomicAdd(&reading.nans, count), atomicMin(&reading.first_nan, first);
  }
  queue.flush();
  if (lane_id() < brackets) atomicAdd(&reading.below[lane_id()], own_below);
  __syncthreads();

  if (const u32 index = threadIdx.x; index < brackets) {
    RowState& state = row_state(params, row);
    Bracket& bracket = state.brackets[index];
    const u32 inside = reading.inside[index];
    *chunk.candidates(index).count = lesser(inside, params.capacity);
    atomicAdd(&bracket.below, u64(reading.below[index]));
    atomicAdd(&bracket.inside, u64(inside));
    if (inside > params.capacity) bracket.overflowed = true;
    if (index == 0 && reading.nans) atomicAdd(&state.nans, u64(reading.nans)), atomicMax(&state.inverted_first_nan, ~(chunk.origin + reading.first_nan));
  }
  const u32* const counts = dynamic_shared<u32>();
  u32* const histograms = bins_of<u32>(params, params.first_histograms, row, 0);
#pragma unroll 1
  for (u32 bin = threadIdx.x; bin < brackets << params.bin_bits; bin += blockDim.x) {
    if (counts[bin]) atomicAdd(&histograms[bin], counts[bin]);
  }
}
