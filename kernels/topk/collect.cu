// Top-k for any k and any length: writes, in position order, what a search found to be the best k.
//
// The search has marked a few more elements than that in a bitmap, and knows the k-th.
// `topk_unmark` makes the bitmap exact, and `topk_collect` reads the marked elements again.
#include "collective/block.cuh"
#include "search/chunk.cuh"
#include "select/filter.cuh"

// A block per chunk. Where the bracket failed, the marks say nothing and are made anew.
KERNEL(topk_unmark, 1024, 1, CollectParams) {
  follow_previous_kernel();
  const SearchParams& search = params.search;
  const KeyOrder& order = search.ranks.job.order;
  const u32 index = blockIdx.x / search.chunks;
  const Chunk chunk(search, index, blockIdx.x % search.chunks);
  const Bracket& kth = row_state(search, index).brackets[0];
  const Keys key_of(order);
  const Cutoff cutoff{key_of(widen(Bits(kth.element))), kth.position + 1};
  if (kth.search.on_whole_row) {
    const Filter filter(order, cutoff, chunk.section, chunk.span);
#pragma unroll 1
    for (u32 round = warp_id(); chunk.has_round(round) && chunk.tile_start(round) < chunk.span.end; round += warp_count()) {
      const u32 from = chunk.tile_start(round);
      store_marks(chunk.marks() + from / 32, filter.passing(order, Tile(chunk.span, from)));
    }
    return;
  }
  const Candidates candidates = chunk.candidates(0);
#pragma unroll 4
  for (u32 slot = threadIdx.x, count = *candidates.count; slot < count; slot += blockDim.x) {
    const Key key = key_of(widen(candidates.elements[slot]));
    const u32 offset = candidates.offsets[slot];
    if (key > cutoff.key || (key == cutoff.key && chunk.origin + offset >= cutoff.ties_end)) atomicAnd(chunk.marks() + offset / 32, ~(1u << offset % 32));
  }
}

// The sum of the earlier blocks' counts. A block posts its own count at once and its running sum
// when it has that, so the search back is short. Earlier blocks have started.
DEVICE u64 count_before(u64* posts, u32 block, u32 count) {
  constexpr u64 OWN = 1ull << 62, RUNNING = 1ull << 63;
  // Each step back waits for memory, and hundreds of blocks run at once.
  constexpr u32 IN_FLIGHT = 8;
  __shared__ u64 before;
  if (warp_id() == 0) {
    volatile u64* const board = posts;
    if (lane_id() == 0) board[block] = OWN | count;
    u64 sum = 0;
    bool reached = false;
    for (i64 nearest = i64(block) - 1 - lane_id(); !reached; nearest -= IN_FLIGHT * WARP) {
      u64 seen[IN_FLIGHT];
#pragma unroll
      for (u32 i = 0; i < IN_FLIGHT; ++i) seen[i] = nearest < i * WARP ? RUNNING : board[nearest - i * WARP];
#pragma unroll
      for (u32 i = 0; i < IN_FLIGHT && !reached; ++i) {
        while (seen[i] == 0) seen[i] = board[nearest - i * WARP];
        const u32 running = ballot(seen[i] & RUNNING);
        if (lanes_before(running) == 0) sum += seen[i] % OWN;
        reached = running;
      }
    }
    sum = from_lane(warp_running_sum(sum), WARP - 1);
    if (lane_id() == 0) board[block] = RUNNING | (sum + count), before = sum;
  }
  __syncthreads();
  return before;
}

// A warp per slice of a row, a word of marks per lane at a time.
KERNEL(topk_collect, COLLECT_THREADS, 4, CollectParams) {
  constexpr u32 STEP = 32 * WARP, STEPS = COLLECT_SLICE / STEP, IN_FLIGHT = 8;
  __shared__ u16 lists[COLLECT_THREADS / WARP][2 * STEP];
  __shared__ u32 ticket;
  follow_previous_kernel();
  const SearchParams& search = params.search;
  const Job& job = search.ranks.job;
  const u32 blocks = u32(search.cleared_per_row), index = blockIdx.x / blocks, warp = warp_id();
  RowState& state = row_state(search, index);
  if (threadIdx.x == 0) ticket = atomicAdd(&state.later_tickets, 1u);
  const Row row = searched_row(search, index);
  __syncthreads();

  // Bits count from the 16-byte boundary at or before the window.
  const u32 block = from_lane(ticket, 0);
  const u64 first_bit = (u64(block) * warp_count() + warp) * COLLECT_SLICE, origin = first_bit - AlignedSpan(row).begin;
  const u32 bits = row.len ? u32(clamped(i64(row.len - origin), 0ll, i64(COLLECT_SLICE))) : 0;
  const u32* const marks = global<u32>(search.marks) + index * search.marks_per_row + first_bit / 32 + lane_id();
  u32 words[STEPS], own = 0;
#pragma unroll
  for (u32 step = 0; step < STEPS; ++step) words[step] = step * STEP + 32 * lane_id() < bits ? marks[step * WARP] : 0;
#pragma unroll
  for (u32 word : words) own += __popc(word);
  const Prefix<u32> prefix = block_prefix(own);
  u64 place = count_before(global<u64>(search.cleared) + u64(index) * blocks, block, prefix.total) + from_lane(prefix.before, 0);

  const RowWriter writer(params.selected, search.ranks.nesting, job.first_row + index);
  u16* const list = lists[warp];
  u32 listed = 0;
#pragma unroll 1
  for (u32 step = 0; step < STEPS; ++step) {
    u32 word = pick<STEPS>(words, step);
    const u32 through = warp_running_sum<u32>(__popc(word));
    for (u32 slot = listed + through - __popc(word); word; word &= word - 1) list[slot++] = step * STEP + 32 * lane_id() + lowest_bit(word);
    listed += from_lane(through, WARP - 1);
    if (listed <= STEP && step + 1 < STEPS) continue;
    __syncwarp();
#pragma unroll 1
    for (u32 from = 0; from < listed; from += IN_FLIGHT * WARP) {
      u32 offsets[IN_FLIGHT];
      Bits elements[IN_FLIGHT];
#pragma unroll
      for (u32 i = 0; i < IN_FLIGHT; ++i) {
        offsets[i] = list[lesser(from + i * WARP + lane_id(), listed - 1)];
        elements[i] = writer.wants_values() ? row[origin + offsets[i]] : 0;
      }
#pragma unroll
      for (u32 i = 0; i < IN_FLIGHT; ++i) {
        if (const u32 slot = from + i * WARP + lane_id(); slot < listed) writer.write(place + slot, elements[i], row.start + origin + offsets[i]);
      }
    }
    __syncwarp();
    place += listed;
    listed = 0;
  }

  if (block == 0 && threadIdx.x == 0) state.found = lesser(job.k, row.len);
  if (row.len >= job.k) return;
  const RowWriter padder(job.sink, search.ranks.nesting, job.first_row + index);
  for (u64 place = row.len + u64(block) * blockDim.x + threadIdx.x; place < job.k; place += u64(blocks) * blockDim.x) padder.pad(place);
}
