// Copies between any two layouts, or fills one, in units of 1 to 16 bytes.
//
// Neighbouring threads take neighbours in the target's memory order.
#include "common/integers.cuh"
#include "params/copy.cuh"

struct alignas(16) Sixteen {
  u64 low;
  u64 high;
};

template <class Unit>
DEVICE void copy_units(const CopyParams& params, Unit filler) {
  const u64 step = u64(gridDim.x) * COPY_THREADS * COPY_ITEMS;
  for (u64 first = u64(blockIdx.x) * COPY_THREADS * COPY_ITEMS + threadIdx.x; first < params.count; first += step) {
    Unit units[COPY_ITEMS];
    Address targets[COPY_ITEMS];
#pragma unroll
    for (u32 i = 0; i < COPY_ITEMS; ++i) {
      u64 rest = lesser(first + i * COPY_THREADS, params.count - 1);
      Address source = params.source;
      targets[i] = params.target;
#pragma unroll 1
      for (u32 dim = params.rank; dim-- > 0;) {
        const u64 index = dim == 0 ? rest : take_remainder(rest, params.dims[dim].size);
        targets[i] += index * params.dims[dim].target_bytes;
        source += index * params.dims[dim].source_bytes;
      }
      units[i] = params.source ? *global<Unit>(source) : filler;
    }
#pragma unroll
    for (u32 i = 0; i < COPY_ITEMS; ++i) {
      if (first + i * COPY_THREADS < params.count) *global<Unit>(targets[i]) = units[i];
    }
  }
}

KERNEL(copy_1, COPY_THREADS, 1, CopyParams) { copy_units<u8>(params, params.filler); }
KERNEL(copy_2, COPY_THREADS, 1, CopyParams) { copy_units<u16>(params, params.filler); }
KERNEL(copy_4, COPY_THREADS, 1, CopyParams) { copy_units<u32>(params, params.filler); }
KERNEL(copy_8, COPY_THREADS, 1, CopyParams) { copy_units<u64>(params, params.filler); }
KERNEL(copy_16, COPY_THREADS, 1, CopyParams) { copy_units<Sixteen>(params, {params.filler, params.filler}); }
