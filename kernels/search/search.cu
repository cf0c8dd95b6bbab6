// Finds the elements at a few ranks of rows of any length, in about one read.
//
// `search_sample` draws a sample, `search_bracket` picks from it two cutoffs around each wanted
// rank, and `search_rounds` reads the row and then narrows down what lay between them.
#include "search/narrow.cuh"
#include "select/planes.cuh"
#include "select/strata.cuh"

DEVICE u32 sample_len(const SearchParams& params, const Row& row) { return u32(lesser(u64(params.sample_len), row.len)); }
DEVICE u32* sample_of(const SearchParams& params, u32 row) { return global<u32>(params.samples) + u64(row) * (params.sample_len / 4 * WIDTH); }

// A thread per sample. Single elements, since neighbours in real data are alike. A warp's samples
// become one set of planes of one thread of `search_bracket`. It also clears the row's counters.
KERNEL(search_sample, SAMPLE_THREADS, 1, SearchParams) {
  follow_previous_kernel();
  const u32 threads = params.sample_len, blocks = threads / SAMPLE_THREADS, members = threads / PLANE_ITEMS;
  const u32 index = blockIdx.x / blocks, thread = blockIdx.x % blocks * SAMPLE_THREADS + threadIdx.x;
  const u32 set = thread / WARP % PLANE_SETS, member = thread / PLANE_ITEMS, drawn = thread % PLANE_ITEMS * members + member;
  const Row row = searched_row(params, index);
  const u32 len = sample_len(params, row);
  const Bits element = drawn < len ? element_at(row, params.ranks.pieces, Strata(row.len, len).draw(drawn)) : 0;
  const auto clear = [&](u64* words, u64 count) {
#pragma unroll 1
    for (u64 at = thread; at < count; at += threads) words[at] = 0;
  };
  clear(reinterpret_cast<u64*>(&row_state(params, index)), sizeof(RowState) / 8);
  clear(histogram_of(params, index), search_count(params) * SEARCH_BINS);
  clear(global<u64>(params.cleared) + index * params.cleared_per_row, params.cleared_per_row);

  const Key key = Keys(params.ranks.job.order)(widen(element)) >> UNUSED_BITS;
#pragma unroll
  for (u32 first = 0; first < ELEMENT_BITS; first += WARP) {
    u32 own = 0;
#pragma unroll
    for (u32 bit = first; bit < lesser(ELEMENT_BITS, first + WARP); ++bit) {
      const u32 plane = ballot(key >> bit & 1);
      if (lane_id() == bit - first) own = plane;
    }
    if (const u32 bit = first + lane_id(); bit < ELEMENT_BITS) sample_of(params, index)[(set * ELEMENT_BITS + bit) * members + member] = own;
  }
}

// A block per cutoff, with as many threads as the sample fills.
KERNEL(search_bracket, PLANE_THREADS, 1, SearchParams) {
  follow_previous_kernel();
  const RankJob& ranks = params.ranks;
  const u32 index = blockIdx.x / (2 * ranks.question.places), which = blockIdx.x % (2 * ranks.question.places);
  const bool is_upper = which % 2;
  const Row row = searched_row(params, index);
  const u32 len = sample_len(params, row);
  const Key nan_key = Key(ranks.job.order.nan_key);
  Planes<BlockTeam> planes({}, sample_of(params, index), len);
  const u32 nans = ranks.question.minds_nan ? planes.count_of_last(nan_key) : 0;

  // Where the rank is expected in the sample, and how far it may stray from there.
  const u64 number = ranks.job.first_row + index;
  const float numbers = len - nans;
  const float expected = ranks.question.kind < ASKS_MEDIAN
                             ? float(greater(k_of(ranks, number, row.len), 0ll)) / float(greater(row.len, 1ull)) * numbers
                             : float(wanted_at(ranks, which / 2, number, len, nans).rank);
  const float middle = fminf(expected, numbers), variance = middle * (numbers - middle) / fmaxf(numbers, 1);
  const u32 spread = u32(params.deviations * (variance * rsqrtf(variance + 1e-6f) + 1)), tolerance = spread / 8 + 1;
  const i32 rank = i32(middle) + (is_upper ? 1 : -1) * i32(spread + tolerance);

  const i32 nearest = clamped(rank, 0, i32(len - nans) - 1);
  Cutoff drawn = Cutoff::nothing();
  if (nearest >= 0) {
    const u64 position = Strata(row.len, len).draw(planes.position_of(nearest, nearest == rank ? tolerance : 1));
    drawn = {Keys(ranks.job.order)(widen(element_at(row, ranks.pieces, position))), position + 1};
  }
  const Cutoff all = ranks.question.minds_nan ? Cutoff{nan_key, 0} : Cutoff::everything();
  const Cutoff cutoff = rank < 0 ? Cutoff::nothing() : rank == nearest ? drawn : all;
  if (threadIdx.x != 0) return;
  RowState& state = row_state(params, index);
  state.cutoff_keys[which] = cutoff.key;
  state.cutoff_ties_ends[which] = cutoff.ties_end;
  state.likely_ends[which] = drawn.key;
  state.first_nan = ~0ull;
}

// The last block of a round ends it. Gives whether the row is finished.
DEVICE bool end_rounds(const SearchParams& params, u32 index, const Row& row, bool is_first_round) {
  bool busy = false;
#pragma unroll 1
  for (u32 search = warp_id(); search < search_count(params); search += warp_count()) busy |= !end_round(params, index, row.len, search, is_first_round);
  if (__syncthreads_or(busy)) {
#pragma unroll 1
    for (u32 slot = threadIdx.x; slot < search_count(params) * SEARCH_BINS; slot += blockDim.x) histogram_of(params, index)[slot] = 0;
    __syncthreads();
    return false;
  }
  const RankJob& ranks = params.ranks;
  if (const u32 place = threadIdx.x; place < ranks.question.places && ranks.question.kind != ASKS_LAST_OF_TOP_K) {
    const RowState& state = row_state(params, index);
    const Search* const sides = state.searches + place * params.sides;
    const u64 number = ranks.job.first_row + index;
    write_answer(ranks, number, row, place, wanted_at(ranks, place, number, row.len, state.nans), sides[0].position, sides[params.sides - 1].position);
  }
  return true;
}

// `params.blocks` blocks per row take tickets, each for one chunk in one round. A block only ever
// waits for earlier tickets, which running blocks hold, so they need not all be resident.
KERNEL(search_rounds, 1024, 1, SearchParams) {
  constexpr u32 FINISHED = ~0u;
  __shared__ u32 ticket;
  follow_previous_kernel();
  const u32 index = blockIdx.x / params.blocks;
  RowState& state = row_state(params, index);
  volatile u32& rounds_ended = state.rounds_ended;
  while (true) {
    if (threadIdx.x == 0) {
      const u32 drawn = atomicAdd(&state.tickets, 1u), round = drawn / params.chunks;
      u32 ended = 0;
      while (ended < round) ended = rounds_ended;
      if (round > 0) __threadfence();
      ticket = ended == FINISHED ? FINISHED : drawn;
    }
    __syncthreads();
    // The shuffle tells the compiler that all lanes agree.
    const u32 own = from_lane(ticket, 0), round = own / params.chunks;
    if (own == FINISHED) return;
    const Chunk chunk(params, index, own % params.chunks);
    if (round == 0) read_chunk(params, index, chunk);
    count_chunk(params, index, chunk, round == 0);
    if (!is_last_block(&state.arrivals, params.chunks)) continue;

    const bool finished = end_rounds(params, index, chunk.row, round == 0);
    if (threadIdx.x == 0) {
      __threadfence();
      rounds_ended = finished ? FINISHED : round + 1;
    }
    if (finished) return;
  }
}
