// A block-wide bitonic sort in shared memory.
//
// A thread takes 8 items into registers and runs three stages of the network on them, so shared
// memory is crossed a third as often as there are stages.
#pragma once
#include "collective/warp.cuh"

constexpr u32 BITONIC_STAGES = 3;
constexpr u32 BITONIC_ITEMS = 1 << BITONIC_STAGES;

// Where the item of a given rank ends up. Scrambling the low bits keeps every pass clear of bank
// conflicts.
DEVICE u32 bitonic_slot(u32 rank) { return rank ^ (rank >> 3 & 15); }

// One stage: each item meets the one `step` away. Bit i of `descending` is item i's direction.
template <class Item>
DEVICE void bitonic_stage(Item (&items)[BITONIC_ITEMS], u32 step, u32 descending) {
#pragma unroll
  for (u32 i = 0; i < BITONIC_ITEMS; ++i) {
    if (i & step) continue;
    const Item a = items[i], b = items[i + step];
    const bool exchange = (b < a) != bool(descending >> i & 1);
    items[i] = exchange ? b : a;
    items[i + step] = exchange ? a : b;
  }
}

// Applies `stages` to each group of items whose ranks differ only in the three bits from `low`.
template <class Item, class Stages>
DEVICE void bitonic_pass(Item* shared, u32 len, u32 low, Stages stages) {
  for (u32 group = threadIdx.x; group < len / BITONIC_ITEMS; group += blockDim.x) {
    const u32 first = (group >> low << (low + BITONIC_STAGES)) | (group & ((1u << low) - 1));
    const auto slot = [&](u32 i) { return bitonic_slot(first) ^ bitonic_slot(i << low); };
    Item items[BITONIC_ITEMS];
#pragma unroll
    for (u32 i = 0; i < BITONIC_ITEMS; ++i) items[i] = shared[slot(i)];
    stages(items, first);
#pragma unroll
    for (u32 i = 0; i < BITONIC_ITEMS; ++i) shared[slot(i)] = items[i];
  }
  __syncthreads();
}

// Sorts `len` items, a power of two from 16, which the whole block can already see.
template <class Item>
DEVICE void block_bitonic_sort(Item* shared, u32 len) {
  bitonic_pass(shared, len, 0, [](Item(&items)[BITONIC_ITEMS], u32 first) {
    bitonic_stage(items, 1, 0b11001100);
    bitonic_stage(items, 2, 0b11110000);
    bitonic_stage(items, 1, 0b11110000);
#pragma unroll
    for (u32 step = 4; step > 0; step /= 2) bitonic_stage(items, step, first & BITONIC_ITEMS ? ~0u : 0);
  });
#pragma unroll 1
  for (u32 run = 2 * BITONIC_ITEMS; run <= len; run *= 2) {
#pragma unroll 1
    for (i32 left = bit_length(run) - 1; left > 0; left -= BITONIC_STAGES) {
      bitonic_pass(shared, len, greater(left - i32(BITONIC_STAGES), 0), [&](Item(&items)[BITONIC_ITEMS], u32 first) {
        const u32 descending = first & run ? ~0u : 0;
        if (left > 2) bitonic_stage(items, 4, descending);
        if (left > 1) bitonic_stage(items, 2, descending);
        bitonic_stage(items, 1, descending);
      });
    }
  }
}
