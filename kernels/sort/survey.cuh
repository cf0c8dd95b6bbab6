// The first read of a long row: a histogram of every digit, and from those the row's plan.
#pragma once
#include "collective/radix.cuh"
#include "common/tile.cuh"
#include "sort/table.cuh"

// Digits are numbered from the lowest.
DEVICE u32 digit_shift(u32 digit) { return UNUSED_BITS + digit * DIGIT_BITS; }

DEVICE RowPlan& plan_of(const LongSortParams& params, u32 row) { return global<RowPlan>(params.plans)[row]; }

DEVICE u64* histogram_of(const LongSortParams& params, u32 row, u32 digit) {
  return global<u64>(params.histograms) + (u64(row) * WIDTH + digit) * DIGITS;
}

DEVICE u32* table_of(const LongSortParams& params, u32 row) {
  return global<u32>(params.tables) + u64(row) * TABLE_LEN;
}

// Adds part of a row to its histograms and its range. Lanes spread over several copies of each bin.
DEVICE void survey(const LongSortParams& params, u32 row, const Row& part) {
  u32* const bins = dynamic_shared<u32>();
  const u32 copies = params.copies;
  const u32 digit_bins = WIDTH * DIGITS * copies, table_bins = HAS_TABLE && params.tables ? TABLE_LEN : 0;
  clear_bins(bins, digit_bins + table_bins);
  __syncthreads();

  const Keys key_of(params.job.order);
  const AlignedSpan span(part);
  u32* const own = bins + (lane_id() & (copies - 1));
  Range<Key> range;
  const auto add = [&](Key wide) {
    const Key key = key_of(wide);
    range.include(key);
    if (table_bins) atomicAdd(bins + digit_bins + (key >> TABLE_SHIFT), 1u);
#pragma unroll
    for (u32 digit = 0; digit < WIDTH; ++digit) {
      atomicAdd(own + digit * DIGITS * copies + u32(key >> digit_shift(digit)) % DIGITS * copies, 1u);
    }
  };
  for (u32 from = warp_id() * TILE_LEN; from < span.end; from += warp_count() * TILE_LEN) {
    const Tile tile(span, from);
    if (__popc(tile.valid) == LANE_LEN) {
#pragma unroll
      for (u32 element = 0; element < LANE_LEN; ++element) add(tile.fixed(element));
    } else {
      for (u32 left = tile.valid; left; left &= left - 1) add(tile.pick(lowest_bit(left)));
    }
  }

  range = block_range(range);
  if (threadIdx.x == 0) {
    atomicMax(&plan_of(params, row).inverted_least, u64(Key(~range.least)));
    atomicMax(&plan_of(params, row).greatest, u64(range.most));
  }
  for (u32 bin = threadIdx.x; bin < WIDTH * DIGITS; bin += blockDim.x) {
    u32 count = 0;
    for (u32 copy = 0; copy < copies; ++copy)
      count += bins[bin * copies + ((copy + bin * copies / WARP) & (copies - 1))];
    if (count) atomicAdd(histogram_of(params, row, 0) + bin, u64(count));
  }
  for (u32 bin = threadIdx.x; bin < table_bins; bin += blockDim.x) {
    if (const u32 count = bins[digit_bins + bin]) atomicAdd(table_of(params, row) + bin, count);
  }
}

// The fewest of the highest `varying` digits that should cut a row into runs which fit a tile's
// margin, or none. A wrong guess costs only time. `fullest` is each digit's largest bin.
DEVICE u32 leading_digits(u32 varying, const u64* fullest, u64 len, u32 most) {
  const float mean = float(len) / DIGITS;
  float run = len, excess = len;
  u32 leading = 0;
  for (u32 digit = WIDTH; digit-- > 0;) {
    if (!(varying >> digit & 1)) continue;
    excess = lesser(excess, fullest[digit] - mean);
    if (leading && run <= LONGEST_RUN) continue;
    leading |= 1 << digit;
    run *= __fdividef(fullest[digit], len);
  }
  // One frequent value makes a long run, and stands out of every histogram.
  const bool spiked = excess > LONGEST_RUN + 4 * __fsqrt_rn(mean);
  const bool pays = __popc(leading) + (WIDTH == 8 ? 3 : 2) <= __popc(varying);
  return pays && !spiked && __popc(leading) <= most ? leading : 0;
}

// Turns a row's histograms into the first place of each digit, and chooses its passes.
DEVICE void make_plan(const LongSortParams& params, u32 row, u64 len) {
  __shared__ u64 fullest[WIDTH];
  RowPlan& plan = plan_of(params, row);
  const Key least = ~Key(__ldcg(&plan.inverted_least)), greatest = __ldcg(&plan.greatest);
  // Counted from the least key's, one digit stands for all those above it.
  u32 top = 0;
  while ((greatest >> digit_shift(top)) - (least >> digit_shift(top)) >= DIGITS) ++top;
  const u32 bias = u32(least >> digit_shift(top)) % DIGITS;

  if (warp_id() <= top) {
    constexpr u32 LANE_BINS = DIGITS / WARP;
    const u32 digit = threadIdx.x / WARP, first = lane_id() * LANE_BINS;
    u64* const histogram = histogram_of(params, row, digit);
    u64 counts[LANE_BINS], sum = 0, most = 0;
#pragma unroll
    for (u32 i = 0; i < LANE_BINS; ++i)
      counts[i] = __ldcg(histogram + (first + i + (digit == top ? bias : 0)) % DIGITS);
#pragma unroll
    for (u32 i = 0; i < LANE_BINS; ++i) sum += counts[i], most = greater(most, counts[i]);
    u64 place = warp_running_sum(sum) - sum;
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < LANE_BINS; place += counts[i++]) histogram[first + i] = place;
    most = warp_max(most);
    if (lane_id() == 0) fullest[digit] = most;
  }
  __syncthreads();

  // A row of equal keys still takes one pass, to reach the sink.
  u32 varying = 1 << top;
  for (u32 digit = 0; digit < top; ++digit) varying |= u32(fullest[digit] < len) << digit;
  // A table's buckets always fit, so it can take the place of the lowest digit.
  const bool by_table = HAS_TABLE && params.tables && __popc(varying) > 2 &&
                        make_table(table_of(params, row), histogram_of(params, row, 0), len, params.layout.len);
  if (threadIdx.x > 0) return;

  const u32 leading = by_table ? 1 : leading_digits(varying, fullest, len, params.leading_passes);
  const u32 round = leading ? LEADING_ROUND : FULL_ROUND;
  plan.varying = varying;
  plan.by_table = by_table;
  plan.top = top;
  plan.bias = bias;
  plan.digits[round] = leading ? leading : varying;
  atomicMax(global<SortProgress>(params.progress)->passes + round, u32(__popc(plan.digits[round])));
}
