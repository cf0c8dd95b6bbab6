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

// Leaves the quotient in `value`, which is below 2^63.
DEVICE u64 take_remainder(u64& value, const Divisor& divisor) {
  const u64 dividend = value;
  value = (__umul64hi(dividend, divisor.multiplier) + dividend) >> u32(divisor.shift);
  return dividend - value * divisor.value;
}
