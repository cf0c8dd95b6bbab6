// A key with its position. No two entries of a row are equal, so ties need no special care.
#pragma once
#include "common/key.cuh"

constexpr u32 LAST_TAG = ~0u;

struct alignas(2 * sizeof(Key)) Entry {
  // Grows with the position.
  u32 tag;
  Key key;

  DEVICE bool operator<(const Entry& other) const {
#if WIDTH == 8
    return key < other.key || (key == other.key && tag < other.tag);
#else
    return (u64(key) << 32 | tag) < (u64(other.key) << 32 | other.tag);
#endif
  }

  // Follows every entry of a row.
  static DEVICE Entry padding() { return {LAST_TAG, LAST_KEY}; }

  // The tag's low bit keeps the sign, so that most elements need not be read again.
  static DEVICE Entry of(const KeyOrder& order, Key wide, u32 position) {
    return {position << 1 | u32(wide >> (KEY_BITS - 1)), key_of(order, wide)};
  }

  DEVICE u32 position() const { return tag >> 1; }
  DEVICE bool negative() const { return tag & 1; }
};

// How many of `count` entries come before `entry`.
DEVICE u32 rank_among(const Entry* entries, u32 count, Entry entry) {
  u32 rank = 0;
#pragma unroll 4
  for (u32 i = 0; i < count; ++i) rank += entries[i] < entry;
  return rank;
}

// How many of `count` entries lie earlier in the row than `entry`.
DEVICE u32 rank_by_position(const Entry* entries, u32 count, Entry entry) {
  u32 rank = 0;
#pragma unroll 4
  for (u32 i = 0; i < count; ++i) rank += entries[i].tag < entry.tag;
  return rank;
}
