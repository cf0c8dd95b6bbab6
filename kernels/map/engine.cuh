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

// The addresses of element `index` in the output and the inputs.
template <u32 OPERANDS>
DEVICE void locate(const MapParams& params, u32 index, Address (&addresses)[OPERANDS]) {
  const auto advance = [&](const MapDim& dim, u32 steps) {
#pragma unroll
    for (u32 at = 0; at < OPERANDS; ++at) addresses[at] += i64(i32(steps)) * dim.bytes[at];
  };
  const auto peel = [&](const MapDim& dim) {
    const u32 quotient = (__umulhi(index, dim.multiplier) + index) >> dim.shift;
    advance(dim, index - quotient * dim.size);
    index = quotient;
  };
#pragma unroll
  for (u32 at = 0; at < OPERANDS; ++at) addresses[at] = params.addresses[at];
  if (params.inner_dims > 0) {
    peel(params.inner[0]);
#pragma unroll 1
    for (u32 dim = 1; dim < params.inner_dims; ++dim) peel(params.inner[dim]);
  }
  advance(params.outermost, index);
}

template <class T, u32 LEN>
DEVICE Bundle<T, LEN> load_pack(const MapParams& params, u32 input, Address address) {
  if (LEN > 1 && !(params.repeated_inputs >> input & 1)) return load_global(global<Bundle<T, LEN>>(address));
  if (params.constant_inputs >> input & 1) return Bundle<T, LEN>::repeating(params.constants[input]);
  return Bundle<T, LEN>::repeating(load_global(global<T>(address)));
}

// Takes `PACKS` packs of `LEN` elements from `first` on, as far as they lie before `end`.
template <class Op, u32 LEN, u32 PACKS>
DEVICE void map_packs(const MapParams& params, u32 first, u32 end) {
  using First = typename Op::First;
  using Result = typename Op::Result;
  Bundle<First, LEN> firsts[PACKS];
  Bundle<Word, LEN> others[2][PACKS];
  Address outputs[PACKS];
  first += threadIdx.x * LEN;
  if (first >= end) return;
#pragma unroll
  for (u32 pack = 0; pack < PACKS; ++pack) {
    // A pack past the end reads the thread's first again, which no other thread writes.
    const u32 index = first + pack * MAP_THREADS * LEN;
    Address addresses[1 + Op::INPUTS];
    locate(params, index < end ? index : first, addresses);
    outputs[pack] = addresses[0];
    firsts[pack] = load_pack<First, LEN>(params, 0, addresses[1]);
#pragma unroll
    for (u32 input = 1; input < Op::INPUTS; ++input) {
      others[input - 1][pack] = load_pack<Word, LEN>(params, input, addresses[1 + input]);
    }
  }

  Items<First, LEN * PACKS> a;
  Items<Word, LEN * PACKS> b, c;
  FOR_EACH(a, firsts[i / LEN][i % LEN]);
  FOR_EACH(b, Op::INPUTS > 1 ? others[0][i / LEN][i % LEN] : 0);
  FOR_EACH(c, Op::INPUTS > 2 ? others[1][i / LEN][i % LEN] : 0);
  const Items<Result, LEN * PACKS> results = Op::apply(params, a, b, c);

#pragma unroll
  for (u32 pack = 0; pack < PACKS; ++pack) {
    using Stored = Bundle<Result, LEN>;
    if (first + pack * MAP_THREADS * LEN < end) store_global(global<Stored>(outputs[pack]), Stored::of(results.at + pack * LEN));
  }
}

// `Op` has the types `First` and `Result`, the counts `INPUTS` and `MOST_ITEMS`, and `apply`.
template <class Op>
DEVICE void map_elements(const MapParams& params) {
  constexpr u32 WIDEST = sizeof(typename Op::Result) > WIDTH ? sizeof(typename Op::Result) : WIDTH;
  constexpr u32 LEN = WIDEST == 1 ? MAP_LONGEST_PACK : 16 / WIDEST;
  constexpr u32 PACKS = LEN * MAP_PACKS > Op::MOST_ITEMS ? Op::MOST_ITEMS / LEN : MAP_PACKS;
  if (blockIdx.x < params.packed_blocks) {
    map_packs<Op, LEN, PACKS>(params, blockIdx.x * (MAP_THREADS * LEN * PACKS), params.packed);
  } else {
    const u32 first = params.packed + (blockIdx.x - params.packed_blocks) * (MAP_THREADS * MAP_SINGLES);
    map_packs<Op, 1, MAP_SINGLES>(params, first, params.count);
  }
}
