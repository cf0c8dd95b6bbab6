// Copies between any two layouts, or fills one, in units of 1 to 16 bytes.
//
// Neighbouring threads take neighbours in the target's memory order.
#include "copy/walk.cuh"

template <class Unit>
DEVICE void copy_units(const CopyParams& params) {
  const Walk& walk = params.walk;
  const u64 first = first_step<COPY_ITEMS>();
  Address places[2][COPY_ITEMS];
  locate(walk, first, COPY_THREADS, walk.count, places);
#pragma unroll
  for (u32 i = 0; i < COPY_ITEMS; ++i) {
    if (first + i * COPY_THREADS >= walk.count) places[0][i] = nullptr;
  }
  move_units<Unit>(places[0], places[1], params.filler);
}

KERNEL(copy_1, COPY_THREADS, 5, CopyParams) { copy_units<u8>(params); }
KERNEL(copy_2, COPY_THREADS, 5, CopyParams) { copy_units<u16>(params); }
KERNEL(copy_4, COPY_THREADS, 5, CopyParams) { copy_units<u32>(params); }
KERNEL(copy_8, COPY_THREADS, 5, CopyParams) { copy_units<u64>(params); }
KERNEL(copy_16, COPY_THREADS, 4, CopyParams) { copy_units<Sixteen>(params); }
