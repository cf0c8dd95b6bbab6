// What the folds of floats share. They are compiled per dtype.
#pragma once
#include "common/number.cuh"
#include "reduce/engine.cuh"

using Real = Math<Element>;

DEVICE Real real_of(Bits bits) {
  Element element;
  memcpy(&element, &bits, WIDTH);
  return to_math(element);
}

DEVICE void write(const Outputs& outputs, Real result) { outputs.number(cast<Element>(result), result); }

// A fold whose total is a sum.
struct Adding {
  using Total = Real;
  const ReduceParams& params;

  DEVICE Real empty() const { return 0; }
  DEVICE Real merge(Real a, Real b) const { return a + b; }
};
