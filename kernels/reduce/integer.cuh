// What the folds of integers share. They are compiled per width, and told of a sign bit.
#pragma once
#include "common/number.cuh"
#include "reduce/engine.cuh"

struct Integers {
  using Total = u64;
  // It holds the sum of a vector, or wraps as that would.
  using Wide = Either<(WIDTH <= 2), i32, u64>;
  const ReduceParams& params;

  DEVICE Wide extended(Bits bits) const { return Wide(Bits(bits ^ params.sign)) - Wide(Bits(params.sign)); }
  DEVICE void finish(u64 total, const Outputs& outputs) const { outputs.value(total); }
};
