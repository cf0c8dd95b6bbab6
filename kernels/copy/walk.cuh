// Walking several layouts at once, and moving units of 1 to 16 bytes between them.
#pragma once
#include "common/integers.cuh"
#include "params/copy.cuh"

// Leaves the quotient in `value`, which is below 2^31.
DEVICE u32 take_remainder(u32& value, const WalkDim& dim) {
  const u32 dividend = value;
  value = (__umulhi(dividend, dim.narrow_multiplier) + dividend) >> u32(dim.size.shift);
  return dividend - value * u32(dim.size.value);
}

DEVICE u64 take_remainder(u64& value, const WalkDim& dim) { return take_remainder(value, dim.size); }

// `locate` for the items from `FROM` to `TO`, with steps and strides of the given widths.
template <class Step, class Stride, u32 FROM, u32 TO, u32 ITEMS, u32 N>
DEVICE void locate_items(const Walk& walk, Step first, u32 apart, Step end, Address (&places)[N][ITEMS]) {
  Step rest[TO];
#pragma unroll
  for (u32 i = FROM; i < TO; ++i) {
    rest[i] = lesser<Step>(first + i * apart, end - 1);
#pragma unroll
    for (u32 n = 0; n < N; ++n) places[n][i] = walk.origins[n];
  }
  const auto advance = [&](u32 i, Stride steps, const WalkDim& dim) {
#pragma unroll
    for (u32 n = 0; n < N; ++n) places[n][i] += i64(steps) * Stride(dim.bytes[n]);
  };
#pragma unroll 1
  for (u32 dim = walk.rank - 1; dim > 0; --dim) {
#pragma unroll
    for (u32 i = FROM; i < TO; ++i) advance(i, take_remainder(rest[i], walk.dims[dim]), walk.dims[dim]);
  }
#pragma unroll
  for (u32 i = FROM; i < TO; ++i) advance(i, rest[i], walk.dims[0]);
}

// One item at a time, so that this rare path does not set the kernel's registers.
template <u32 FROM, u32 ITEMS, u32 N>
DEVICE void locate_wide(const Walk& walk, u64 first, u32 apart, u64 end, Address (&places)[N][ITEMS]) {
  locate_items<u64, i64, FROM, FROM + 1>(walk, first, apart, end, places);
  if constexpr (FROM + 1 < ITEMS) locate_wide<FROM + 1>(walk, first, apart, end, places);
}

// The addresses in the first `N` layouts at steps `first`, `first + apart` and so on. Steps from
// `end` on repeat the one before it.
template <u32 ITEMS, u32 N>
DEVICE void locate(const Walk& walk, u64 first, u32 apart, u64 end, Address (&places)[N][ITEMS]) {
  if (walk.is_narrow) locate_items<u32, i32, 0, ITEMS>(walk, first, apart, end, places);
  else locate_wide<0>(walk, first, apart, end, places);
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
