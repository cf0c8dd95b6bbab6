// Sorts whole rows of 2-byte elements, of up to GATHERED_TILES tiles, in two launches with no survey.
//
// The first orders each tile by its low digit, and needs nothing from the others. Taken digit by
// digit, and within a digit tile by tile, those runs are the row in the order of its low digits.
// The second launch gathers its tiles in that order, and is otherwise a pass by the high digit.
#define WIDTH 2
#include "sort/pass.cuh"

// What a tile tells about one value of a digit.
struct alignas(4) Tally {
  // Where those with that low digit start, and how many have that high digit.
  u16 low_first, high_count;
};

DEVICE Tally* tallies_of(const LongSortParams& params, u32 row, u32 tile) {
  return global<Tally>(params.histograms) + (u64(row) * params.tiles + tile) * DIGITS;
}

// Each holds an element, and above that its position in the tile.
DEVICE u32* words_of(const LongSortParams& params, u32 row, u32 tile) {
  return global<u32>(params.buffers[0].values.address) + (u64(row) * params.tiles + tile) * params.layout.len;
}

DEVICE u32 len_of(const LongSortParams& params, u32 tile) {
  return lesser(u32(params.job.source.len) - tile * params.layout.len, params.layout.len);
}

// A block per tile. It also clears what the second launch needs as zeros.
KERNEL(sort_tiles, MOST_PASS_THREADS, 1, LongSortParams) {
  __shared__ u32 high_counts[DIGITS];
  Bits* const values = dynamic_shared<Bits>();
  u32* const words = dynamic_shared<u32>();
  follow_previous_kernel();
  const SortJob& job = params.job;
  const u32 rows = job.rows, row = blockIdx.x % rows, tile = blockIdx.x / rows, len = len_of(params, tile);
  Team::block().stage(values, Plane(job.source.data, params.nesting, job.first_row + row, tile * params.layout.len), len);
  close_copies();
  if (threadIdx.x < DIGITS) {
    high_counts[threadIdx.x] = 0;
    global<u64>(params.chains)[u64(blockIdx.x) * DIGITS + threadIdx.x] = 0;
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) global<SortProgress>(params.progress)->tickets[0] = 0;
  const Share<PASS_QUADS> share(len);
  Ranking ranking(share, values);
  const Keys key_of(job.order);
  const i32 inside = len - share.first;
  Bits own[4 * PASS_QUADS] = {};
  await_copies();
  __syncthreads();

  share.read(values, [&](u32 item, Bits bits) {
    const Key key = key_of(widen(bits));
    own[item] = bits;
    ranking.set_digit(item, u8(key >> digit_shift(0)));
    if (i32(item) < inside) atomicAdd(high_counts + (key >> digit_shift(1)), 1u);
  });
  pad_digits(ranking, share, len);
  const DigitRun run = ranking.count([](u32) {});
  if (threadIdx.x < DIGITS) tallies_of(params, row, tile)[threadIdx.x] = {u16(run.first), u16(high_counts[threadIdx.x])};
  ranking.settle();
  ranking.scatter(words, [&](u32 item) { return (share.first + item) << 16 | own[item]; });
  __syncthreads();
  Quad<u32>* const to = reinterpret_cast<Quad<u32>*>(words_of(params, row, tile));
  for (u32 quad = threadIdx.x; 4 * quad < len; quad += blockDim.x) to[quad] = dynamic_shared<Quad<u32>>()[quad];
}

// Starts to copy the words of one low digit that lie in the task's tile, and notes the tile that
// each came from. The first of the row's would lie at `start`. A whole warp calls this.
DEVICE void gather_digit(const LongSortParams& params, const Task& task, u32 digit, i32 start, u32* words, u16* sources) {
  u32 first = 0, count = 0;
  if (lane_id() < params.tiles) {
    const Tally* const tally = tallies_of(params, task.row, lane_id()) + digit;
    first = tally[0].low_first;
    count = (digit + 1 < DIGITS ? tally[1].low_first : len_of(params, lane_id())) - first;
  }
  const i32 end = start + warp_running_sum(count), begin = end - count;
  const u32 own_from = clamped<i32>(begin, 0, task.len), own_to = clamped<i32>(end, 0, task.len);
  const i32 own_offset = lane_id() * params.layout.len + first - begin;
  const u32* const row = words_of(params, task.row, 0);
#pragma unroll 1
  for (u32 left = ballot(own_from < own_to); left; left &= left - 1) {
    const u32 tile = lowest_bit(left), span = from_lane(own_to << 16 | own_from, tile);
    const u32* const from = row + from_lane(own_offset, tile);
#pragma unroll 1
    for (u32 at = u16(span) + lane_id(); at < span >> 16; at += WARP) {
      copy_async<4>(words + at, from + at);
      sources[at] = tile;
    }
  }
}

// Turns words and their tiles into positions and values, in place.
DEVICE void unpack(const LongSortParams& params, u32 len, Quad<u32>* words, Quad<u16>* sources) {
  for (u32 quad = threadIdx.x; 4 * quad < len; quad += blockDim.x) {
    Quad<u32> wide = words[quad];
    Quad<u16> narrow = sources[quad];
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
      const u32 word = wide.at[i];
      wide.at[i] = narrow.at[i] * params.layout.len + (word >> 16);
      narrow.at[i] = word;
    }
    words[quad] = wide, sources[quad] = narrow;
  }
}

// Tiles are claimed across rows, so that those before a tile have had time to finish.
DEVICE Task claim_gathering(const LongSortParams& params) {
  const SortJob& job = params.job;
  const u32 number = atomicAdd(global<SortProgress>(params.progress)->tickets, 1u);
  Task task = {};
  task.row = number % u32(job.rows);
  task.tile = number / u32(job.rows);
  task.len = len_of(params, task.tile);
  task.digit = 1;
  task.values_out = Plane(job.sink.values, params.nesting, job.first_row + task.row, 0);
  task.positions_out = Plane(job.sink.indices, params.nesting, job.first_row + task.row, 0);
  task.values_out_width = job.sink.values.width;
  task.positions_in_width = sizeof(u32);
  task.positions_out_width = job.sink.indices.width;
  return task;
}

// A block per tile.
KERNEL(sort_gather, MOST_PASS_THREADS, 1, LongSortParams) {
  __shared__ Task task;
  __shared__ u32 moves[DIGITS];
  // Where each low digit starts, counted from this tile, and where the last ends.
  __shared__ i32 starts[DIGITS + 1];
  __shared__ u64 high_places[DIGITS];
  Bits* const values = dynamic_shared<Bits>();
  u32* const positions = dynamic_shared<u32>() + params.layout.key_bytes / 4;
  follow_previous_kernel();
  if (threadIdx.x == 0) task = claim_gathering(params);
  __syncthreads();

  const u32 skipped = task.tile * params.layout.len, row_len = params.job.source.len;
  u32 high_count = 0;
  if (threadIdx.x < DIGITS) {
    u32 start = 0;
#pragma unroll 8
    for (u32 tile = 0; tile < params.tiles; ++tile) {
      const Tally tally = tallies_of(params, task.row, tile)[threadIdx.x];
      start += tally.low_first, high_count += tally.high_count;
    }
    starts[threadIdx.x] = start - skipped;
  }
  if (threadIdx.x == 0) starts[DIGITS] = row_len - skipped;
  const bool is_sorted = __syncthreads_or(high_count == row_len);
#pragma unroll 1
  for (u32 digit = warp_id(); digit < DIGITS; digit += warp_count()) {
    if (greater(starts[digit], 0) < lesser<i32>(starts[digit + 1], task.len))
      gather_digit(params, task, digit, starts[digit], positions, values);
  }
  close_copies();
  const u32 high_place = block_prefix(high_count).before;
  if (threadIdx.x < DIGITS) high_places[threadIdx.x] = high_place, moves[threadIdx.x] = skipped;
  await_copies();
  __syncthreads();
  unpack(params, task.len, reinterpret_cast<Quad<u32>*>(positions), reinterpret_cast<Quad<u16>*>(values));

  if (!is_sorted) {
    const DigitRun run = order_tile(params, task, u64(task.tile) * params.layout.len, values, positions);
    if (threadIdx.x < DIGITS)
      moves[threadIdx.x] = Chain(params, task.row, task.tile).resolve(run.len, high_places + threadIdx.x) - run.first;
  }
  __syncthreads();
  with_digit(params, task, [&](auto digit_of) { write_tile(task, digit_of, values, positions, moves); });
}
