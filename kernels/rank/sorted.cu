// Very many quantiles: read off rows that have been sorted.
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
