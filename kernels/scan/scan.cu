// Running sums, products and extremes along any dim, in one pass with a block per tile.
//
// Up the sweep, each thread totals its run, the block those of the runs, and the chain those of the
// tiles. Down it, each thread walks its run again from the total of all that lies before.
#include "scan/chain.cuh"
#include "scan/ops.cuh"

template <class Op>
DEVICE void scan(const Op& op, const ScanParams& params) {
  constexpr bool SELECTS = IS_SAME<Op, Extreme>;
  constexpr u32 BATCH = IS_SAME<Op, Sum> && IS_FLOAT<Element> && WIDTH < 8 ? 11 : 4;
  read_ahead(params);
  follow_previous_kernel();
  const ScanTile tile(params, claim_tile(params));
  Element* const elements = tile.fetch<Element>();
  const Results<Either<SELECTS, Element, Accumulator>> results(params, tile, elements);
  const u32 index_width = SELECTS ? params.indices.outer.width : 0;
  u8* const indices = SELECTS ? tile.home<u8>(params.indices) : nullptr;

  u32 index = threadIdx.x;
  do {
    const Run run = tile.run(index);
    auto before = op.identity();
    if (params.tiling.runs > 1) {
      auto own = op.identity();
      run.for_each<BATCH>(elements, [&](Element element, u32, u64 position) { own = op.extend(own, element, position); });
      const auto totals = across_runs(op, params.tiling, run, own);
      before = totals.before;
      if (params.tiling.links > 1) before = op.combine(before_tile(op, params, tile, run, totals.all), before);
    }
    auto running = op.start(before);
    run.for_each<BATCH>(elements, [&](Element element, u32 at, u64 position) {
      const auto next = op.step(running, element, position);
      results.set(at, op.value(!SELECTS && params.exclusive ? running : next));
      running = next;
      if constexpr (SELECTS) {
        if (index_width == 8) reinterpret_cast<u64*>(indices)[at] = next.position;
        if (index_width == 4) reinterpret_cast<u32*>(indices)[at] = next.position;
      }
    });
    index += SCAN_THREADS;
  } while (index < tile.run_count());

  __syncthreads();
  results.flush();
  if (index_width == 8) tile.flush(params.indices, reinterpret_cast<u64*>(indices));
  if (index_width == 4) tile.flush(params.indices, reinterpret_cast<u32*>(indices));
}

KERNEL(scan_sum, SCAN_THREADS, SCAN_BLOCKS, ScanParams) { scan(Sum{}, params); }
KERNEL(scan_product, SCAN_THREADS, SCAN_BLOCKS, ScanParams) { scan(Product{}, params); }
KERNEL(scan_extreme, SCAN_THREADS, 4, ScanParams) { scan(Extreme{params.least != 0}, params); }

// Zeroes the tickets and the ledger. Unlike a memset, it lets the scan be launched meanwhile.
KERNEL(scan_clear, SCAN_THREADS, 1, ScanClearParams) {
  follow_previous_kernel();
  for (u64 at = blockIdx.x * SCAN_THREADS + threadIdx.x; at < params.count; at += gridDim.x * SCAN_THREADS) {
    global<u64>(params.words)[at] = 0;
  }
}
