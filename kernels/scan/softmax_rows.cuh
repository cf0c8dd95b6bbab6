// Softmax of rows that some lanes of a warp, or a block, hold in registers.
#pragma once
#include "collective/reduce.cuh"
#include "common/rows.cuh"
#include "params/scan.cuh"
#include "scan/normaliser.cuh"

// A thread's share of a row. Which elements those are depends only on the row's length: packs of
// 16 bytes where they fill it, and single ones otherwise.
template <u32 PACKS>
class Share {
  static constexpr u32 PER_PACK = 16 / WIDTH;

 public:
  Real values[PACKS * PER_PACK];

  DEVICE Share(const SoftmaxRowsParams& params) : params(params) {
    const u32 lanes = params.lanes;
    slot = lanes > WARP ? threadIdx.x : threadIdx.x & (lanes - 1);
    const u64 index = lanes > WARP ? blockIdx.x : (blockIdx.x * blockDim.x + threadIdx.x) >> lowest_bit(lanes);
    len = index < params.rows ? params.len : 0;
    row = params.first_row + lesser(index, params.rows - 1);
  }

  DEVICE void load() {
#pragma unroll
    for (Real& value : values) value = lowest();
    for_each<Element>(
        params.input,
        [&](u32 first, const Pack<Element, PER_PACK>* from) {
          const auto pack = load_global(from);
#pragma unroll
          for (u32 at = 0; at < PER_PACK; ++at) values[first + at] = to_math(pack.at[at]);
        },
        [&](u32 at, const Element* from) { values[at] = to_math(load_global(from)); });
  }

  template <class T>
  DEVICE void store(Real scale) const {
    for_each<T>(
        params.values,
        [&](u32 first, Pack<T, PER_PACK>* to) {
          Pack<T, PER_PACK> pack;
#pragma unroll
          for (u32 at = 0; at < PER_PACK; ++at) pack.at[at] = cast<T>(values[first + at] * scale);
          store_global(to, pack);
        },
        [&](u32 at, T* to) { store_global(to, cast<T>(values[at] * scale)); });
  }

  // A collective of the row's threads.
  template <class Merge>
  DEVICE Real merged(Real empty, Merge merge) const {
    Real own = values[0];
#pragma unroll
    for (u32 at = 1; at < PACKS * PER_PACK; ++at) own = merge(own, values[at]);
    return params.lanes > WARP ? block_reduce(own, empty, merge) : warp_reduce(own, merge, params.lanes);
  }

 private:
  template <class T, class MovePack, class MoveSingle>
  DEVICE void for_each(const Operand& operand, MovePack pack, MoveSingle single) const {
    T* const first = global<T>(row_address(operand, params.nesting, row));
    const bool is_packed = params.len % PER_PACK == 0;
    if (is_packed && operand.stride == 1 && u64(first) % 16 == 0) {
#pragma unroll
      for (u32 number = 0; number < PACKS; ++number) {
        const u32 position = (number * params.lanes + slot) * PER_PACK;
        if (position < len) pack(number * PER_PACK, reinterpret_cast<Pack<T, PER_PACK>*>(first + position));
      }
      return;
    }
    const u32 start = is_packed ? slot * PER_PACK : slot, step = is_packed ? 1 : params.lanes;
#pragma unroll
    for (u32 at = 0; at < PACKS * PER_PACK; ++at) {
      const u32 position = start + at / PER_PACK * PER_PACK * params.lanes + at % PER_PACK * step;
      if (position < len) single(at, first + position * operand.stride);
    }
  }

  const SoftmaxRowsParams& params;
  u64 row;
  u32 slot, len;
};

template <u32 PACKS>
DEVICE void softmax_in_registers(const SoftmaxRowsParams& params) {
  Share<PACKS> share(params);
  share.load();
  const Real most = share.merged(lowest(), [](Real a, Real b) { return fmax(a, b); });
#pragma unroll
  for (Real& value : share.values) value = exponential(value - most);
  const Real scale = 1 / share.merged(0, [](Real a, Real b) { return a + b; });
  if (IS_HALF<Element> && params.values.width == 4) share.template store<Real>(scale);
  else share.template store<Element>(scale);
}
