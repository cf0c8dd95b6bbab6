// What every fold is made of: the walk over merged dims, elements in registers, and the outputs.
//
// A fold is a struct that is built from the parameters, and has
//   Total                   what it keeps of some elements of a row
//   empty()                 that of none
//   of(bits)                that of one, or something narrower that `merge` takes too
//   merge(a, b)             that of two sets of elements
//   finish(total, outputs)  which writes a row's result
#pragma once
#include "common/key.cuh"
#include "params/reduce.cuh"

// Where a step of a walk leads, in each of its three spaces.
struct Place {
  i64 at[3];
};

DEVICE Place locate(const ReduceParams& params, const ReduceWalk& walk, u64 step) {
  Place place{};
  const auto advance = [&](u64 steps, const i64* strides) {
#pragma unroll
    for (u32 i = 0; i < 3; ++i) place.at[i] += steps * strides[i];
  };
#pragma unroll 1
  for (u32 dim = walk.first_dim; dim < walk.end_dim; ++dim) advance(take_remainder(step, params.dims[dim].size), params.dims[dim].strides);
  advance(step, walk.strides);
  return place;
}

constexpr u32 PER_WORD = sizeof(Key) / WIDTH;
constexpr u32 PER_VECTOR = 16 / WIDTH;

// Neighbouring elements. They stay packed until they are used, so that no load is waited for early.
template <u32 COUNT>
struct Items {
  static constexpr u32 WORDS = (COUNT + PER_WORD - 1) / PER_WORD;
  Key words[WORDS];

  DEVICE Bits operator[](u32 at) const { return Bits(words[at / PER_WORD] >> at % PER_WORD * 8 * WIDTH); }

  // From an address that is aligned to their size. They are arbitrary if they are not wanted.
  DEVICE void load(bool wanted, Address from) {
    if constexpr (COUNT == 1) {
      words[0] = load_if(wanted, global<Bits>(from));
    } else if constexpr (WORDS == 1) {
      words[0] = load_if(wanted, global<Key>(from));
    } else if constexpr (COUNT < PER_VECTOR) {
      const u64 both = load_if(wanted, global<u64>(from));
      words[0] = u32(both), words[1] = both >> 32;
    } else if (wanted) {
      load_once(from, words);
    }
  }
};

// One thread's reading of a piece of a row, in which it meets rising places `at`. A fold that
// needs positions has its own, in place of `of`.
template <class Fold, u32 COUNT>
struct Reader {
  using Total = typename Fold::Total;
  Total total;

  // `at` is the first place that it will meet.
  DEVICE void begin(const Fold&, u32 at) {}
  DEVICE void add(const Fold& fold, const Items<COUNT>& items, u32 at, bool counts = true) {
    if (counts) total = fold.merge(total, Total(pairwise<COUNT>(fold, items, 0)));
  }
  // Brings `total` up to date. Place 0 has this position, and `step` leads to the next.
  DEVICE void end(const Fold&, u64 position, u64 step) {}

 private:
  template <u32 SOME>
  DEVICE auto pairwise(const Fold& fold, const Items<COUNT>& items, u32 first) const {
    if constexpr (SOME == 1) {
      return fold.of(items[first]);
    } else {
      return fold.merge(pairwise<SOME / 2>(fold, items, first), pairwise<SOME / 2>(fold, items, first + SOME / 2));
    }
  }
};

// A fold's `merge`, as a type that collectives can be overloaded for.
template <class Fold>
struct Merger {
  using Total = typename Fold::Total;
  const Fold& fold;

  DEVICE Total operator()(Total a, Total b) const { return fold.merge(a, b); }
};

// One row's place in the outputs.
class Outputs {
 public:
  DEVICE Outputs(const ReduceParams& params, u64 row) : params(params), place(locate(params, params.rows, row)) {}

  // Writes the low bits that the values have room for, if there are values.
  DEVICE void value(u64 bits) const {
    const Address to = params.values + place.at[1];
    if (params.value_width == 1) *to = u8(bits);
    if (params.value_width == 2) *global<u16>(to) = u16(bits);
    if (params.value_width == 4) *global<u32>(to) = u32(bits);
    if (params.value_width == 8) *global<u64>(to) = bits;
  }

  DEVICE void index(u64 position) const {
    const Address to = params.indices + place.at[2];
    if (params.index_width == 4) *global<u32>(to) = u32(position);
    if (params.index_width == 8) *global<u64>(to) = position;
  }

  // Writes a float as `Narrow` if the values are as wide as that, or else as it is.
  template <class Narrow, class Wide>
  DEVICE void number(Narrow narrow, Wide wide) const {
    const Address to = params.values + place.at[1];
    if (sizeof(Narrow) == sizeof(Wide) || params.value_width == sizeof(Narrow)) {
      *global<Narrow>(to) = narrow;
    } else {
      *global<Wide>(to) = wide;
    }
  }

 private:
  const ReduceParams& params;
  Place place;
};
