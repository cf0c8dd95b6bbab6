// Finds any rank of a row of up to N elements that one thread sorts in its registers.
#pragma once
#include "collective/network.cuh"
#include "select/planes.cuh"

template <u32 N>
class SortedInThread {
 public:
  DEVICE SortedInThread(const Keys& key_of, Spaced items, u32 len) : len(len) {
#pragma unroll
    for (u32 i = 0; i < N; ++i) keys[i] = items.take(i < len);
#pragma unroll
    for (u32 i = 0; i < N; ++i) {
      const Key key = held(key_of(keys[i]));
      sorted[i] = keys[i] = i < len ? key : LAST_KEY;
    }
    merge_exchange(sorted);
  }

  DEVICE bool any_team(bool holds) const { return holds; }

  // How many keys equal the largest that there can be, which is `key`, and below LAST_KEY.
  DEVICE u32 count_of_last(Key key) const {
    if (pick<N>(sorted, len - 1) != key) return 0;
    u32 count = 0;
#pragma unroll
    for (Key other : keys) count += other == key;
    return count;
  }

  // The position of the element of that rank, from 0.
  DEVICE u32 position_of(u32 rank) const {
    const Key key = pick<N>(sorted, rank);
    // Sums of floats, which leave the integer units to the comparisons.
    float below = 0, equal[2] = {};
#pragma unroll
    for (u32 i = 0; i < N; ++i) {
      add_if(below, keys[i] < key, 1);
      add_if(equal[i / 20], keys[i] == key, 1 << i % 20);
    }
    u64 ties = u64(u32(equal[1])) << 20 | u32(equal[0]);
#pragma unroll 1
    for (u32 earlier = u32(below); earlier < rank; ++earlier) ties &= ties - 1;
    return __ffsll(ties) - 1;
  }

 private:
  static_assert(N <= 40);
  u32 len;
  Key keys[N];
  Key sorted[N];
};
