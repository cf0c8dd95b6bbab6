// Elements as numbers, with the conversions of `Number` on the host.
//
// A module that is compiled per dtype has its type as `Element`.
#pragma once
#include "common/integers.cuh"

using i8 = signed char;
using i16 = short;
using f32 = float;
using f64 = double;
// These three convert only through `cast`. Any byte but 0 is true, as foreign memory may hold one.
struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};
struct boolean {
  u8 bits;
};

#ifdef ELEMENT
using Element = ELEMENT;
#endif

template <class A, class B>
constexpr bool IS_SAME = false;
template <class A>
constexpr bool IS_SAME<A, A> = true;

template <class T>
constexpr bool IS_HALF = IS_SAME<T, f16> || IS_SAME<T, bf16>;
template <class T>
constexpr bool IS_FLOAT = IS_HALF<T> || IS_SAME<T, f32> || IS_SAME<T, f64>;
template <class T>
constexpr bool IS_SIGNED_INTEGER = IS_SAME<T, i8> || IS_SAME<T, i16> || IS_SAME<T, i32> || IS_SAME<T, i64>;

template <bool FIRST, class A, class B>
struct Choice {
  using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
  using Type = B;
};
template <bool FIRST, class A, class B>
using Either = typename Choice<FIRST, A, B>::Type;

// What arithmetic is done in.
template <class T>
using Math = Either<IS_HALF<T>, f32, Either<IS_SAME<T, boolean>, bool, T>>;

template <class T>
DEVICE Math<T> to_math(T value) {
  if constexpr (IS_SAME<T, f16>) return f16_to_float(value.bits);
  else if constexpr (IS_SAME<T, bf16>) return __uint_as_float(u32(value.bits) << 16);
  else if constexpr (IS_SAME<T, boolean>) return value.bits != 0;
  else return value;
}

// Truncates, and sets the last bit if anything was lost, so that a later rounding is the only one.
template <class T>
DEVICE f32 odd_f32(T value) {
  if constexpr (IS_SAME<T, f64>) {
    const f32 cut = __double2float_rz(value);
    return __uint_as_float(__float_as_uint(cut) | (f64(cut) != value));
  } else if constexpr (IS_SAME<T, f32> || sizeof(T) <= 2) {
    return value;
  } else {
    const f32 cut = IS_SIGNED_INTEGER<T> ? __ll2float_rz(value) : __ull2float_rz(value);
    return __uint_as_float(__float_as_uint(cut) | (T(cut) != value));
  }
}

template <class To, class From>
DEVICE To cast(From from) {
  const auto value = to_math(from);
  if constexpr (IS_SAME<To, From> && !IS_SAME<To, boolean>) {
    return from;
  } else if constexpr (IS_SAME<To, f16>) {
    return {float_to_f16(odd_f32(value))};
  } else if constexpr (IS_SAME<To, bf16>) {
    return {float_to_bf16(odd_f32(value))};
  } else if constexpr (IS_SAME<To, boolean> || IS_SAME<To, bool>) {
    return To{value != 0};
  } else if constexpr (IS_FLOAT<From> && !IS_FLOAT<To>) {
    constexpr To MOST = To(~0ull >> (64 - 8 * sizeof(To) + IS_SIGNED_INTEGER<To>)), LEAST = To(~MOST);
    return value != value ? To(0) : value <= Math<From>(LEAST) ? LEAST : value >= Math<From>(MOST) ? MOST : To(value);
  } else {
    return To(value);
  }
}

// Consecutive elements, which are loaded or stored together if they are aligned as this is.
template <class T, u32 COUNT>
struct alignas(COUNT * sizeof(T) < 16 ? COUNT * sizeof(T) : 16) Pack {
  T at[COUNT];
};
