// Runs an operation's arithmetic on the numbers that its inputs' bits stand for.
#pragma once
#include "map/engine.cuh"

using Real = Either<WIDTH == 8, f64, f32>;

// One line of a switch on the primitive. `expression` is of the numbers `a`, `b` and `c`.
#define CASE(name, expression)                                                       \
  case Primitive::name:                                                              \
    _Pragma("unroll") for (u32 i = 0; i < sizeof(as.at) / sizeof(as.at[0]); ++i) {   \
      [[maybe_unused]] const auto a = as.at[i], b = bs.at[i], c = cs.at[i];          \
      results.at[i] = (expression);                                                  \
    }                                                                                \
    return

template <u32 COUNT>
DEVICE Items<Real, COUNT> to_reals(const MapParams& params, u32 input, const Items<Word, COUNT>& words) {
  Items<Real, COUNT> reals{};
#if WIDTH == 2
  if (params.constant_inputs >> input & 1) {
    FOR_EACH(reals, __uint_as_float(params.constants[input]));
  } else if (DType(params.dtype) == DType::F16) {
    FOR_EACH(reals, to_math(f16{words.at[i]}));
  } else {
    FOR_EACH(reals, to_math(bf16{words.at[i]}));
  }
#elif WIDTH > 2
  FOR_EACH(reals, reread<Real>(words.at[i]));
#endif
  return reals;
}

template <u32 COUNT>
DEVICE Items<Word, COUNT> to_words(u32 dtype, const Items<Real, COUNT>& reals) {
  Items<Word, COUNT> words{};
#if WIDTH == 2
  if (DType(dtype) == DType::F16) {
    FOR_EACH(words, cast<f16>(reals.at[i]).bits);
  } else {
    FOR_EACH(words, cast<bf16>(reals.at[i]).bits);
  }
#elif WIDTH > 2
  FOR_EACH(words, reread<Word>(reals.at[i]));
#endif
  return words;
}

// Integers as they are, or bools as 0 and 1.
template <u32 COUNT>
DEVICE Items<Word, COUNT> to_integers(const MapParams& params, Items<Word, COUNT> words) {
  if (WIDTH == 1 && DType(params.dtype) == DType::Bool) {
    FOR_EACH(words, words.at[i] != 0);
  }
  return words;
}

// Integers that wrap. Narrower ones would be promoted to a signed type, which may not overflow.
using Wrapping = Either<WIDTH == 8, u64, u32>;

// The integers' order is that of their bits after this is flipped.
DEVICE Word sign_flip(const MapParams& params) { return Word(params.is_signed) << (8 * WIDTH - 1); }

// The base of an `Op` that has `of_reals` and `of_integers`, which give numbers or, in a test, bools.
template <class Op, u32 INPUT_COUNT, bool IS_TEST = false>
struct OnNumbers {
  using First = Word;
  using Result = Either<IS_TEST, u8, Word>;
  static constexpr u32 INPUTS = INPUT_COUNT;

  template <u32 COUNT, class Words = Items<Word, COUNT>>
  static DEVICE Items<Result, COUNT> apply(const MapParams& params, const Items<Word, COUNT>& a, const Words& b, const Words& c) {
    const Primitive primitive = Primitive(params.primitive);
    if (WIDTH > 1 && params.is_float) {
      Items<Either<IS_TEST, u8, Real>, COUNT> results;
      Op::of_reals(primitive, results, to_reals(params, 0, a), to_reals(params, 1, b), to_reals(params, 2, c));
      if constexpr (IS_TEST) return results;
      else return to_words(params.dtype, results);
    }
    Items<Result, COUNT> results;
    if constexpr (IS_TEST) Op::of_integers(primitive, sign_flip(params), results, to_integers(params, a), to_integers(params, b), c);
    else Op::of_integers(primitive, sign_flip(params), results, a, b, c);
    return results;
  }
};

// The signatures of those two, whose bodies are switches of `CASE`s.
#define OF_REALS                         \
  template <class Results, class Inputs> \
  static DEVICE void of_reals(Primitive primitive, Results& results, const Inputs& as, const Inputs& bs, const Inputs& cs)
#define OF_INTEGERS                      \
  template <class Results, class Inputs> \
  static DEVICE void of_integers(Primitive primitive, Word flip, Results& results, const Inputs& as, const Inputs& bs, const Inputs& cs)
