// Softmax of rows without gaps that some lanes of a warp, or a block, hold in registers.
#pragma once
#include "collective/reduce.cuh"
#include "common/rows.cuh"
#include "params/scan.cuh"
#include "scan/normaliser.cuh"

// A thread's share of a row. Which elements those are depends only on the row's length: packs of
// 16 bytes where they fill it, and single ones otherwise.
template <u32 PACKS>
class Share {
  static constexpr u32 PER_PACK = 16 / WIDTH, COUNT = PACKS * PER_PACK;

 public:
  Real values[COUNT];

  DEVICE Share(const SoftmaxRowsParams& params) : params(params) {
    const u32 lanes = params.lanes;
    slot = lanes > WARP ? threadIdx.x : threadIdx.x & (lanes - 1);
    const u64 index = lanes > WARP ? blockIdx.x : (blockIdx.x * blockDim.x + threadIdx.x) >> lowest_bit(lanes);
    len = index < params.rows ? params.len : 0;
    row = params.first_row + lesser(index, params.rows - 1);
  }

  DEVICE void load() {
    using Packed = Pack<Element, PER_PACK>;
    const Element* const first = row_of<Element>(params.input);
    // Every load is under way before the first is used.
    if (moves_packs(first)) {
      Pack<u32, 4> words[PACKS];
#pragma unroll
      for (u32 pack = 0; pack < PACKS; ++pack) {
        const Element* const from = first + lesser(pack_start(pack), params.len - PER_PACK);
        words[pack] = load_global(reinterpret_cast<const Pack<u32, 4>*>(from));
      }
#pragma unroll
      for (u32 pack = 0; pack < PACKS; ++pack) {
        Packed elements;
        memcpy(&elements, &words[pack], 16);
#pragma unroll
        for (u32 at = 0; at < PER_PACK; ++at) {
          values[pack * PER_PACK + at] = pack_start(pack) < len ? to_math(elements.at[at]) : lowest();
        }
      }
    } else {
#pragma unroll
      for (u32 at = 0; at < COUNT; ++at) values[at] = to_math(load_global(first + lesser(position(at), params.len - 1)));
#pragma unroll
      for (u32 at = 0; at < COUNT; ++at) values[at] = position(at) < len ? values[at] : lowest();
    }
  }

  template <class T>
  DEVICE void store(Real scale) const {
    T* const first = row_of<T>(params.values);
    if (moves_packs(first)) {
#pragma unroll
      for (u32 pack = 0; pack < PACKS; ++pack) {
        Pack<T, PER_PACK> results;
#pragma unroll
        for (u32 at = 0; at < PER_PACK; ++at) results.at[at] = cast<T>(values[pack * PER_PACK + at] * scale);
        if (pack_start(pack) < len) store_global(reinterpret_cast<Pack<T, PER_PACK>*>(first + pack_start(pack)), results);
      }
    } else {
#pragma unroll
      for (u32 at = 0; at < COUNT; ++at) {
        if (position(at) < len) store_global(first + position(at), cast<T>(values[at] * scale));
      }
    }
  }

  // A collective of the row's threads.
  template <class Merge>
  DEVICE Real merged(Real empty, Merge merge) const {
    Real own = values[0];
#pragma unroll
    for (u32 at = 1; at < COUNT; ++at) own = merge(own, values[at]);
    return params.lanes > WARP ? block_reduce(own, empty, merge) : warp_reduce(own, merge, params.lanes);
  }

 private:
  template <class T>
  DEVICE T* row_of(const Operand& operand) const {
    return global<T>(row_address(operand, params.nesting, row));
  }

  DEVICE bool is_packed() const { return params.len % PER_PACK == 0; }
  DEVICE bool moves_packs(const void* first) const { return is_packed() && u64(first) % 16 == 0; }
  DEVICE u32 pack_start(u32 pack) const { return (pack * params.lanes + slot) * PER_PACK; }

  DEVICE u32 position(u32 at) const {
    return (is_packed() ? slot * PER_PACK : slot) +
           (is_packed() ? at / PER_PACK * PER_PACK * params.lanes + at % PER_PACK : at * params.lanes);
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
