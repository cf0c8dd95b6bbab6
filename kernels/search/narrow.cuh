// Radix select across blocks: each round narrows every search of a row to one bin of a histogram.
//
// A search works on its bracket's candidates. If the bracket missed or overflowed, it works on the
// whole row, so the result is always exact. Once one key is left, it goes on with the positions.
#pragma once
#include "rank/results.cuh"
#include "search/bracket.cuh"

constexpr u32 BIN_GROUP = SEARCH_BINS / WARP;

DEVICE u32 search_count(const SearchParams& params) { return params.ranks.question.places * params.sides; }

DEVICE u64* histogram_of(const SearchParams& params, u32 row) {
  return global<u64>(params.histograms) + u64(row) * search_count(params) * SEARCH_BINS;
}

// The keys of a search's last few elements, and then their positions.
DEVICE u64* list_of(const SearchParams& params, u32 row, u32 index) {
  return global<u64>(params.lists) + (u64(row) * search_count(params) + index) * 2 * MOST_LISTED;
}

// Bins are stored so that a lane's group of them is read with coalesced loads.
DEVICE u32 bin_slot(u32 group, u32 bin) { return bin * WARP + group; }

DEVICE u32 bin_shift(const Search& search) { return bit_length(search.span / SEARCH_BINS); }

// Makes a search go on with the positions if only one key is left.
DEVICE void settle_key(Search& search, u64 len) {
  if (search.by_position || search.span > 0) return;
  search.by_position = true;
  search.key = search.least;
  search.least = 0;
  search.span = len - 1;
}

// A search over the keys from `least` to `most`. It narrows them.
DEVICE Search search_between(Key least, Key most) {
  Search search{};
  search.step = STEP_COUNT;
  search.least = narrow(least);
  search.span = narrow(greater(most, least) - least);
  return search;
}

// The first round spreads its bins between the likely ends, since an open bracket spans far more
// keys than occur. Its first and last bin take what lies beyond.
DEVICE Search search_in_bracket(const RowState& state, u32 bracket, u64 len) {
  Search search = search_between(state.likely_ends[2 * bracket], state.likely_ends[2 * bracket + 1]);
  if (state.cutoff_keys[2 * bracket] == state.cutoff_keys[2 * bracket + 1]) {
    search = search_between(state.cutoff_keys[2 * bracket], 0);
    settle_key(search, len);
  }
  return search;
}

// One warp's part in a round: takes `share` of `shares` of a chunk, and counts or lists what is left.
DEVICE void visit_chunk(const SearchParams& params, const Chunk& chunk, const Search& search, bool takes_all, u32 bracket, u32 share,
                        u32 shares, u32* counts, u64* list, u32* listed) {
  const Keys key_of(params.ranks.job.order);
  const u32 shift = bin_shift(search);
  const Key least = widen(Bits(search.by_position ? search.key : search.least)), span = search.by_position ? 0 : widen(Bits(search.span));
  const Key lowest = takes_all ? least : 0, highest = takes_all ? least + span : LAST_KEY;
  const auto count = [&](u32 bin) { atomicAdd(&counts[bin_slot(bin / BIN_GROUP, bin % BIN_GROUP)], 1u); };
  const u32* const offsets = chunk.candidate_offsets(bracket);
  const u32 candidates = chunk.candidate_count(bracket);

  const auto visit = [&](const Tile& tile) {
    if (search.step == STEP_COUNT && !search.by_position) {
#pragma unroll
      for (u32 i = 0; i < LANE_LEN; ++i) {
        const Key distance = clamped(key_of(tile.fixed(i)), lowest, highest) - least;
        if (distance <= span && tile.valid >> i & 1) count(u32(distance >> UNUSED_BITS >> shift));
      }
      return;
    }
    u32 left = 0;
#pragma unroll
    for (u32 i = 0; i < LANE_LEN; ++i) left |= key_of(tile.fixed(i)) - least <= span ? 1u << i : 0;
#pragma unroll 1
    for (left &= tile.valid; left; left &= left - 1) {
      const u32 element = lowest_bit(left), at = tile.offset(element);
      const u64 position = chunk.origin + (search.on_whole_row ? at : offsets[at]);
      if (search.by_position && position - search.least > search.span) continue;
      if (search.step == STEP_COUNT) {
        count(u32((position - search.least) >> shift));
      } else {
        const u32 slot = atomicAdd(listed, 1u);
        list[slot] = narrow(key_of(tile.pick(element)));
        list[MOST_LISTED + slot] = position;
      }
    }
  };
#pragma unroll 1
  for (u32 round = share; search.on_whole_row ? chunk.has_round(round) : round * TILE_LEN < candidates; round += shares) {
    if (search.on_whole_row && chunk.tile_start(round) >= chunk.span.end) continue;
    visit(search.on_whole_row ? chunk.tile(chunk.tile_start(round)) : Tile(chunk.candidates(bracket), round * TILE_LEN, candidates));
    __syncwarp();
  }
}

// A block's part in a round. Its dynamic shared memory holds a histogram per search.
DEVICE void count_chunk(const SearchParams& params, u32 row, const Chunk& chunk, bool is_first_round) {
  const u32 searches = search_count(params), warps = warp_count();
  u32* const counts = dynamic_shared<u32>();
  u64* const histogram = histogram_of(params, row);
  RowState& state = row_state(params, row);
  // In the first round, the two sides of a bracket are the same search.
  const u32 twins = is_first_round ? params.sides : 1, distinct = searches / twins;
#pragma unroll 1
  for (u32 slot = threadIdx.x; slot < distinct * SEARCH_BINS; slot += blockDim.x) counts[slot] = 0;
  __syncthreads();
  // The searches run side by side, so that they wait for memory together.
  const u32 shares = greater(warps / distinct, 1u);
#pragma unroll 1
  for (u32 task = warp_id(); task < distinct * shares; task += warps) {
    const u32 index = task / shares, bracket = index * twins / params.sides;
    const Search search = is_first_round ? search_in_bracket(state, bracket, chunk.row.len) : state.searches[index];
    if (search.step == STEP_DONE || chunk.section.len == 0) continue;
    visit_chunk(params, chunk, search, is_first_round, bracket, task % shares, shares, counts + index * SEARCH_BINS, list_of(params, row, index), &state.listed[index]);
  }
  __syncthreads();
#pragma unroll 2
  for (u32 slot = threadIdx.x; slot < distinct * SEARCH_BINS; slot += blockDim.x) {
    if (counts[slot]) atomicAdd(&histogram[slot + slot / SEARCH_BINS * SEARCH_BINS * (twins - 1)], u64(counts[slot]));
  }
}

// The search for a rank, once the row has been read. `has_counts` tells whether the first round's
// histogram serves it.
DEVICE Search begin_search(const SearchParams& params, u32 row, u64 len, u32 index, bool& has_counts) {
  const RowState& state = row_state(params, row);
  const u32 bracket = index / params.sides, side = index % params.sides;
  const Wanted wanted = wanted_at(params.ranks, bracket, params.ranks.job.first_row + row, len, state.nans);
  const u64 rank = wanted.rank + side;
  Search search = search_in_bracket(state, bracket, len);
  search.rank = rank - state.below[bracket];
  has_counts = false;
  if (wanted.rank >= len - state.nans || (side && wanted.fraction == 0)) {
    search.step = STEP_DONE;
    search.position = state.first_nan;
  } else if (search.rank < state.inside[bracket] && !(state.overflowed >> bracket & 1)) {
    has_counts = true;
  } else {
    search = search_between(0, LAST_KEY);
    search.on_whole_row = true;
    search.rank = rank;
  }
  return search;
}

// The word of a given rank among the listed ones whose bits are set in `left`, which lie in
// `least ..= least + span`. Leaves in `left` those that equal it, and the rank among them.
//
// It runs once, when its code has to come from memory, so it is short and not unrolled.
DEVICE u64 select_listed(const u64* list, u64 least, u64 span, u32* words, u32& left, u32& rank) {
  static_assert(MOST_LISTED == 32 * WARP && MOST_LISTED <= SEARCH_BINS);
  list += lane_id(), words += lane_id();
  u32 count = warp_sum(__popc(left));
#pragma unroll 1
  for (i32 bit = bit_length(span) - 1, staged = -1; bit >= 0 && count > 1; --bit) {
    if (staged != bit / 32) {
      staged = bit / 32;
#pragma unroll 8
      for (u32 i = 0; i < bit_length(left); ++i) words[i * WARP] = u32((list[i * WARP] - least) >> 32 * staged);
    }
    u32 ones = 0;
#pragma unroll 1
    for (u32 rest = left; rest;) {
      const u32 i = bit_length(rest) - 1;
      rest ^= 1u << i;
      ones |= (words[i * WARP] >> bit % 32 & 1) << i;
    }
    const u32 zeros = warp_sum(__popc(left & ~ones));
    if (rank < zeros) {
      left &= ~ones, count = zeros;
    } else {
      left = ones, count -= zeros, rank -= zeros;
    }
  }
  return from_lane(left ? list[lowest_bit(left) * WARP] : 0, lowest_bit(ballot(left)));
}

// A warp ends a round for one search. Gives whether that is done.
DEVICE bool end_round(const SearchParams& params, u32 row, u64 len, u32 index, bool is_first_round) {
  RowState& state = row_state(params, row);
  const u64* const histogram = histogram_of(params, row) + (is_first_round ? index - index % params.sides : index) * SEARCH_BINS;
  bool has_counts = true;
  Search search = is_first_round ? begin_search(params, row, len, index, has_counts) : state.searches[index];
  if (search.step == STEP_LIST) {
    const u64* const list = list_of(params, row, index);
    u32 left = u32((1ull << (state.listed[index] + WARP - 1 - lane_id()) / WARP) - 1), rank = u32(search.rank);
    // The keys, unless they are settled, and then the positions.
#pragma unroll 1
    for (u32 positions = search.by_position; positions < 2; ++positions) {
      const bool bounded = positions == search.by_position;
      u32* const words = dynamic_shared<u32>() + index * SEARCH_BINS;
      search.position = select_listed(list + positions * MOST_LISTED, bounded ? search.least : 0, bounded ? search.span : len, words, left, rank);
      if (!positions) search.key = search.position;
    }
    search.step = STEP_DONE;
  } else if (search.step == STEP_COUNT) {
    if (has_counts) {
      const Bin<u64> bin = warp_find_bin<BIN_GROUP>(search.rank + 1, [&](u32 group, u32 bin) { return histogram[bin_slot(group, bin)]; });
      const u32 shift = bin_shift(search);
      const u64 skipped = u64(bin.index) << shift;
      u64 least = search.least + skipped, most = least + lesser(search.span - skipped, (1ull << shift) - 1);
      if (is_first_round && !search.by_position) {
        const u64* const cutoffs = state.cutoff_keys + index / params.sides * 2;
        if (most == search.least + search.span) most = greater<u64>(most, narrow(cutoffs[1]));
        if (bin.index == 0) least = lesser<u64>(least, narrow(cutoffs[0]));
      }
      search.least = least;
      search.span = most - least;
      search.rank -= bin.before;
      settle_key(search, len);
      if (bin.inside <= MOST_LISTED) search.step = STEP_LIST;
    }
  }
  __syncwarp();
  if (lane_id() == 0) state.searches[index] = search;
  return search.step == STEP_DONE;
}
