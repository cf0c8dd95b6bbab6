// Softmax along any dim: in registers for short rows, and otherwise on the tiles of a scan.
//
// Rows that fit in a tile are read once. For longer ones, a first launch notes each tile's
// normaliser in the ledger, and the last one joins those of its chain and reads the tile again.
#include "scan/softmax_rows.cuh"
#include "scan/tile.cuh"

KERNEL(softmax_rows_2, SOFTMAX_ROW_THREADS, 2, SoftmaxRowsParams) { softmax_in_registers<2>(params); }
KERNEL(softmax_rows_4, SOFTMAX_ROW_THREADS, 2, SoftmaxRowsParams) { softmax_in_registers<4>(params); }

constexpr u32 BATCH = WIDTH == 8 ? 4 : 11;

struct Normalisers {
  DEVICE Normaliser identity() const { return {lowest(), 0}; }

  DEVICE Normaliser combine(Normaliser a, Normaliser b) const {
    const Normaliser high = a.most < b.most ? b : a, low = a.most < b.most ? a : b;
    return {high.most, high.sum + low.sum * exponential(low.most - high.origin())};
  }

  // Of the whole length of the tile. With several runs along it, this is a collective.
  DEVICE Normaliser of_tile(const ScanTiling& tiling, const Run& run, const Element* elements) const {
    Normaliser own = identity();
    run.for_each<BATCH>(elements, [&](Element element, u32, u64) { own.most = fmax(own.most, to_math(element)); });
    const Real origin = own.origin();
    run.for_each<BATCH>(elements, [&](Element element, u32, u64) { own.sum += exponential(to_math(element) - origin); });
    return tiling.runs > 1 ? across_runs(*this, tiling, run, own).all : own;
  }

  // Of the first `count` entries in a column of the ledger. This is a collective.
  DEVICE Normaliser of_entries(const ScanTiling& tiling, const Run& run, const Normaliser* entries, u64 count) const {
    Normaliser own = identity();
    for (u64 at = run.number; run.exists && at < count; at += tiling.runs) own = combine(own, entries[at * tiling.tile_columns]);
    return across_runs(*this, tiling, run, own).all;
  }
};

DEVICE Normaliser* entries_of(const ScanParams& params, const ScanTile& tile, const Run& run) {
  return global<Normaliser>(params.ledger) + tile.chain * params.tiling.links * params.tiling.tile_columns + run.column;
}

KERNEL(softmax_survey, SCAN_THREADS, SCAN_BLOCKS, ScanParams) {
  follow_previous_kernel();
  const ScanTile tile(params, params.first_tile + blockIdx.x);
  const Element* elements = tile.fetch<Element>();
  const Run run = tile.run(threadIdx.x);
  const Normaliser all = Normalisers{}.of_tile(params.tiling, run, elements);
  if (run.exists && run.number == 0) entries_of(params, tile, run)[tile.link * params.tiling.tile_columns] = all;
}

// A block per chain joins its entries into the first, where they are too many for each tile to read.
KERNEL(softmax_join, SCAN_THREADS, 1, ScanParams) {
  follow_previous_kernel();
  const ScanTile tile(params, params.first_tile + blockIdx.x);
  const Run run = tile.run(threadIdx.x);
  Normaliser* const entries = entries_of(params, tile, run);
  const Normaliser all = Normalisers{}.of_entries(params.tiling, run, entries, params.tiling.links);
  if (run.exists && run.number == 0) *entries = all;
}

KERNEL(softmax_finish, SCAN_THREADS, SCAN_BLOCKS, ScanParams) {
  follow_previous_kernel();
  const bool is_surveyed = params.tiling.links > 1;
  // What the survey read last is still in the L2 cache.
  const ScanTile tile(params, params.first_tile + (is_surveyed ? gridDim.x - 1 - blockIdx.x : blockIdx.x));
  Element* const elements = tile.fetch<Element>();
  const Results<Real> results(params, tile, elements);
  u32 index = threadIdx.x;
  do {
    const Run run = tile.run(index);
    const Normalisers op{};
    const Normaliser all = is_surveyed ? op.of_entries(params.tiling, run, entries_of(params, tile, run), params.entries)
                                       : op.of_tile(params.tiling, run, elements);
    const Real scale = 1 / all.sum;
    run.for_each<BATCH>(elements, [&](Element element, u32 at, u64) {
      results.set(at, exponential(to_math(element) - all.most) * scale);
    });
    index += SCAN_THREADS;
  } while (index < tile.run_count());
  __syncthreads();
  results.flush();
}
