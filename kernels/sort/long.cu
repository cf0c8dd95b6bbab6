// Sorts of rows of any length, with many blocks per row.
//
// A survey plans each row. Where a few leading digits, or a table, cut it into short runs, one
// round of passes sorts by those, and blocks finish the runs on chip. Otherwise, or if a run proves
// too long, a second round sorts the source by every digit that varies. A launch with no work ends
// at once.
#include "sort/on_chip.cuh"
#include "sort/pass.cuh"

KERNEL(sort_survey, SURVEY_THREADS, 2, LongSortParams) {
  follow_previous_kernel();
  const u32 rows = params.job.rows, row = blockIdx.x % rows;
  const Row whole = open_row(params.job.source, params.nesting, params.job.first_row + row);
  if (whole.len == 0) return;
  survey(params, row, whole.part(u64(blockIdx.x / rows) * params.part_len, params.part_len));
  if (is_last_block(&plan_of(params, row).surveyed, gridDim.x / rows)) make_plan(params, row, whole.len);
}

KERNEL(sort_pass, MOST_PASS_THREADS, 1, LongSortParams) { pass<u32>(params); }

KERNEL(sort_pass_wide, MOST_PASS_THREADS, 1, LongSortParams) { pass<u64>(params); }

// Rows that are finished on chip are shorter than this.
constexpr u32 NO_BORDER = ~0u;

// The first place from `from`, and within the margin, where the bits from `shift` up change.
DEVICE u32 warp_find_border(const Row& row, u64 from, const Keys& key_of, u32 shift) {
  static_assert(RUN_MARGIN == WARP * WARP);
  if (from == 0 || from >= row.len) return lesser(from, row.len);
  const auto leading = [&](u64 at) { return key_of(widen(row[lesser(at, row.len - 1)])) >> shift; };
  const Key run = leading(from - 1);
  const auto past_run = [&](u64 at) { return ballot((leading(at) != run) | (at >= row.len)); };
  const u32 groups = past_run(from + lane_id() * WARP + WARP - 1);
  if (!groups) return NO_BORDER;
  from += lowest_bit(groups) * WARP;
  return from + lowest_bit(past_run(from + lane_id()));
}

// One stretch of a row, which the leading round has left in the first buffer. They are numbered
// across rows, so that those with no work come last.
struct Stretch {
  u32 batch_row;
  u32 index;
  RowPlan& plan;
  u64 row;
  Row whole;

  DEVICE Stretch(const LongSortParams& params, u32 number)
      : batch_row(number % u32(params.job.rows)),
        index(number / u32(params.job.rows)),
        plan(plan_of(params, batch_row)),
        row(params.job.first_row + batch_row) {
    const Operand& values = params.buffers[0].values;
    const u64 len = open_row(params.job.source, params.nesting, row).len;
    whole = {global<Bits>(row_address(values, params.nesting, row)), values.stride, 0, len};
  }

  // Where the runs that start in it begin (side 0) or end. If a run is too long, asks for the full round.
  DEVICE u32 warp_border(const LongSortParams& params, u32 side) const {
    const u32 leading = plan.digits[LEADING_ROUND];
    if (!leading) return NO_BORDER;
    if (plan.by_table) return histogram_of(params, batch_row, 0)[lesser(index + side, DIGITS - 1)];
    const u64 start = u64(index + side) * params.stretch_len;
    const u32 border = warp_find_border(whole, start, Keys(params.job.order), digit_shift(lowest_bit(leading)));
    if (border == NO_BORDER && lane_id() == 0) {
      plan.digits[FULL_ROUND] = plan.varying;
      atomicMax(global<SortProgress>(params.progress)->passes + FULL_ROUND, u32(__popc(plan.varying)));
    }
    return border;
  }
};

// A block sorts the runs of one stretch after another. Its warps find several stretches' borders at once.
KERNEL(sort_runs, MOST_TILE_THREADS, 1, LongSortParams) {
  __shared__ u32 borders[WARP];
  follow_previous_kernel();
  if (global<SortProgress>(params.progress)->passes[LEADING_ROUND] == 0) return;

  const u32 stretches = params.job.rows * params.stretches;
  for (u32 number = blockIdx.x, pair = 0; number < stretches; number += gridDim.x, ++pair) {
    __syncthreads();
    if (pair == warp_count() / 2) pair = 0;
    if (pair == 0) {
      const u32 warp = warp_id(), ahead = number + warp / 2 * gridDim.x;
      const u32 border = ahead < stretches ? Stretch(params, ahead).warp_border(params, warp % 2) : NO_BORDER;
      if (lane_id() == 0) borders[warp] = border;
      __syncthreads();
    }
    const u32* const sides = borders + 2 * pair;
    if (sides[1] == NO_BORDER || sides[0] >= sides[1]) continue;
    ChipSort(params.job, params.nesting, params.buffers[0].indices, params.layout, 1, sides[1] - sides[0])
        .run([&](auto visit) {
          const Stretch stretch(params, number);
          visit(Piece{stretch.row, stretch.whole.part(sides[0], sides[1] - sides[0]), sides[0], 0, bool(params.pairs[0])},
                Team::block());
        });
  }
}
