// Reads units of 1 to 16 bytes by index. An index that is out of range gives zeros.
//
// Neighbouring threads take neighbours in the output's memory order. If the indices are few, the
// first block does nothing but check them.
#include "index/guard.cuh"

KERNEL(gather, COPY_THREADS, 4, GatherParams) {
  const Guard& guard = params.guard;
  const Walk& walk = params.walk;
  if (guard.is_few && blockIdx.x == 0) {
    check_few(guard);
    return;
  }
  const u64 first = first_step<INDEX_ITEMS>() - guard.is_few * (COPY_THREADS * INDEX_ITEMS);
  Address places[3][INDEX_ITEMS];
  u64 indices[INDEX_ITEMS];
  locate(walk, first, COPY_THREADS, walk.count, places);
  load_indices(guard, places[2], indices);
  bool found = false;
#pragma unroll
  for (u32 i = 0; i < INDEX_ITEMS; ++i) {
    const bool is_bad = indices[i] >= guard.limit;
    found |= is_bad;
    places[1][i] = is_bad ? nullptr : places[1][i] + indices[i] * params.index_bytes;
    if (first + i * COPY_THREADS >= walk.count) places[0][i] = nullptr;
  }
  move_units(params.unit, places[0], places[1], 0);
  if (found) report_bad_index(guard);
}
