// Unsigned keys whose ascending order is the order that was asked for.
//
// A module is compiled per element width (WIDTH, in bytes). In registers an element lies in the
// top bits of a `Key`, so that narrow types wrap and carry their sign as wide ones do.
#pragma once
#include "common/integers.cuh"
#include "params/order.cuh"

#if WIDTH == 1
using Bits = u8;
#elif WIDTH == 2
using Bits = u16;
#elif WIDTH == 4
using Bits = u32;
#else
using Bits = u64;
#endif

#if WIDTH == 8
using Key = u64;
#else
using Key = u32;
#endif

constexpr u32 KEY_BITS = 8 * sizeof(Key);
constexpr u32 UNUSED_BITS = KEY_BITS - 8 * WIDTH;
// The distance between neighbouring keys.
constexpr Key KEY_UNIT = Key(1) << UNUSED_BITS;
constexpr Key LAST_KEY = ~Key(0) << UNUSED_BITS;
constexpr Key SIGN_BIT = Key(1) << (KEY_BITS - 1);

DEVICE Key widen(Bits bits) { return Key(bits) << UNUSED_BITS; }
DEVICE Bits narrow(Key wide) { return Bits(wide >> UNUSED_BITS); }

DEVICE Key key_step(const KeyOrder& order, bool negative) {
  return negative ? Key(order.negative_step) : Key(order.positive_step);
}

// The bits of `wide` below the element are ignored.
DEVICE Key key_of(const KeyOrder& order, Key wide) {
  const Key size = wide & Key(order.size_mask);
  const Key key = Key(order.origin) + size * key_step(order, wide & SIGN_BIT);
  return size > Key(order.largest_size) ? Key(order.nan_key) : key;
}

// Recovers an element from its key and sign. Fails for a NaN, whose payload the key drops.
DEVICE bool element_of(const KeyOrder& order, Key key, bool negative, Bits& element) {
  const Key size = (key - Key(order.origin)) * key_step(order, negative);
  element = narrow(negative ? size | SIGN_BIT : size);
  return size <= Key(order.largest_size);
}
