// The walk that every pointwise kernel shares: load some elements of each input, apply, store.
//
// The first blocks take aligned packs of consecutive elements, and the others take what is left
// one element at a time, with any strides. Neighbouring threads take neighbours in the output's
// memory order. A kernel picks its operation with one switch for all of a thread's elements.
#pragma once
#include "common/number.cuh"
#include "params/map.cuh"

template <u32 BYTES>
using Unsigned = Either<BYTES == 1, u8, Either<BYTES == 2, u16, Either<BYTES == 4, u32, u64>>>;
template <u32 BYTES>
using Signed = Either<BYTES == 1, i8, Either<BYTES == 2, i16, Either<BYTES == 4, i32, i64>>>;
// The bits of an input element.
using Word = Unsigned<WIDTH>;

// The same bits as another type.
template <class To, class From>
DEVICE To reread(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

// A thread's elements of one operand.
template <class T, u32 COUNT>
struct Items {
  T at[COUNT];
};

// Sets each result to `expression`, which may use the index `i`.
#define FOR_EACH(results, expression) \
  _Pragma("unroll") for (u32 i = 0; i < sizeof(results.at) / sizeof(results.at[0]); ++i) results.at[i] = (expression)

// Consecutive elements in whole registers. Narrow ones come apart only when they are used, so a
// thread starts all its loads before it waits for one.
template <class T, u32 LEN>
struct alignas(Pack<T, LEN>) Bundle {
  static constexpr u32 PER_PART = sizeof(T) >= 4 ? 1 : LEN * sizeof(T) < 4 ? LEN : 4 / sizeof(T);
  using Part = Unsigned<PER_PART * sizeof(T)>;
  Part at[LEN / PER_PART];

  static DEVICE Bundle of(const T* elements) {
    Bundle bundle{};
#pragma unroll
    for (u32 i = 0; i < LEN; ++i) bundle.at[i / PER_PART] |= Part(elements[i]) << i % PER_PART * 8 * sizeof(T);
    return bundle;
  }

  static DEVICE Bundle repeating(T element) {
    Bundle bundle;
    FOR_EACH(bundle, element * (Part(-1) / T(-1)));
    return bundle;
  }

  DEVICE T operator[](u32 i) const { return at[i / PER_PART] >> i % PER_PART * 8 * sizeof(T); }
};

// For each index, the bytes from the first element to that one, in the output and the inputs.
template <u32 PACKS, u32 OPERANDS>
DEVICE void locate(const MapParams& params, Items<u32, PACKS> indices, Items<i32, PACKS> (&offsets)[OPERANDS]) {
  const auto advance = [&](const MapDim& dim, const Items<u32, PACKS>& steps) {
#pragma unroll
    for (u32 at = 0; at < OPERANDS; ++at) {
      FOR_EACH(offsets[at], offsets[at].at[i] + i32(steps.at[i]) * dim.bytes[at]);
    }
  };
  const auto peel = [&](const MapDim& dim) {
    Items<u32, PACKS> steps = indices;
    FOR_EACH(indices, (__umulhi(indices.at[i], dim.multiplier) + indices.at[i]) >> dim.shift);
    FOR_EACH(steps, steps.at[i] - indices.at[i] * dim.size);
    advance(dim, steps);
  };
  if (params.inner_dims > 0) {
    peel(params.inner[0]);
#pragma unroll 1
    for (u32 dim = 1; dim < params.inner_dims; ++dim) peel(params.inner[dim]);
  }
  advance(params.outermost, indices);
}

template <class T, u32 LEN, u32 PACKS>
DEVICE Items<Bundle<T, LEN>, PACKS> load_packs(const MapParams& params, u32 input, const Items<i32, PACKS>& offsets) {
  using Loaded = Bundle<T, LEN>;
  const Address first = params.addresses[1 + input];
  Items<Loaded, PACKS> packs;
  if (params.constant_inputs >> input & 1) {
    FOR_EACH(packs, Loaded::repeating(params.constants[input]));
  } else if (LEN > 1 && params.repeated_inputs >> input & 1) {
    FOR_EACH(packs, Loaded::repeating(load_global(global<T>(first + offsets.at[i]))));
  } else {
    FOR_EACH(packs, load_global(global<Loaded>(first + offsets.at[i])));
  }
  return packs;
}

// Takes `PACKS` packs of `LEN` elements from `first` on, as far as they lie before `end`.
template <class Op, u32 LEN, u32 PACKS>
DEVICE void map_packs(const MapParams& params, u32 first, u32 end) {
  using Result = typename Op::Result;
  constexpr u32 STEP = MAP_THREADS * LEN;
  first += threadIdx.x * LEN;
  // A pack past the end reads the thread's first again, which no other thread writes.
  Items<u32, PACKS> indices;
  FOR_EACH(indices, first + i * STEP < end ? first + i * STEP : first);
  Items<i32, PACKS> offsets[1 + Op::INPUTS] = {};
  locate(params, indices, offsets);
  follow_previous_kernel();
  if (first >= end) return;

  const auto firsts = load_packs<typename Op::First, LEN>(params, 0, offsets[1]);
  Items<Bundle<Word, LEN>, PACKS> others[2] = {};
#pragma unroll
  for (u32 input = 1; input < Op::INPUTS; ++input) others[input - 1] = load_packs<Word, LEN>(params, input, offsets[1 + input]);
  Items<typename Op::First, LEN * PACKS> a;
  Items<Word, LEN * PACKS> b, c;
  FOR_EACH(a, firsts.at[i / LEN][i % LEN]);
  FOR_EACH(b, others[0].at[i / LEN][i % LEN]);
  FOR_EACH(c, others[1].at[i / LEN][i % LEN]);
  const Items<Result, LEN * PACKS> results = Op::apply(params, a, b, c);

#pragma unroll
  for (u32 pack = 0; pack < PACKS; ++pack) {
    using Stored = Bundle<Result, LEN>;
    Stored* const place = global<Stored>(params.addresses[0] + offsets[0].at[pack]);
    if (first + pack * STEP < end) store_global(place, Stored::of(results.at + pack * LEN));
  }
}

// `Op` has the types `First` and `Result`, the count of its `INPUTS`, and `apply`.
template <class Op>
DEVICE void map_elements(const MapParams& params) {
  constexpr u32 WIDEST = sizeof(typename Op::Result) > WIDTH ? sizeof(typename Op::Result) : WIDTH;
  constexpr u32 LEN = WIDEST == 1 ? MAP_LONGEST_PACK : 16 / WIDEST;
  constexpr u32 SINGLES = LEN > MAP_SINGLES ? LEN : MAP_SINGLES;
  if (blockIdx.x < params.packed_blocks) {
    map_packs<Op, LEN, MAP_PACKS>(params, blockIdx.x * (MAP_THREADS * LEN * MAP_PACKS), params.packed);
  } else {
    const u32 first = params.packed + (blockIdx.x - params.packed_blocks) * (MAP_THREADS * SINGLES);
    map_packs<Op, 1, SINGLES>(params, first, params.count);
  }
}
