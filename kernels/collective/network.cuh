// Sorting networks in registers: within a thread, and across some lanes of a warp.
#pragma once
#include "collective/warp.cuh"

template <class T>
DEVICE void order_pair(T& low, T& high) {
  const T least = lesser(low, high);
  high = greater(low, high);
  low = least;
}

constexpr u32 power_of_two_below(u32 n) { return n <= 2 ? 1 : 2 * power_of_two_below((n + 1) / 2); }

// Batcher's merge exchange, which sorts any number of keys. `P` and `Q` count down through the
// powers of two below N.
template <u32 N, u32 TOP = power_of_two_below(N), u32 P = TOP, u32 Q = 2 * TOP, class T>
DEVICE void merge_exchange(T (&keys)[N]) {
  constexpr bool OPENS = Q == 2 * TOP;
  constexpr u32 DISTANCE = OPENS ? P : Q - P;
#pragma unroll
  for (u32 i = 0; i + DISTANCE < N; ++i) {
    if (bool(i & P) != OPENS) order_pair(keys[i], keys[i + DISTANCE]);
  }
  if constexpr (Q / 2 > P) {
    merge_exchange<N, TOP, P, Q / 2>(keys);
  } else if constexpr (P > 1) {
    merge_exchange<N, TOP, P / 2>(keys);
  }
}

// Sorts N keys that rise and fall once, from any starting point. Halving works for any even N.
template <u32 N, class T>
DEVICE void merge_bitonic(T* keys) {
  if constexpr (N % 2 == 0) {
#pragma unroll
    for (u32 i = 0; i < N / 2; ++i) order_pair(keys[i], keys[i + N / 2]);
    merge_bitonic<N / 2>(keys);
    merge_bitonic<N / 2>(keys + N / 2);
  } else if constexpr (N > 1) {
    merge_exchange(*reinterpret_cast<T(*)[N]>(keys));
  }
}

// A bitonic sort by each run of `lanes` lanes, a power of two. Its first lane gets the N least keys.
template <u32 N, class T>
DEVICE void lanes_sort(T (&keys)[N], u32 lanes) {
  const auto keep = [](T& own, T other, u32 step) { own = lane_id() & step ? greater(own, other) : lesser(own, other); };
  merge_exchange(keys);
#pragma unroll 1
  for (u32 half = 1; half < lanes; half *= 2) {
    // A merge opens by mirroring its run, which lets every run ascend.
    T mirrored[N];
#pragma unroll
    for (u32 i = 0; i < N; ++i) mirrored[i] = __shfl_xor_sync(ALL_LANES, keys[N - 1 - i], 2 * half - 1);
#pragma unroll
    for (u32 i = 0; i < N; ++i) keep(keys[i], mirrored[i], half);
#pragma unroll 1
    for (u32 step = half / 2; step > 0; step /= 2) {
#pragma unroll
      for (T& key : keys) keep(key, __shfl_xor_sync(ALL_LANES, key, step), step);
    }
    merge_bitonic<N>(keys);
  }
}
