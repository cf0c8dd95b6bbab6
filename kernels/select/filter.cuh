// Tests a tile against a cutoff in as few instructions as the dtype allows.
#pragma once
#include "common/tile.cuh"

// Admits every smaller key, and its own key before a position.
struct Cutoff {
  Key key;
  u64 ties_end;

  static DEVICE Cutoff nothing() { return {0, 0}; }
  static DEVICE Cutoff everything() { return {LAST_KEY, ~0ull}; }
};

// A cutoff, made ready for the tiles of one span.
class alignas(16) Filter {
 public:
  Filter() = default;

  // `cutoff.ties_end` counts as `row.start` does.
  DEVICE Filter(const KeyOrder& order, Cutoff cutoff, const Row& row, const AlignedSpan& span)
      : with_ties(through(order, cutoff.key)),
        without_ties(cutoff.key == 0 ? opposite(through(order, LAST_KEY)) : through(order, cutoff.key - KEY_UNIT)),
        ties_end(cutoff.ties_end <= row.start ? 0 : cutoff.ties_end - row.start >= row.len ? ~0u : u32(cutoff.ties_end - row.start) + span.begin),
        key(cutoff.key) {}

  // The same, but its ties end where a tile does, earlier or `later`. Within a tile they are slow to end.
  DEVICE Filter by_whole_tiles(bool later) const {
    Filter filter = *this;
    if (ties_end != ~0u) filter.ties_end = (ties_end + (later ? TILE_LEN - 1 : 0)) / TILE_LEN * TILE_LEN;
    return filter;
  }

  // For each of N filters, one bit for each of this lane's elements that passes.
  template <u32 N, bool BY_WHOLE_TILES = false>
  static DEVICE void apply(const KeyOrder& order, const Filter* filters, const Tile& tile, u32 (&masks)[N]) {
    Test tests[N];
    bool ties_end_here = false;
#pragma unroll
    for (u32 n = 0; n < N; ++n) {
      const Filter filter = filters[n];
      const bool ties = tile.from < filter.ties_end;
      tests[n] = {ties ? filter.with_ties.bound : filter.without_ties.bound, ties ? filter.with_ties.inverted : filter.without_ties.inverted};
      ties_end_here |= !BY_WHOLE_TILES && ties && filter.ties_end - tile.from < TILE_LEN;
    }
    with_comparison(order, tile, [&](auto at_most) {
#pragma unroll
      for (u32 n = 0; n < N; ++n) masks[n] = (mask_of([&](u32 i) { return at_most(i, tests[n].bound); }) ^ tests[n].inverted) & tile.valid;
    });
    if (__builtin_expect(ties_end_here, false)) {
#pragma unroll
      for (u32 n = 0; n < N; ++n) masks[n] = filters[n].without_late_ties(order, tile, masks[n]);
    }
  }

  DEVICE u32 passing(const KeyOrder& order, const Tile& tile) const {
    u32 masks[1];
    apply(order, this, tile, masks);
    return masks[0];
  }

 private:
  // An element passes if it is at most `bound`, or if it is not and `inverted` is set.
  struct Test {
    Key bound;
    u32 inverted;
  };

  Test with_ties;
  Test without_ties;
  u32 ties_end;
  Key key;

  DEVICE u32 without_late_ties(const KeyOrder& order, const Tile& tile, u32 mask) const {
    const Keys key_of(order);
#pragma unroll 1
    for (u32 left = mask; left;) {
      const u32 element = bit_length(left) - 1;
      if (tile.offset(element) < ties_end) break;
      left ^= 1u << element;
      if (key_of(tile.pick(element)) == key) mask ^= 1u << element;
    }
    __syncwarp();
    return mask;
  }

  static DEVICE Test opposite(Test test) { return {test.bound, ~test.inverted}; }

  // The test for keys up to `key`. Floats are compared as they are, which spares their keys: a NaN
  // is at most nothing, so it passes just when the test is inverted.
  static DEVICE Test through(const KeyOrder& order, Key key) {
    if (WIDTH == 1 || WIDTH == 8 || order.compare == COMPARE_KEYS) return {key, 0};
    const bool descending = Key(order.positive_step) != 1;
    const i64 distance = i64(key) - i64(Key(order.origin));
    const i64 value = descending ? -distance - i64(KEY_UNIT) : distance;
    const i64 infinity = Key(order.largest_size);
    const u32 inverted = descending ? ~0u : 0;
    if (value > infinity) return {LAST_KEY, ~inverted};
    if (value < -infinity) return {LAST_KEY, inverted};
    return {value < 0 ? Key(-value) | SIGN_BIT : Key(value), inverted};
  }

  // Calls `use(at_most)` with the quickest comparison of element i with a bound.
  template <class Use>
  static DEVICE void with_comparison(const KeyOrder& order, const Tile& tile, Use use) {
    if constexpr (WIDTH == 2 || WIDTH == 4) {
      const u32 compared = order.compared_bits;
      if (order.compare == COMPARE_AS_F32) {
        if (WIDTH == 2) return use([&](u32 i, u32 bound) { return __uint_as_float(tile.fixed(i) & compared) <= __uint_as_float(bound); });
        if (compared == ~0u) return use([&](u32 i, u32 bound) { return __uint_as_float(tile.fixed(i)) <= __uint_as_float(bound); });
        return use([&](u32 i, u32 bound) { return fabsf(__uint_as_float(tile.fixed(i))) <= __uint_as_float(bound); });
      }
      if (WIDTH == 2 && order.compare == COMPARE_AS_F16) {
        return use([&](u32 i, u32 bound) {
          bool low, high;
          halves_at_most(tile.words[i / 2] & (compared | compared >> 16), bound | bound >> 16, low, high);
          return i % 2 ? high : low;
        });
      }
    }
    const Keys key_of(order);
    use([&](u32 i, Key bound) { return key_of(tile.fixed(i)) <= bound; });
  }

  // Added to 2^23, a small integer lands in a float's low bits. Bits past LANE_LEN are arbitrary.
  template <class Holds>
  static DEVICE u32 mask_of(Holds holds) {
    float halves[2] = {1 << 23, 1 << 23};
#pragma unroll
    for (u32 i = 0; i < LANE_LEN; ++i) add_if(halves[i / 16], holds(i), 1 << i % 16);
    const u32 low = __float_as_uint(halves[0]);
    return LANE_LEN <= 16 ? low : __byte_perm(low, __float_as_uint(halves[1]), 0x5410);
  }
};
