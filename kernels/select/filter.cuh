// Tests a tile against a cutoff in as few instructions as the dtype allows.
#pragma once
#include "common/tile.cuh"

// Admits every smaller key, and its own key up to a position.
struct Cutoff {
  Key key;
  u64 last_tie;

  static DEVICE Cutoff none() { return {LAST_KEY, ~0ull}; }
};

// Admits a prefix of the row's stable sort: what the cutoff admits, and the ties that share a
// vector with its last one.
class Filter {
 public:
  // `cutoff.last_tie` counts as `row.start` does.
  DEVICE Filter(const KeyOrder& order, Cutoff cutoff, const Row& row, const AlignedSpan& span)
      : order(order),
        with_ties(through(cutoff.key)),
        without_ties(cutoff.key == 0 ? opposite(through(LAST_KEY)) : through(cutoff.key - KEY_UNIT)),
        ties_end(cutoff.last_tie < row.start ? 0 : u32(lesser(cutoff.last_tie - row.start, row.len)) + span.begin + 1) {}

  // One bit for each of this lane's elements that passes.
  DEVICE u32 passing(const Tile& tile) const {
    if constexpr (WIDTH == 2 || WIDTH == 4) {
      const u32 compared = u32(order.compared_bits);
      if (order.compare == COMPARE_AS_F32) {
        return test(tile, [&](u32 element, Key bound) {
          return __uint_as_float(tile.fixed(element) & compared) <= __uint_as_float(bound);
        });
      }
      if (WIDTH == 2 && order.compare == COMPARE_AS_F16) {
        return test(tile, [&](u32 element, Key bound) {
          bool low, high;
          halves_at_most(tile.words[element / 2] & (compared | compared >> 16), bound | bound >> 16, low, high);
          return element % 2 ? high : low;
        });
      }
    }
    const Keys key_of(order);
    return test(tile, [&](u32 element, Key bound) { return key_of(tile.fixed(element)) <= bound; });
  }

 private:
  // An element passes if it is at most `bound`, or if it is not and `inverted` is set.
  struct Test {
    Key bound;
    u32 inverted;
  };

  const KeyOrder& order;
  Test with_ties;
  Test without_ties;
  u32 ties_end;

  static DEVICE Test opposite(Test test) { return {test.bound, ~test.inverted}; }

  // The test for keys up to `key`. Floats are compared as they are, which spares their keys: a NaN
  // is at most nothing, so it passes just when the test is inverted.
  DEVICE Test through(Key key) const {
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

  template <class AtMost>
  DEVICE u32 test(const Tile& tile, AtMost at_most) const {
    u32 mask = 0;
#pragma unroll
    for (u32 first = 0; first < LANE_LEN; first += VECTOR_LEN) {
      const Test test = tile.offset(first) < ties_end ? with_ties : without_ties;
#pragma unroll
      for (u32 element = first; element < first + VECTOR_LEN; ++element) {
        if (at_most(element, test.bound)) mask |= 1u << element;
      }
      mask ^= test.inverted & VECTOR_MASK << first;
    }
    return mask & tile.valid;
  }
};
