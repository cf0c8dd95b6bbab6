// One stable pass of a least-significant-digit radix sort, over rows of any length.
//
// A block per tile counts its digits, a block per digit scans those counts along the row, and a
// block per tile moves its elements, with their positions, to where they belong.
#include "collective/block.cuh"
#include "common/rows.cuh"
#include "params/sort.cuh"

constexpr u32 SORT_WARPS = SORT_BINS / WARP;
// Stands for a lane that is past the row's end.
constexpr u32 NO_DIGIT = SORT_BINS;

// A block's tile, with each element ranked among those of its warp that have the same digit.
// A block has one thread per bin.
struct RankedTile {
  u32 row;
  u32 tile;
  u32 warp = warp_id();
  Row elements;
  Bits bits[SORT_ITEMS];
  u32 digits[SORT_ITEMS];
  u32 ranks[SORT_ITEMS];

  // Leaves each warp's count of each digit in `counts`.
  DEVICE RankedTile(const SortParams& params, u32 (&counts)[SORT_WARPS][SORT_BINS + 1])
      : row(blockIdx.x / params.tiles), tile(blockIdx.x % params.tiles) {
    constexpr u32 LEN = SORT_BINS * SORT_ITEMS;
    elements = open_row(params.source, params.nesting, params.first_row + row).part(u64(tile) * LEN, LEN);
    const Keys key_of(params.order);
    u32* const own = counts[warp];
    for (u32 bin = lane_id(); bin <= SORT_BINS; bin += WARP) own[bin] = 0;
#pragma unroll
    for (u32 i = 0; i < SORT_ITEMS; ++i) bits[i] = offset(i) < elements.len ? elements[offset(i)] : 0;
#pragma unroll
    for (u32 i = 0; i < SORT_ITEMS; ++i) {
      digits[i] = offset(i) < elements.len ? (key_of(widen(bits[i])) >> params.shift) % SORT_BINS : NO_DIGIT;
      const u32 alike = __match_any_sync(ALL_LANES, digits[i]);
      __syncwarp();
      ranks[i] = own[digits[i]] + lanes_before(alike);
      __syncwarp();
      if (lanes_before(alike) == 0) own[digits[i]] += __popc(alike);
    }
    __syncthreads();
  }

  DEVICE u32 offset(u32 item) const { return (warp * SORT_ITEMS + item) * WARP + lane_id(); }
};

// A digit's count in each tile of a row, followed by its total.
DEVICE u64* digit_counts(const SortParams& params, u32 row, u32 digit) {
  return global<u64>(params.counts) + (u64(row) * SORT_BINS + digit) * (params.tiles + 1);
}

KERNEL(sort_count, SORT_BINS, 1, SortParams) {
  __shared__ u32 counts[SORT_WARPS][SORT_BINS + 1];
  follow_previous_kernel();
  const RankedTile tile(params, counts);
  u32 total = 0;
  for (u32 warp = 0; warp < SORT_WARPS; ++warp) total += counts[warp][threadIdx.x];
  digit_counts(params, tile.row, threadIdx.x)[tile.tile] = total;
}

KERNEL(sort_scan, 1024, 1, SortParams) {
  follow_previous_kernel();
  u64* const counts = digit_counts(params, blockIdx.x / SORT_BINS, blockIdx.x % SORT_BINS);
  const u64 total = block_scan_in_place(counts, params.tiles);
  if (threadIdx.x == 0) counts[params.tiles] = total;
}

KERNEL(sort_move, SORT_BINS, 1, SortParams) {
  __shared__ u32 counts[SORT_WARPS][SORT_BINS + 1];
  __shared__ u64 first_places[SORT_BINS];
  follow_previous_kernel();
  const RankedTile tile(params, counts);
  const u64* const before = digit_counts(params, tile.row, threadIdx.x);
  first_places[threadIdx.x] = block_prefix(before[params.tiles]).before + before[tile.tile];
  for (u32 warp = 0, earlier = 0; warp < SORT_WARPS; ++warp) {
    const u32 count = counts[warp][threadIdx.x];
    counts[warp][threadIdx.x] = earlier;
    earlier += count;
  }
  __syncthreads();

  const u64 row = params.first_row + tile.row;
  const Address positions = row_address(params.positions, params.nesting, row);
  const RowWriter writer(params.sink, params.nesting, row);
#pragma unroll
  for (u32 i = 0; i < SORT_ITEMS; ++i) {
    const u32 digit = tile.digits[i];
    if (digit == NO_DIGIT) continue;
    const u64 at = tile.elements.start + tile.offset(i);
    const u64 position = params.positions.width ? load_integer<u32, u64>(params.positions, positions, at) : at;
    writer.write(first_places[digit] + counts[tile.warp][digit] + tile.ranks[i], tile.bits[i], position);
  }
}
