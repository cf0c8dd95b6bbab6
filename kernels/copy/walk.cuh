// Walking several layouts at once, and moving units of 1 to 16 bytes between them.
#pragma once
#include "common/integers.cuh"
#include "params/copy.cuh"

// The addresses in the first `N` layouts at steps `first`, `first + apart` and so on. Steps from
// `end` on repeat the one before it.
template <u32 ITEMS, u32 N>
DEVICE void locate(const Walk& walk, u64 first, u32 apart, u64 end, Address (&places)[N][ITEMS]) {
  u64 rest[ITEMS];
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) {
    rest[i] = lesser(first + i * apart, end - 1);
#pragma unroll
    for (u32 n = 0; n < N; ++n) places[n][i] = walk.origins[n];
  }
  const auto advance = [&](u32 i, u64 steps, const WalkDim& dim) {
#pragma unroll
    for (u32 n = 0; n < N; ++n) places[n][i] += steps * dim.bytes[n];
  };
#pragma unroll 1
  for (u32 dim = walk.rank - 1; dim > 0; --dim) {
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) advance(i, take_remainder(rest[i], walk.dims[dim].size), walk.dims[dim]);
  }
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) advance(i, rest[i], walk.dims[0]);
}

struct alignas(16) Sixteen {
  u64 low;
  u64 high;
};

// `filler` repeats one element through all its bytes.
template <class Unit>
DEVICE Unit filled(u64 filler) {
  if constexpr (sizeof(Unit) == 16) return {filler, filler};
  else return Unit(filler);
}

// Calls `work` with a value of the unsigned type of that many bytes, up to 8.
template <class Work>
DEVICE void with_word(u32 bytes, Work work) {
  if (bytes == 4) work(u32());
  else if (bytes == 8) work(u64());
  else if (bytes == 2) work(u16());
  else work(u8());
}

// The same up to 16.
template <class Work>
DEVICE void with_unit(u32 bytes, Work work) {
  if (bytes == 16) work(Sixteen());
  else with_word(bytes, work);
}

// Loads all and then stores all. A null source gives the filler, and a null target takes nothing.
template <class Unit, u32 ITEMS>
DEVICE void move_units(const Address (&to)[ITEMS], const Address (&from)[ITEMS], u64 filler) {
  Unit units[ITEMS];
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) {
    units[i] = filled<Unit>(filler);
    if (from[i]) units[i] = load_global(global<Unit>(from[i]));
  }
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) {
    if (to[i]) store_global(global<Unit>(to[i]), units[i]);
  }
}

// The same for units whose size is known only at run time.
template <u32 ITEMS>
DEVICE void move_units(u32 bytes, const Address (&to)[ITEMS], const Address (&from)[ITEMS], u64 filler) {
  with_unit(bytes, [&](auto unit) { move_units<decltype(unit)>(to, from, filler); });
}

// The first of this thread's steps, which lie a block's width apart.
template <u32 ITEMS>
DEVICE u64 first_step() {
  return u64(blockIdx.x) * (COPY_THREADS * ITEMS) + threadIdx.x;
}
