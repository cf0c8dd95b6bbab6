// The first element with the least key, and its position.
#include "reduce/engine.cuh"

struct Extreme {
  struct Total {
    Key key, bits;
    u64 position;
  };
  const ReduceParams& params;
  const Keys key_of{params.order};

  DEVICE Total empty() const { return {~Key(0), 0, ~0ull}; }
  DEVICE Total of(Bits bits, u64 position) const { return {key_of(widen(bits)), bits, position}; }
  DEVICE Total merge(Total a, Total b) const { return b.key < a.key | (b.key == a.key & b.position < a.position) ? b : a; }
  DEVICE void finish(Total total, const Outputs& outputs) const {
    outputs.value(total.bits & ~params.sign);
    outputs.index(total.position);
  }

  template <u32 COUNT>
  DEVICE Key least_key(const Items<COUNT>& items) const {
    if constexpr (HAS_FLOAT_MAX && COUNT > 1 && (WIDTH == 2 || WIDTH == 4)) {
      if (WIDTH == 2 && params.order.compare == COMPARE_AS_F16) return least_float_key<Floats::F16>(items);
      if (params.order.compare == COMPARE_AS_F32) return least_float_key<WIDTH == 2 ? Floats::BF16 : Floats::F32>(items);
    }
    Key least = key_of(widen(items[0]));
#pragma unroll
    for (u32 at = 1; at < COUNT; ++at) least = lesser(least, key_of(widen(items[at])));
    return least;
  }

  // Compares the floats themselves, two halves at a time, with signs that make the best the largest.
  template <Floats KIND, u32 COUNT>
  DEVICE Key least_float_key(const Items<COUNT>& items) const {
    const auto turned = [&](u32 word) { return (word & params.kept_bits) ^ params.flipped_bits; };
    u32 best = turned(items.words[0]);
#pragma unroll
    for (u32 at = 1; at < Items<COUNT>::WORDS; ++at) best = float_max<KIND>(best, turned(items.words[at]));
    if constexpr (WIDTH == 2) best = float_max<KIND>(best, best << 16);
    return key_of(best ^ params.flipped_bits);
  }
};

// Holds the best vector whole, and only at the end looks for the element within it.
template <u32 COUNT>
struct Reader<Extreme, COUNT> {
  // Of what was not held.
  Extreme::Total total;
  Items<COUNT> best{};
  Key key = ~Key(0);
  u64 position = ~0ull;

  DEVICE explicit Reader(const Extreme& fold) : total(fold.empty()) {}

  DEVICE void add(const Extreme& fold, const Items<COUNT>& items, u64 at, u64 step) {
    const Key least = fold.least_key(items);
    if (least < key | i64(position) < 0) {
      best = items, key = least, position = at;
    } else if (fold.params.flag && least == key) {
      total = merged(fold, items, at, step);
    }
  }

  DEVICE Extreme::Total finish(const Extreme& fold, u64 step) const { return i64(position) < 0 ? total : merged(fold, best, position, step); }

  // That total, and the first of the items that has the best key.
  DEVICE Extreme::Total merged(const Extreme& fold, const Items<COUNT>& items, u64 at, u64 step) const {
    u32 first = COUNT - 1;
    Key bits = items[first];
#pragma unroll
    for (u32 i = COUNT - 1; i-- > 0;) {
      if (fold.key_of(widen(items[i])) == key) first = i, bits = items[i];
    }
    return fold.merge(total, {key, bits, at + first * step});
  }
};

KERNEL(extreme_rows, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<Extreme>(params).rows(); }
KERNEL(extreme_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<Extreme>(params).packed(); }
KERNEL(extreme_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<Extreme>(params).columns(); }
KERNEL(extreme_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<Extreme>(params).join(); }
