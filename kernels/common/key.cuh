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

// Maps elements to keys and back, as `KeyOrder` describes.
class Keys {
 public:
  DEVICE explicit Keys(const KeyOrder& order)
      : size_mask(held(Key(order.size_mask))),
        origin(held(Key(order.origin))),
        positive_step(held(Key(order.positive_step))),
        negative_step(held(Key(order.negative_step))),
        largest_size(held(Key(order.largest_size))),
        nan_key(held(Key(order.nan_key))) {}

  // The bits of `wide` below the element are ignored.
  DEVICE Key operator()(Key wide) const {
    const Key size = wide & size_mask;
    const Key key = origin + size * step(wide & SIGN_BIT);
    return size > largest_size ? nan_key : key;
  }

  // Recovers an element from its key and sign. Fails for a NaN, whose payload the key drops.
  DEVICE bool recover(Key key, bool negative, Bits& element) const {
    const Key size = (key - origin) * step(negative);
    element = narrow(negative ? size | SIGN_BIT : size);
    return size <= largest_size;
  }

 private:
  Key size_mask, origin, positive_step, negative_step, largest_size, nan_key;

  DEVICE Key step(bool negative) const { return negative ? Key(negative_step) : Key(positive_step); }
};
