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
  static DEVICE Entry of(const Keys& key_of, Key wide, u32 position) {
    return {position << 1 | u32(wide >> (KEY_BITS - 1)), key_of(wide)};
  }

  DEVICE u32 position() const { return tag >> 1; }
  DEVICE bool negative() const { return tag & 1; }
};

// `rank_among` reads whole groups of this many entries, so lists are padded.
constexpr u32 RANKED_GROUP = 4;

DEVICE void pad_for_ranking(Entry* entries, u32 count, u32 thread) {
  if (thread < RANKED_GROUP - 1) entries[count + thread] = Entry::padding();
}

// How many of `count` entries come before `entry`, by key or in the row. Several threads can share
// the work, each taking every `shares`-th group from its `share`.
template <bool BY_KEY>
DEVICE u32 rank_among(const Entry* entries, u32 count, Entry entry, u32 share = 0, u32 shares = 1) {
  struct alignas(16) Group {
    Entry entries[RANKED_GROUP];
  };
  u32 rank = 0;
#pragma unroll 1
  for (u32 first = share * RANKED_GROUP; first < count; first += shares * RANKED_GROUP) {
    const Group group = *reinterpret_cast<const Group*>(entries + first);
#pragma unroll
    for (const Entry& other : group.entries) rank += BY_KEY ? other < entry : other.tag < entry.tag;
  }
  return rank;
}
