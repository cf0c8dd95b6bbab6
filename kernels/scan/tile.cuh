// A box of rows × length × columns, which a block keeps densely in shared memory.
//
// It moves there and back in the order of its addresses, 16 bytes at a time where the strides allow.
// In between, each thread walks runs: consecutive elements along the length.
#pragma once
#include "collective/reduce.cuh"
#include "common/number.cuh"
#include "common/rows.cuh"
#include "params/scan.cuh"

// Division of numbers whose product is below 2^31.
DEVICE u32 reciprocal(u32 divisor) { return 0x7fffffffu / divisor + 1; }
DEVICE u32 quotient(u32 dividend, u32 reciprocal) { return __umulhi(2 * dividend, reciprocal); }

struct Run {
  // Its place among the runs along the tile, and among the columns.
  u32 number, column;
  // Whether its row and column exist. It may still lie past their end, and be empty.
  bool exists;
  u32 first, pitch, len;
  u64 position;
  // Runs that would share banks start this many steps late, each by another number.
  bool is_staggered;
  u32 delay;

  // Calls `visit(element, place in the tile, position in the row)` in order.
  template <u32 BATCH, class T, class Visit>
  DEVICE void for_each(const T* tile, Visit visit) const {
    const auto place = [&](u32 step) { return first + step * pitch; };
    if (is_staggered) {
#pragma unroll 1
      for (i32 from = -i32(delay); from < i32(len); from += 4) {
        T elements[4];
#pragma unroll
        for (u32 at = 0; at < 4; ++at) {
          if (from + at < len) elements[at] = tile[place(from + at)];
        }
#pragma unroll
        for (u32 at = 0; at < 4; ++at) {
          if (from + at < len) visit(elements[at], place(from + at), position + (from + at));
        }
      }
      return;
    }
    u32 from = 0;
#pragma unroll 1
    for (; from + BATCH <= len; from += BATCH) {
      T elements[BATCH];
#pragma unroll
      for (u32 at = 0; at < BATCH; ++at) elements[at] = tile[place(from + at)];
#pragma unroll
      for (u32 at = 0; at < BATCH; ++at) visit(elements[at], place(from + at), position + (from + at));
    }
#pragma unroll 1
    for (; from < len; ++from) visit(tile[place(from)], place(from), position + from);
  }
};

class ScanTile {
 public:
  u64 chain, link;

  // Tiles are numbered across all chains first, so that those of one chain start far apart.
  DEVICE ScanTile(const ScanParams& params, u64 number) : params(params), tiling(params.tiling) {
    link = number;
    outer = chain = take_remainder(link, tiling.chains);
    first_column = take_remainder(outer, tiling.column_tiles) * tiling.tile_columns;
    first_row = take_remainder(outer, tiling.row_tiles) * tiling.tile_rows;
    start = link * (tiling.runs * tiling.run_len);
    rows = lesser<u64>(tiling.tile_rows, tiling.rows - first_row);
    len = lesser<u64>(tiling.runs * tiling.run_len, tiling.len - start);
    columns = lesser<u64>(tiling.tile_columns, tiling.columns - first_column);
  }

  // Runs are numbered by row, then along the length, then by column.
  DEVICE u32 run_count() const { return rows * tiling.runs * tiling.tile_columns; }

  DEVICE Run run(u32 index) const {
    const u32 line = quotient(index, tiling.per_column), row = quotient(line, tiling.per_run);
    Run run;
    run.column = index - line * tiling.tile_columns;
    run.number = line - row * tiling.runs;
    run.exists = row < rows && run.column < columns;
    const u32 from = lesser(run.number * tiling.run_len, len);
    run.first = (row * len + from) * columns + run.column;
    run.pitch = columns;
    run.len = run.exists ? lesser(tiling.run_len, len - from) : 0;
    run.position = start + from;
    constexpr u32 PER_BANK = WIDTH < 4 ? 4 / WIDTH : 1;
    run.is_staggered = tiling.crowding;
    const u32 rounds_of_banks = row * tiling.crowding / (SCAN_LINE / WIDTH);
    run.delay = run.is_staggered ? rounds_of_banks * tiling.runs * PER_BANK & (tiling.crowding - 1) : 0;
    return run;
  }

  // Where an operand's tile lies in shared memory: as far past the start of a line as in its tensor.
  template <class T>
  DEVICE T* home(const ScanOperand& operand) const {
    return reinterpret_cast<T*>(dynamic_shared<u8>() + operand.shared_offset + u32(u64(origin(operand)) % SCAN_LINE));
  }

  // Reads the input, for the whole block.
  template <class T>
  DEVICE T* fetch() const {
    T* const tile = home<T>(params.input);
    move(
        params.input, tile, [&](u32 at, Address from) { copy_async<16>(tile + at, from); },
        [&](u32 at, Address from) {
          if constexpr (sizeof(T) >= 4) copy_async<sizeof(T)>(tile + at, from);
          else tile[at] = *global<T>(from);
        });
    close_copies();
    await_copies();
    __syncthreads();
    return tile;
  }

  // Starts to fetch the input into the L2 cache. It has no gaps, and one thread calls this.
  DEVICE void send_for() const {
    const u64 first = u64(origin(params.input)), from = (first + 15) & ~15ull, to = (first + len * columns * WIDTH) & ~15ull;
    if (from < to) prefetch_span(reinterpret_cast<const void*>(from), to - from);
  }

  // Writes an output, which a barrier has completed.
  template <class T>
  DEVICE void flush(const ScanOperand& operand, const T* tile) const {
    using Words = Pack<u32, 4>;
    move(
        operand, tile, [&](u32 at, Address to) { *global<Words>(to) = *reinterpret_cast<const Words*>(tile + at); },
        [&](u32 at, Address to) { *global<T>(to) = tile[at]; });
  }

 private:
  DEVICE Address origin(const ScanOperand& operand) const {
    return row_address(operand.outer, params.nesting, outer) + i64(first_row) * operand.row_bytes +
           i64(start) * operand.outer.stride * operand.outer.width + i64(first_column) * operand.column_bytes;
  }

  // Calls `pack` for 16 bytes or `single` for one element, with a place in the tile and its address.
  template <class T, class MovePack, class MoveSingle>
  DEVICE void move(const ScanOperand& operand, const T* tile, MovePack pack, MoveSingle single) const {
    constexpr u32 PER_PACK = 16 / sizeof(T);
    const Address first = origin(operand);
    const u32 area = len * columns, count = rows * area;
    const i64 along = operand.outer.stride * i64(sizeof(T)), step = columns > 1 ? operand.column_bytes : along;
    // What is skipped after each step along the length, and after each row.
    const i64 line_gap = along - columns * step, row_gap = rows > 1 ? operand.row_bytes - len * along : 0;
    const bool packs_agree = step == sizeof(T) && (u64(first) - u64(tile)) % 16 == 0;

    if (packs_agree && !line_gap && !row_gap) {
      const u32 head = lesser(u32(-u64(first) % 16 / sizeof(T)), count), body = (count - head) / PER_PACK * PER_PACK;
// Each warp takes whole lines of memory.
      const u32 skipped = (u32(u64(first)) + head * sizeof(T)) % SCAN_LINE / 16;
#pragma unroll 4
      for (i32 at = (threadIdx.x - skipped) * PER_PACK; at < i32(body); at += SCAN_THREADS * PER_PACK) {
        if (at >= 0) pack(head + at, first + (head + at) * sizeof(T));
      }
      const u32 edge = threadIdx.x < head ? threadIdx.x : threadIdx.x + body;
      if (edge < count) single(edge, first + edge * sizeof(T));
      return;
    }

    const u32 per_line = reciprocal(columns), per_row = reciprocal(area);
    const auto address = [&](u32 at) {
      return first + at * step + quotient(at, per_line) * line_gap + quotient(at, per_row) * row_gap;
    };
    const u64 breaks = u64(first) | line_gap | row_gap | (line_gap ? columns : area) * sizeof(T);
    if (packs_agree && breaks % 16 == 0) {
#pragma unroll 2
      for (u32 at = threadIdx.x * PER_PACK; at < count; at += SCAN_THREADS * PER_PACK) pack(at, address(at));
    } else if (rows == 1 && SCAN_THREADS % columns == 0) {
      // Each thread stays in one column.
      const i64 jump = SCAN_THREADS / columns * along;
      Address next = address(threadIdx.x);
#pragma unroll 8
      for (u32 at = threadIdx.x; at < count; at += SCAN_THREADS, next += jump) single(at, next);
    } else {
#pragma unroll 4
      for (u32 at = threadIdx.x; at < count; at += SCAN_THREADS) single(at, address(at));
    }
  }

  const ScanParams& params;
  const ScanTiling& tiling;
  u64 outer, first_row, start, first_column;
  u32 rows, len, columns;
};

// The values of a tile. They replace its elements, or else are `Wide` and lie apart.
template <class Wide>
class Results {
 public:
  DEVICE Results(const ScanParams& params, const ScanTile& tile, Element* elements)
      : operand(params.values), tile(tile), elements(elements), wide(tile.home<Wide>(operand)) {}

  template <class T>
  DEVICE void set(u32 at, T value) const {
    if (is_wide()) wide[at] = cast<Wide>(value);
    else elements[at] = cast<Element>(value);
  }

  DEVICE void flush() const {
    if (is_wide()) tile.flush(operand, wide);
    else if (operand.outer.width) tile.flush(operand, elements);
  }

 private:
  DEVICE bool is_wide() const { return sizeof(Wide) > WIDTH && operand.shared_offset; }

  const ScanOperand& operand;
  const ScanTile& tile;
  Element* elements;
  Wide* wide;
};

template <class Total>
struct AcrossRuns {
  // Over the runs before this one in its row and column, and over all of them.
  Total before, all;
};

// A collective of the whole block, with a run per thread. Its order depends only on their number.
template <class Op, class Total>
DEVICE AcrossRuns<Total> across_runs(const Op& op, const ScanTiling& tiling, const Run& run, Total own) {
  __shared__ Total totals[SCAN_THREADS];
  const u32 pitch = tiling.tile_columns;
  __syncthreads();
  // A tile of one row that has few columns is scanned in each warp, and then over the warps.
  if (pitch <= WARP && 2 * tiling.runs * pitch > SCAN_THREADS) {
    const auto from_below = [&](u32 lanes) {
      return shuffled(own, [&](u32 word) { return __shfl_up_sync(ALL_LANES, word, lanes); });
    };
#pragma unroll 1
    for (u32 reach = pitch; reach < WARP; reach *= 2) {
      const Total earlier = from_below(reach);
      if (lane_id() >= reach) own = op.combine(earlier, own);
    }
    const u32 warp = warp_id();
    if (lane_id() + pitch >= WARP) totals[warp * pitch + run.column] = own;
    const Total within = from_below(pitch % WARP);
    __syncthreads();
    AcrossRuns<Total> sums{op.identity(), totals[run.column]};
#pragma unroll
    for (u32 other = 1; other < SCAN_THREADS / WARP; ++other) {
      if (other == warp) sums.before = sums.all;
      sums.all = op.combine(sums.all, totals[other * pitch + run.column]);
    }
    if (lane_id() >= pitch) sums.before = op.combine(sums.before, within);
    return sums;
  }
#pragma unroll 1
  for (u32 reach = 1;; reach *= 2) {
    totals[threadIdx.x] = own;
    __syncthreads();
    if (reach >= tiling.runs) break;
    if (run.number >= reach) own = op.combine(totals[threadIdx.x - reach * pitch], own);
    __syncthreads();
  }
  const u32 last = lesser(threadIdx.x + (tiling.runs - 1 - run.number) * pitch, SCAN_THREADS - 1);
  return {run.number ? totals[threadIdx.x - pitch] : op.identity(), totals[last]};
}

// The blocks that a multiprocessor should hold: as many as its shared memory has tiles for.
#if __CUDA_ARCH__ >= 800
constexpr u32 SCAN_BLOCKS = WIDTH == 8 ? 5 : IS_FLOAT<Element> ? 6 : 4;
#else
constexpr u32 SCAN_BLOCKS = 2;
#endif
