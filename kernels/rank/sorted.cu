// Very many quantiles: read off rows that have been sorted.
#include "collective/warp.cuh"
#include "rank/results.cuh"

// Copies rows that span several dims to the sink, where they can be sorted.
KERNEL(rank_flatten, CHIP_THREADS, 1, RankJob) {
  follow_previous_kernel();
  const Job& job = params.job;
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < job.rows * job.source.len; i += u64(gridDim.x) * blockDim.x) {
    const u64 row = job.first_row + i / job.source.len, at = i % job.source.len;
    RowWriter(job.sink, params.nesting, row).write(at, element_at(open_row(job.source, params.nesting, row), params.pieces, at), 0);
  }
}

// A sort of values alone leaves the order of the two zeros open, and a quantile can be either. So
// the zeros are written again, in the order of their positions. A warp takes a segment of a row.
struct Segment {
  static constexpr u32 IN_FLIGHT = 8;
  // Its number, its row's within the batch, and its own within that row.
  u64 number, row;
  u32 index;

  DEVICE explicit Segment(const ZerosParams& params)
      : number(u64(blockIdx.x) * warp_count() + warp_id()), row(u32(number) / params.segments), index(u32(number) % params.segments) {}

  // The whole warp calls `visit(element, is_below_zero, is_zero)`, on elements in position order.
  template <class Visit>
  DEVICE void read(const ZerosParams& params, Visit visit) const {
    const Row part = open_row(params.job.source, params.nesting, params.job.first_row + row).part(index * params.segment_len, params.segment_len);
    const Keys key_of(params.job.order);
    const Key zero = key_of(0);
#pragma unroll 1
    for (u64 from = 0; from < part.len; from += IN_FLIGHT * WARP) {
      Bits elements[IN_FLIGHT];
#pragma unroll
      for (u32 i = 0; i < IN_FLIGHT; ++i) elements[i] = from + i * WARP + lane_id() < part.len ? part[from + i * WARP + lane_id()] : 1;
#pragma unroll
      for (const Bits element : elements) visit(element, key_of(widen(element)) < zero, key_of(widen(element)) == zero);
    }
  }
};

KERNEL(rank_count_zeros, CHIP_THREADS, 1, ZerosParams) {
  follow_previous_kernel();
  const Segment segment(params);
  if (segment.row >= params.job.rows) return;
  ZeroTally own{};
  segment.read(params, [&](Bits element, bool is_below, bool is_zero) { own.below += is_below, own.zeros += is_zero, own.has_negative |= is_zero && element; });
  own = {warp_sum(own.below), warp_sum(own.zeros), any_lane(own.has_negative)};
  if (lane_id() == 0) global<ZeroTally>(params.tallies)[segment.number] = own;
}

KERNEL(rank_order_zeros, CHIP_THREADS, 1, ZerosParams) {
  follow_previous_kernel();
  const Segment segment(params);
  const ZeroTally* const tallies = global<ZeroTally>(params.tallies) + segment.row * params.segments;
  if (segment.row >= params.job.rows || tallies[segment.index].zeros == 0) return;
  u64 place = 0;
  u32 has_negative = false;
#pragma unroll 4
  for (u32 other = lane_id(); other < params.segments; other += WARP) {
    const ZeroTally tally = tallies[other];
    place += tally.below + (other < segment.index ? tally.zeros : 0), has_negative |= tally.has_negative;
  }
  if (!any_lane(has_negative)) return;
  place = from_lane(warp_running_sum(place), WARP - 1);
  const RowWriter writer(params.job.sink, params.nesting, params.job.first_row + segment.row);
  segment.read(params, [&](Bits element, bool, bool is_zero) {
    const u32 zeros = ballot(is_zero);
    if (is_zero) writer.write(place + lanes_before(zeros), element, 0);
    place += __popc(zeros);
  });
}

// A thread per row and place.
KERNEL(rank_read_off, CHIP_THREADS, 1, RankJob) {
  follow_previous_kernel();
  const Job& job = params.job;
  const u64 thread = u64(blockIdx.x) * blockDim.x + threadIdx.x, number = job.first_row + thread / params.question.places;
  if (number >= job.first_row + job.rows) return;
  const Row row = open_row(job.source, params.nesting, number);
  const Keys key_of(job.order);
  const auto is_nan = [&](u64 at) { return key_of(widen(row[at])) == Key(job.order.nan_key); };
  u64 numbers = row.len;
  if (params.question.minds_nan && is_nan(numbers - 1)) {
    for (u64 low = 0; low < numbers;) {
      const u64 middle = (low + numbers) / 2;
      is_nan(middle) ? numbers = middle : low = middle + 1;
    }
  }
  const u32 place = thread % params.question.places;
  const Wanted wanted = wanted_at(params, place, number, row.len, row.len - numbers);
  write_answer(params, number, row, place, wanted, wanted.rank, wanted.rank + 1);
}
