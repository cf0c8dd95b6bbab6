// The mode of rows that one thread or one block can count, in one launch.
#include "mode/table.cuh"

// A thread per row of at most LEN elements, which compares each with those before it.
template <u32 LEN>
DEVICE void compare_pairs(const ModeParams& params) {
  const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index >= params.rows) return;
  const Row row = open_row(params.source, params.nesting, params.first_row + index);
  const u32 len = u32(params.source.len);
  const Keys key_of(params.order);
  Key keys[LEN];
#pragma unroll
  for (u32 at = 0; at < LEN; ++at) keys[at] = at < len ? widen(row[at]) : 0;

  Leader<u32> leader;
  u32 last = 0;
#pragma unroll
  for (u32 at = 0; at < LEN; ++at) {
    if (at >= len) break;
    keys[at] = key_of(keys[at]);
    u32 count = 1;
#pragma unroll
    for (u32 before = 0; before < at; ++before) count += keys[before] == keys[at];
    if (leader.offer(keys[at], count)) last = at;
  }
  RowWriter(params.sink, params.nesting, params.first_row + index).write_from(0, row, last);
}

KERNEL(mode_thread_8, MODE_THREAD_BLOCK, 1, ModeParams) { compare_pairs<8>(params); }
KERNEL(mode_thread_32, MODE_THREAD_BLOCK, 1, ModeParams) { compare_pairs<32>(params); }
KERNEL(mode_thread_64, MODE_THREAD_BLOCK, 1, ModeParams) { compare_pairs<64>(params); }

// A block, which may be one warp, takes row after row. Its table has room for all of a row's keys.
template <u32 ITEMS>
DEVICE void count_rows(const ModeParams& params) {
  const Keys key_of(params.order);
  const SharedTable<> table(params.slots, params.seed);
#pragma unroll 1
  for (u64 index = blockIdx.x; index < params.rows; index += gridDim.x) {
    const Row row = open_row(params.source, params.nesting, index);
    table.clear();
#pragma unroll 1
    for (u32 from = 0; from < u32(row.len); from += KeyTile<ITEMS>::len()) {
      table.add<UNTIL_FOUND>(KeyTile<ITEMS>(row, key_of, from));
    }
    __syncthreads();
    Leader<u32> leader;
    table.for_each([&](Key key, u32 count) { leader.offer(key, count); });
    const u32 end = block_find_last<ITEMS>(row, key_of, leader.of_block().key);
    if (threadIdx.x == 0) RowWriter(params.sink, params.nesting, index).write_from(0, row, end - 1);
  }
}

KERNEL(mode_block_half, 1024, 1, ModeParams) { count_rows<MODE_ITEMS / 2>(params); }
KERNEL(mode_block, 1024, 1, ModeParams) { count_rows<MODE_ITEMS>(params); }
