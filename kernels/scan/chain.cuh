// The total of all earlier tiles of a chain, in an order that does not depend on timing.
//
// The ledger is a tree with as many children per node as a tile has runs. Each tile enters its own
// total, and the last tile below a node enters the node's. What lies before a tile is then the
// earlier siblings of each of its ancestors, which its threads read side by side. No entry waits
// for a prefix, so nothing is passed down the chain one tile at a time.
#pragma once
#include "scan/tile.cuh"

// A total as words that each hold 32 of its bits and a mark, so that no fence is needed.
template <class Total>
struct Entry {
  static constexpr u32 WORDS = sizeof(Total) / 4;
  static constexpr u64 WRITTEN = 1ull << 32;
  u64 words[WORDS];

  DEVICE void write(Total total) {
    u32 bits[WORDS];
    memcpy(bits, &total, sizeof total);
#pragma unroll
    for (u32 at = 0; at < WORDS; ++at) store_relaxed(words + at, WRITTEN | bits[at]);
  }

  DEVICE Total await() const {
    u32 bits[WORDS];
    for (u64 marks = 0; !(marks & WRITTEN);) {
      marks = WRITTEN;
#pragma unroll
      for (u32 at = 0; at < WORDS; ++at) {
        const u64 word = load_relaxed(words + at);
        marks &= word;
        bits[at] = u32(word);
      }
    }
    Total total;
    memcpy(&total, bits, sizeof total);
    return total;
  }
};

// The tile with a block's own number is claimed at about this time, by it or another. So its read
// can start before the ticket is back.
DEVICE void read_ahead(const ScanParams& params) {
  if (params.reads_ahead && threadIdx.x == SCAN_THREADS - 1) ScanTile(params, params.first_tile + blockIdx.x).send_for();
}

// Blocks take tiles in the order in which they start, so none waits for one that has not.
DEVICE u64 claim_tile(const ScanParams& params) {
  if (params.tiling.links == 1) return params.first_tile + blockIdx.x;
  __shared__ u64 ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(global<u64>(params.tickets), 1ull);
  __syncthreads();
  return ticket;
}

// A collective of the whole block. `own` is the tile's total in this thread's column.
template <class Op, class Total>
DEVICE Total before_tile(const Op& op, const ScanParams& params, const ScanTile& tile, const Run& run, Total own) {
  const ScanTiling& tiling = params.tiling;
  Entry<Total>* level = global<Entry<Total>>(params.ledger) + tile.chain * params.entries * tiling.tile_columns + run.column;
  Total earlier = op.identity();
  bool completes_node = true;
#pragma unroll 1
  for (u32 node = tile.link, last = tiling.links - 1; last > 0; node /= tiling.runs, last /= tiling.runs) {
    const u32 siblings = node % tiling.runs;
    if (completes_node && run.exists && run.number == 0) level[u64(node) * tiling.tile_columns].write(own);
    Total sibling = op.identity();
    if (run.exists && run.number < siblings) sibling = level[u64(node - siblings + run.number) * tiling.tile_columns].await();
    earlier = op.combine(sibling, earlier);
    completes_node &= siblings == tiling.runs - 1;
    if (completes_node) own = across_runs(op, tiling, run, run.exists && run.number == siblings ? own : sibling).all;
    level += u64(last + 1) * tiling.tile_columns;
  }
  return across_runs(op, tiling, run, earlier).all;
}
