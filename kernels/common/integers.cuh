// Small integer helpers.
#pragma once
#include "params/divisor.cuh"

template <class T>
DEVICE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
DEVICE T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
DEVICE T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

DEVICE u32 bit_length(u32 value) { return 32 - __clz(value); }
DEVICE u32 bit_length(u64 value) { return 64 - __clzll(value); }
DEVICE u32 lowest_bit(u32 mask) { return __ffs(mask) - 1; }
DEVICE u32 next_power_of_two(u32 value) { return 1u << bit_length(value - 1); }

// The bits of `a` where `mask` is set, and of `b` elsewhere.
DEVICE u32 blend(u32 mask, u32 a, u32 b) { return b ^ ((a ^ b) & held(mask)); }

// Indexes registers, which an ordinary index that is not a constant would move to memory.
template <u32 COUNT, u32 BIT = 1u << 30, class T>
DEVICE T pick(const T* values, u32 index) {
  if constexpr (COUNT == 1) {
    return values[0];
  } else if constexpr (BIT >= COUNT) {
    return pick<COUNT, BIT / 2>(values, index);
  } else {
    const T low = pick<BIT, BIT / 2>(values, index), high = pick<COUNT - BIT, BIT / 2>(values + BIT, index);
    return index & BIT ? high : low;
  }
}

// Leaves the quotient in `value`, which is below 2^63.
DEVICE u64 take_remainder(u64& value, const Divisor& divisor) {
  const u64 dividend = value;
  value = (__umul64hi(dividend, divisor.multiplier) + dividend) >> u32(divisor.shift);
  return dividend - value * divisor.value;
}
