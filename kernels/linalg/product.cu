// Products with a short inner dim, scaled and added to an addend, for any strides.
//
// Neighbouring threads take neighbours in the output, and read their factors through the L1 cache.
// A thread keeps several sums in registers, far apart along one dim, so that they share the work of
// finding their places and their loads overlap.
#include "common/number.cuh"
#include "params/product.cuh"

template <u32 ITEMS>
DEVICE void multiply(const ProductParams& params, const Address (&firsts)[PRODUCT_OPERANDS], u64 along) {
  const auto place = [&](u32 operand, u32 item) {
    return firsts[operand] + i64(along) * params.along_bytes[operand] + item * params.item_bytes[operand];
  };
  Math<Element> sums[ITEMS] = {}, addends[ITEMS] = {};
  if (params.addresses[PRODUCT_ADDEND]) {
#pragma unroll
    for (u32 item = 0; item < ITEMS; ++item) {
      addends[item] = Math<Element>(params.beta) * to_math(*global<Element>(place(PRODUCT_ADDEND, item)));
    }
  }
#pragma unroll 2
  for (u32 step = 0; step < params.depth; ++step) {
#pragma unroll
    for (u32 item = 0; item < ITEMS; ++item) {
      sums[item] += to_math(*global<Element>(place(PRODUCT_LEFT, item) + step * params.left_bytes)) *
                    to_math(*global<Element>(place(PRODUCT_RIGHT, item) + step * params.right_bytes));
    }
  }
#pragma unroll
  for (u32 item = 0; item < ITEMS; ++item) {
    *global<Element>(place(PRODUCT_OUTPUT, item)) = cast<Element>(Math<Element>(params.alpha) * sums[item] + addends[item]);
  }
}

KERNEL(product, PRODUCT_THREADS, 4, ProductParams) {
  for (u64 thread = u64(blockIdx.x) * PRODUCT_THREADS + threadIdx.x; thread < params.threads; thread += u64(gridDim.x) * PRODUCT_THREADS) {
    Address firsts[PRODUCT_OPERANDS];
#pragma unroll
    for (u32 operand = 0; operand < PRODUCT_OPERANDS; ++operand) firsts[operand] = params.addresses[operand];
    u64 along = thread;
#pragma unroll 1
    for (u32 dim = 0; dim < params.rank; ++dim) {
      const i64 index = take_remainder(along, params.dims[dim].size);
#pragma unroll
      for (u32 operand = 0; operand < PRODUCT_OPERANDS; ++operand) firsts[operand] += index * params.dims[dim].bytes[operand];
    }
    if (along + (PRODUCT_ITEMS - 1) * params.spacing < params.along_size) {
      multiply<PRODUCT_ITEMS>(params, firsts, along);
    } else {
#pragma unroll 1
      for (; along < params.along_size; along += params.spacing) multiply<1>(params, firsts, along);
    }
  }
}
