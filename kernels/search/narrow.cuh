// Radix select across blocks: each round counts what a search has left, or lists it once it is little.
//
// A search works on its bracket's candidates, which the read has counted, so one round is usual. If
// the bracket missed or overflowed, it works on the whole row, so the result is always exact.
#pragma once
#include "rank/results.cuh"
#include "search/bins.cuh"
#include "search/chunk.cuh"
#include "search/select.cuh"

// The work on one place of one row, as a block sees it.
class Narrowing {
 public:
  const Row row;
  Bracket& bracket;
  Search search;

  // Reads nothing that the search's kernels write.
  DEVICE Narrowing(const SearchParams& params, u32 row_index, u32 place)
      : row(searched_row(params, row_index)), bracket(row_state(params, row_index).brackets[place]), params(params), row_index(row_index), place(place) {}

  // Starts on the wanted element, or on the one after it. Gives false if that is missing or a NaN.
  DEVICE bool begin(u32 side) {
    const OwnBins<u32> own = bins_of<OwnBins<u32>, THREAD_BINS>(params, params.first_histograms, row_index, place)[threadIdx.x];
    const BracketBins bins(params, bracket.ends);
    const u64 nans = row_state(params, row_index).nans, below = bracket.below, inside = bracket.overflowed ? 0 : bracket.inside;
    const Key lowest = Key(bracket.ends[0].key), highest = Key(bracket.ends[1].key);
    wanted = wanted_at(params.ranks, place, number(), row.len, nans);
    if (wanted.rank >= row.len - nans) return false;

    search = {};
    search.side = side;
    search.with_next = side == 0 && wanted.fraction > 0;
    search.rank = wanted.rank + side;
    if (search.rank >= below && search.rank + search.with_next - below < inside && inside <= ~0u) {
      search.rank -= below;
      const Range<u32> kept = keep_bins(search, own, most_listed());
      confine(search, narrow(greater(bins.first_key(kept.least), lowest)), narrow(lesser(bins.last_key(kept.most), highest)), row.len);
    } else {
      search.on_whole_row = true;
      search.span = narrow(LAST_KEY);
      search.left = row.len;
    }
    return true;
  }

  DEVICE bool is_last_round() const { return lists() && (search.side || search.with_next || !(wanted.fraction > 0)); }

  // This block's part in a round.
  DEVICE void visit(u32 chunk) {
    if (!lists()) {
      own_shared_bins() = {};
      __syncthreads();
    }
    const u64 origin = origin_of(params, row, chunk);
    if (search.on_whole_row) {
      const Chunk whole(params, row_index, chunk);
#pragma unroll 1
      for (u32 round = warp_id(); whole.has_round(round) && whole.tile_start(round) < whole.span.end; round += warp_count()) {
        visit(whole.tile(whole.tile_start(round)), [&](u32 at) { return origin + at; });
      }
    } else {
      const Candidates candidates(params, row_index, chunk, place);
#pragma unroll 1
      for (u32 from = warp_id() * TILE_LEN, count = *candidates.count; from < count; from += warp_count() * TILE_LEN) {
        visit(Tile(candidates.elements, from, count), [&](u32 at) { return origin + candidates.offsets[at]; });
      }
    }
    if (lists()) return;
    __syncthreads();
#pragma unroll 1
    for (u32 bin = threadIdx.x; bin < most_listed(); bin += blockDim.x) {
      if (const u32 count = dynamic_shared<u32>()[bin]) atomicAdd(bins_of<u64>(params, params.histograms, row_index, place) + bin, u64(count));
    }
  }

  // What the last block of a round does. Gives whether it has answered.
  DEVICE bool end_round() {
    if (!lists()) {
      OwnBins<u64>& own = bins_of<OwnBins<u64>, THREAD_BINS>(params, params.histograms, row_index, place)[threadIdx.x];
      narrow_search(params, search, own, most_listed(), row.len);
      own = {};
      return false;
    }
    __shared__ Listed found[2];
    const bool is_last = is_last_round(), resumed = search.side;
#pragma unroll 1
    while (!select_listed(params, search, list(), row.len, found) && search.with_next) ++search.rank, search.side = 1, search.with_next = false;
    if (!is_last) {
      if (threadIdx.x == 0) bracket.element = found[0].element, bracket.listed = 0;
      begin(1);
      return false;
    }
    if (threadIdx.x != 0) return true;
    const Bits element = Bits(resumed ? bracket.element : found[0].element);
    if (params.ranks.question.kind == ASKS_LAST_OF_TOP_K) {
      bracket.element = element, bracket.position = found[0].position, bracket.search = search;
    } else {
      write_elements(params.ranks, number(), place, wanted, row.start + found[0].position, element, wanted.fraction > 0 ? Bits(found[1].element) : element);
    }
    return true;
  }

  // Answers where there is nothing to search for.
  DEVICE void write_nan_or_padding() const {
    const u64 first_nan = ~row_state(params, row_index).inverted_first_nan;
    if (params.ranks.question.kind != ASKS_LAST_OF_TOP_K) write_answer(params.ranks, number(), row, place, wanted, first_nan, first_nan);
  }

 private:
  const SearchParams& params;
  const u32 row_index, place;
  Wanted wanted;

  DEVICE u64 number() const { return params.ranks.job.first_row + row_index; }
  DEVICE u32 most_listed() const { return 1u << params.bin_bits; }
  DEVICE bool lists() const { return search.left <= most_listed(); }
  DEVICE Listed* list() const { return bins_of<Listed>(params, params.lists, row_index, place); }

  template <class Position>
  DEVICE void visit(const Tile& tile, Position position_at) {
    __syncwarp();
    const Keys key_of(params.ranks.job.order);
    const u32 shift = bin_shift(params, search);
    const Key least = widen(Bits(search.by_position ? search.key : search.least)), span = search.by_position ? 0 : widen(Bits(search.span));
    u32* const counts = dynamic_shared<u32>();
    if (!lists() && !search.by_position) {
#pragma unroll
      for (u32 i = 0; i < LANE_LEN; ++i) {
        const Key distance = key_of(tile.fixed(i)) - least;
        if (distance <= span && tile.valid >> i & 1) atomicAdd(&counts[distance >> UNUSED_BITS >> shift], 1u);
      }
      return;
    }
    const auto position_of = [&](u32 element) { return position_at(tile.offset(element)); };
    u32 left = 0;
#pragma unroll
    for (u32 i = 0; i < LANE_LEN; ++i) left |= key_of(tile.fixed(i)) - least <= span ? 1u << i : 0;
    left &= tile.valid;
#pragma unroll 1
    for (u32 rest = search.by_position ? left : 0; rest; rest &= rest - 1) {
      const u64 distance = position_of(lowest_bit(rest)) - search.least;
      if (distance > search.span) {
        left ^= rest & -rest;
      } else if (!lists()) {
        atomicAdd(&counts[distance >> shift], 1u);
      }
    }
    if (!lists() || !any_lane(left)) return;
    // The first position is on its way while the slots are reserved.
    u64 position = left ? position_of(lowest_bit(left)) : 0;
#pragma unroll 1
    for (Listed* slot = list() + warp_reserve(&bracket.listed, __popc(left)); left;) {
      *slot++ = {narrow(tile.pick(lowest_bit(left))), position};
      if (left &= left - 1) position = position_of(lowest_bit(left));
    }
  }
};
