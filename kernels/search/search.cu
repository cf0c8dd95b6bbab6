// Finds the elements at a few ranks of rows of any length, in about one read.
//
// `search_sample` draws a sample, `search_bracket` picks from it two cutoffs around each wanted
// rank, `search_read` reads the row, and `search_narrow` selects among what lay between them.
//
// The first kernel of a sequence starts after all earlier work, so the later ones can read the
// inputs before they wait for the kernel before them.
#include "search/bracket.cuh"
#include "search/narrow.cuh"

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
  const u32 bins = params.ranks.question.places << params.bin_bits;
  clear(bins_of<u64, 2>(params, params.first_histograms, index, 0), bins / 2);
  clear(bins_of<u64>(params, params.histograms, index, 0), bins);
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

// A block per cutoff, with as many threads as the sample fills. A sample that one warp holds is left
// to `search_read`.
KERNEL(search_bracket, PLANE_THREADS, 1, SearchParams) {
  const u32 ends = 2 * params.ranks.question.places, index = blockIdx.x / ends, which = blockIdx.x % ends;
  const Row row = searched_row(params, index);
  follow_previous_kernel();
  const BracketEnd end = choose_end<BlockTeam>(params, index, row, which);
  if (threadIdx.x == 0) row_state(params, index).brackets[which / 2].ends[which % 2] = end;
}

// A block per chunk.
KERNEL(search_read, 1024, 1, SearchParams) {
  const u32 index = blockIdx.x / params.chunks;
  const Chunk chunk(params, index, blockIdx.x % params.chunks);
#pragma unroll 1
  for (u32 bin = threadIdx.x; bin < params.ranks.question.places << params.bin_bits; bin += blockDim.x) dynamic_shared<u32>()[bin] = 0;
  chunk.prefetch_first_tiles();
  follow_previous_kernel();
  read_chunk(params, index, chunk);
}

// `params.blocks` blocks per row and place take tickets, each for one chunk in one round. A block
// only ever waits for earlier tickets, which running blocks hold, so they need not all be resident.
KERNEL(search_narrow, 768, 1, SearchParams) {
  constexpr u32 FINISHED = ~0u;
  __shared__ u32 ticket;
  const u32 team = blockIdx.x / params.blocks, index = team / params.ranks.question.places;
  Narrowing narrowing(params, index, team % params.ranks.question.places);
  Bracket& bracket = narrowing.bracket;
  volatile u32& rounds_ended = bracket.rounds_ended;
  // `search_sample` cleared the counter, and had ended before the previous kernel let this one start.
  u32 drawn = threadIdx.x == 0 ? atomicAdd(&bracket.tickets, 1u) : 0;
  follow_previous_kernel();
  if (!narrowing.begin(0)) {
    if (threadIdx.x == 0 && drawn == 0) narrowing.write_nan_or_padding();
    return;
  }
  for (u32 round = 0;; drawn = threadIdx.x == 0 ? atomicAdd(&bracket.tickets, 1u) : 0) {
    if (threadIdx.x == 0) {
      if (const u32 later = drawn / params.chunks; later > round) {
        u32 ended = narrowing.is_last_round() ? FINISHED : 0;
        while (ended < later) ended = rounds_ended;
        ended == FINISHED ? void(drawn = FINISHED) : __threadfence();
      }
      ticket = drawn;
    }
    __syncthreads();
    // The shuffle tells the compiler that all lanes agree.
    const u32 own = from_lane(ticket, 0);
    if (own == FINISHED) return;
    round = own / params.chunks;
    if (round > 0) narrowing.search = bracket.search;
    narrowing.visit(own % params.chunks);
    if (!is_last_block(&bracket.arrivals, params.chunks)) continue;

    if (narrowing.end_round()) {
      if (threadIdx.x == 0) rounds_ended = FINISHED;
      return;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      bracket.search = narrowing.search;
      __threadfence();
      rounds_ended = round + 1;
    }
    // This block's search is now that of the next round.
    ++round;
  }
}
