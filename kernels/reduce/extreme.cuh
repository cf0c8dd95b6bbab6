// The first best element, and its position. Bits are dropped and flipped as they are read, so that
// the best is the largest.
//
// An `Order` gives those bits a `Value`, says whether one `beats` another, finds the `largest` of
// some, and has a `rank` that rises with it. Nothing is below its `worst` bits.
#pragma once
#include "reduce/engine.cuh"

template <class Order>
struct Extreme : Order {
  struct Total {
    Key rank, bits;
    u64 position;
  };

  DEVICE Total empty() const { return {0, 0, ~0ull}; }
  DEVICE Total merge(Total a, Total b) const { return b.rank > a.rank | (b.rank == a.rank & b.position < a.position) ? b : a; }
  DEVICE void finish(Total total, const Outputs& outputs) const {
    outputs.value(total.bits ^ this->params.flipped_bits);
    outputs.index(total.position);
  }
};

// Holds the best items whole, and only at the end looks for the element among them.
template <class Order, u32 COUNT>
struct Reader<Extreme<Order>, COUNT> {
  using Fold = Extreme<Order>;
  typename Fold::Total total;
  Items<COUNT> held;
  typename Order::Value best;
  u32 held_at;

  DEVICE void begin(const Fold& fold, u32 at) {
#pragma unroll
    for (u32 i = 0; i < held.WORDS; ++i) held.words[i] = ~Key(0) / Bits(~0ull) * fold.worst();
    best = fold.value(fold.worst()), held_at = at;
  }

  DEVICE void add(const Fold& fold, Items<COUNT> items, u32 at, bool counts = true) {
#pragma unroll
    for (u32 i = 0; i < items.WORDS; ++i) items.words[i] = (items.words[i] & Key(fold.params.kept_bits)) ^ Key(fold.params.flipped_bits);
    const auto largest = fold.largest(items);
    if (counts & fold.beats(largest, best)) held = items, best = largest, held_at = at;
  }

  DEVICE void end(const Fold& fold, u64 position, u64 step) {
    u32 first = COUNT - 1;
    Key bits = held[first];
#pragma unroll
    for (u32 i = COUNT - 1; i-- > 0;) {
      if (!fold.beats(best, fold.value(held[i]))) first = i, bits = held[i];
    }
    total = fold.merge(total, {fold.rank(best), bits, position + (held_at + first) * step});
  }
};

// A whole warp needs three minima, and no rounds of shuffles.
template <class Order>
DEVICE auto warp_reduce(typename Extreme<Order>::Total total, Merger<Extreme<Order>> merge, u32 lanes = WARP) {
  using Total = decltype(total);
  if (lanes < WARP) return warp_reduce<Total, Merger<Extreme<Order>>>(total, merge, lanes);
  const Key rank = warp_max(total.rank);
  const u64 own = total.rank == rank ? total.position : ~0ull;
  const u32 high = warp_min(u32(own >> 32)), low = warp_min(own >> 32 == high ? u32(own) : ~0u);
  const u64 position = u64(high) << 32 | low;
  return Total{rank, from_lane(total.bits, lowest_bit(ballot(own == position))), position};
}
