// Sorts of rows of any length, with many blocks per row.
//
// A survey plans each row. Where a few leading digits cut it into short runs, one round of passes
// sorts by those, and blocks finish the runs on chip. Otherwise, or if a run proves too long, a
// second round sorts the source by every digit that varies. A launch with no work ends at once.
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

KERNEL(sort_pass, MOST_TILE_THREADS, 1, LongSortParams) { pass<u32>(params); }

KERNEL(sort_pass_wide, MOST_TILE_THREADS, 1, LongSortParams) { pass<u64>(params); }

constexpr u64 NO_BORDER = ~0ull;

// The first place from `from`, and within the margin, where the bits from `shift` up change.
DEVICE u64 warp_find_border(const Row& row, u64 from, const Keys& key_of, u32 shift) {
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

// A block sorts the runs that start within one stretch of a row in the first buffer.
KERNEL(sort_runs, MOST_TILE_THREADS, 1, LongSortParams) {
  __shared__ u64 borders[2];
  follow_previous_kernel();
  const SortJob& job = params.job;
  SortProgress& progress = *global<SortProgress>(params.progress);
  if (progress.passes[LEADING_ROUND] == 0) return;

  for (u32 number = blockIdx.x; number < job.rows * params.stretches; number += gridDim.x) {
    const Ticket ticket(params, number, params.stretches);
    RowPlan& plan = plan_of(params, ticket.row);
    const u32 leading = plan.digits[LEADING_ROUND];
    if (!leading) continue;
    const u64 row = job.first_row + ticket.row;
    const Sink& from = params.buffers[0];
    const auto runs = [&] {
      const u64 len = open_row(job.source, params.nesting, row).len;
      return Row{global<Bits>(row_address(from.values, params.nesting, row)), from.values.stride, 0, len};
    };
    const Row stretch = runs().part(u64(ticket.tile) * params.stretch_len, params.stretch_len);
    Team::block().prefetch_lines(Plane(stretch), stretch.len);
    __syncthreads();
    if (const u32 side = warp_id(); side < 2) {
      const u64 start = u64(ticket.tile + side) * params.stretch_len;
      const u64 border = warp_find_border(runs(), start, Keys(job.order), digit_shift(lowest_bit(leading)));
      if (lane_id() == 0) borders[side] = border;
    }
    __syncthreads();
    if (borders[0] == NO_BORDER || borders[1] == NO_BORDER) {
      if (threadIdx.x > 0) continue;
      plan.digits[FULL_ROUND] = plan.varying;
      atomicMax(progress.passes + FULL_ROUND, u32(__popc(plan.varying)));
    } else if (borders[0] < borders[1]) {
      ChipSort(job, params.nesting, from.indices, params.layout, 1, borders[1] - borders[0]).run([&](auto visit) {
        visit(Piece{row, runs().part(borders[0], borders[1] - borders[0]), borders[0], 0}, Team::block());
      });
    }
  }
}
