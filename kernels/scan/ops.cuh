// The operations of a scan.
//
// A `Total` stands for some elements: `extend` adds the next one, and `combine` joins two in either
// order. A `Running` result starts from the total of all that lies before a run, and `step`s along it.
#pragma once
#include "common/number.cuh"

// Integers wrap, so all of them can be added up in 64 bits.
using Accumulator = Either<IS_FLOAT<Element>, Math<Element>, u64>;

struct Sum {
  using Total = Accumulator;
  // Kept apart, so that small elements add up before they meet a large total.
  struct Running {
    Total before, within;
  };

  DEVICE Total identity() const { return 0; }
  DEVICE Total extend(Total total, Element next, u64) const { return total + cast<Total>(next); }
  DEVICE Total combine(Total a, Total b) const { return a + b; }
  DEVICE Running start(Total before) const { return {before, 0}; }
  DEVICE Running step(Running running, Element next, u64) const { return {running.before, running.within + cast<Total>(next)}; }
  DEVICE Accumulator value(Running running) const { return running.before + running.within; }
};

template <class T, bool = IS_FLOAT<T>>
struct Factor {
  T product;

  DEVICE Factor times(T other) const { return {product * other}; }
  DEVICE Factor times(Factor other) const { return times(other.product); }
  DEVICE T value() const { return product; }
};

template <class T>
SHARED_ROUTINE Factor<T> rescaled(T a, T b, i32 exponent) {
  i32 a_scale = 0, b_scale = 0;
  const T fraction = frexp(a, &a_scale) * frexp(b, &b_scale);
  return {fraction, exponent + a_scale + b_scale};
}

// A float with its exponent apart. A part of a row may overflow where no running product does,
// and would then turn an earlier 0 into a NaN.
template <class T>
struct Factor<T, true> {
  T fraction;
  i32 exponent;

  DEVICE Factor times(T other) const {
    const T product = fraction * other;
    const bool is_moderate = fabs(product) > T(0x1p-100) && fabs(product) < T(0x1p100);
    return is_moderate ? Factor{product, exponent} : rescaled(fraction, other, exponent);
  }

  DEVICE Factor times(Factor other) const {
    constexpr i32 MOST = 1 << 29;
    return Factor{fraction, clamped(exponent + other.exponent, -MOST, MOST)}.times(other.fraction);
  }

  DEVICE T value() const { return exponent ? ldexp(fraction, exponent) : fraction; }
};

struct Product {
  using Total = Factor<Accumulator>;
  using Running = Accumulator;

  DEVICE Total identity() const { return {1}; }
  DEVICE Total extend(Total total, Element next, u64) const { return total.times(cast<Accumulator>(next)); }
  DEVICE Total combine(Total a, Total b) const { return a.times(b); }
  DEVICE Running start(Total before) const { return before.value(); }
  DEVICE Running step(Running running, Element next, u64) const { return running * cast<Accumulator>(next); }
  DEVICE Accumulator value(Running running) const { return running; }
};

// The largest or the smallest element. A NaN wins, and the later of two that tie.
struct Extreme {
  struct Total {
    i64 position;
    Element element;
  };
  using Running = Total;
  bool least;

  DEVICE bool beats(Element a, Element b) const {
    const auto x = to_math(a), y = to_math(b);
    return (least ? x < y : x > y) || (x != x && y == y);
  }

  // Casts saturate, but for a bool, whose least is 0.
  DEVICE Total identity() const {
    const f32 infinity = __uint_as_float(0x7f800000);
    return {-1, cast<Element>(least ? infinity : IS_SAME<Element, boolean> ? 0 : -infinity)};
  }
  DEVICE Total extend(Total total, Element next, u64 position) const {
    return beats(total.element, next) ? total : Total{i64(position), next};
  }
  DEVICE Total combine(Total a, Total b) const {
    return (a.position < b.position ? beats(a.element, b.element) : !beats(b.element, a.element)) ? a : b;
  }
  DEVICE Running start(Total before) const { return before; }
  DEVICE Running step(Running running, Element next, u64 position) const { return extend(running, next, position); }
  DEVICE Element value(Running running) const { return running.element; }
};
