// Kernels that read elements and give indices: binary searches, surveys, and the listing of nonzero
// elements.
//
// A survey and a listing give each block one part of the row, which it reads in runs.
#include "collective/block.cuh"
#include "common/key.cuh"
#include "common/number.cuh"
#include "copy/walk.cuh"
#include "params/index.cuh"

DEVICE void store_index(Address to, u32 width, u64 index) {
  if (width == 8) *global<u64>(to) = index;
  else *global<u32>(to) = index;
}

// All searches take the same number of steps, so a thread's loads overlap.
template <u32 ITEMS, class Count>
DEVICE void search_sorted(const SearchSortedParams& params) {
  const Walk& walk = params.walk;
  const Keys keys(params.order);
  const u64 first = first_step<ITEMS>();
  Address places[3][ITEMS];
  Key bounds[ITEMS];
  Count before[ITEMS] = {};
  locate(walk, first, COPY_THREADS, walk.count, places);
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) {
    // An element comes before a value if its key is below the bound. That wraps to 0 only to the
    // right of the largest key, which all elements come before.
    bounds[i] = keys(widen(walk.origins[1] ? *global<Bits>(places[1][i]) : Bits(params.scalar))) + params.is_right;
  }
  for (Count left = params.len; left > 0; left >>= 1) {
    const Count half = left - (left >> 1);
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      const Bits element = *global<Bits>(places[2][i] + i64(before[i] + (half - 1)) * Count(params.element_bytes));
      if (keys(widen(element)) < bounds[i]) before[i] += half;
    }
  }
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) {
    const u64 place = params.is_right && bounds[i] == 0 ? params.len : before[i];
    if (first + i * COPY_THREADS < walk.count) store_index(places[0][i], params.width, place);
  }
}

KERNEL(search_sorted_one, COPY_THREADS, 6, SearchSortedParams) { search_sorted<1, i64>(params); }
KERNEL(search_sorted_many, COPY_THREADS, 4, SearchSortedParams) { search_sorted<INDEX_ITEMS, i32>(params); }

constexpr u32 PACK = 16 / WIDTH;
constexpr u32 PACKS = RUN_LEN / COPY_THREADS / PACK;
static_assert(RUN_LEN / COPY_THREADS == 16, "a thread lists the flags of one u16");

// This thread's packs of the run that starts at `first`, with zeros past the row's end.
DEVICE void load_run(const SurveyedRow& row, u64 first, Pack<Bits, PACK> (&packs)[PACKS]) {
  const bool is_aligned = row.element_bytes == WIDTH && reinterpret_cast<u64>(row.first) % 16 == 0;
  const u64 own = first + threadIdx.x * PACK;
  if (is_aligned && first + RUN_LEN <= row.len) {
#pragma unroll
    for (u32 i = 0; i < PACKS; ++i) packs[i] = global<Pack<Bits, PACK>>(row.first + own * WIDTH)[i * COPY_THREADS];
    return;
  }
#pragma unroll
  for (u32 i = 0; i < PACKS * PACK; ++i) {
    const u64 at = own + i / PACK * (COPY_THREADS * PACK) + i % PACK;
    packs[i / PACK].at[i % PACK] = at < row.len ? *global<Bits>(row.first + at * row.element_bytes) : Bits(0);
  }
}

DEVICE u32 nonzero_flags(const Pack<Bits, PACK>& pack, Bits mask) {
  u32 flags = 0;
#pragma unroll
  for (u32 i = 0; i < PACK; ++i) flags |= u32((pack.at[i] & mask) != 0) << i;
  return flags;
}

template <class Visit>
DEVICE void for_runs(const SurveyedRow& row, Visit visit) {
  const u64 end = lesser((blockIdx.x + 1) * row.part_len, row.len);
  for (u64 first = blockIdx.x * row.part_len; first < end; first += RUN_LEN) {
    Pack<Bits, PACK> packs[PACKS];
    load_run(row, first, packs);
    visit(first, packs);
  }
}

KERNEL(survey_nonzero, COPY_THREADS, 4, SurveyedRow) {
  u64 count = 0;
  for_runs(params, [&](u64, const auto& packs) {
#pragma unroll
    for (u32 i = 0; i < PACKS; ++i) count += __popc(nonzero_flags(packs[i], params.mask));
  });
  count = block_prefix(count).total;
  if (threadIdx.x == 0) global<u64>(params.answers)[blockIdx.x] = count;
}

KERNEL(survey_largest, COPY_THREADS, 4, SurveyedRow) {
  Range<Key> range;
  for_runs(params, [&](u64, const auto& packs) {
#pragma unroll
    for (u32 i = 0; i < PACKS * PACK; ++i) range.most = greater<Key>(range.most, packs[i / PACK].at[i % PACK]);
  });
  range = block_range(range);
  if (threadIdx.x == 0) global<u64>(params.answers)[blockIdx.x] = range.most;
}

DEVICE void store_coordinates(const NonzeroParams& params, u64 row, u64 position) {
  const Address to = params.output + row * params.row_bytes;
#pragma unroll 1
  for (u32 dim = params.rank - 1; dim > 0; --dim) {
    store_index(to + dim * params.column_bytes, params.width, take_remainder(position, params.sizes[dim]));
  }
  store_index(to, params.width, position);
}

// Blocks past the row's parts only help to pad the output.
KERNEL(list_nonzero, COPY_THREADS, 4, NonzeroParams) {
  __shared__ u16 flags[COPY_THREADS], places[RUN_LEN];
  const u64* counts = global<u64>(params.row.answers);
  u64 before = 0, total = 0;
  for (u32 part = threadIdx.x; part < params.parts; part += COPY_THREADS) {
    total += counts[part];
    if (part < blockIdx.x) before += counts[part];
  }
  before = block_prefix(before).total;
  total = block_prefix(total).total;
  if (params.total && blockIdx.x == 0 && threadIdx.x == 0) *global<u64>(params.total) = total;

  for (u64 row = lesser(total, params.room) + first_step<1>(); row < params.room; row += gridDim.x * COPY_THREADS) {
    const Address to = params.output + row * params.row_bytes;
    for (u32 dim = 0; dim < params.rank; ++dim) store_index(to + dim * params.column_bytes, params.width, ~0ull);
  }
  if (blockIdx.x >= params.parts || counts[blockIdx.x] == 0 || before >= params.room) return;

  for_runs(params.row, [&](u64 first, const auto& packs) {
    // Neighbouring lanes join their flags, so that each thread gets those of 16 consecutive elements.
#pragma unroll
    for (u32 i = 0; i < PACKS; ++i) {
      const u32 own = nonzero_flags(packs[i], params.row.mask) << (threadIdx.x % WIDTH * PACK);
      const u32 joined = combined_over(WIDTH, own, [](u32 a, u32 b) { return a | b; });
      if (threadIdx.x % WIDTH == 0) flags[(i * COPY_THREADS + threadIdx.x) / WIDTH] = joined;
    }
    __syncthreads();
    u32 own = flags[threadIdx.x];
    const Prefix<u32> prefix = block_prefix<u32>(__popc(own));
    for (u32 at = prefix.before; own; own &= own - 1) places[at++] = threadIdx.x * 16 + lowest_bit(own);
    __syncthreads();
    for (u32 at = threadIdx.x; at < prefix.total; at += COPY_THREADS) {
      if (before + at < params.room) store_coordinates(params, before + at, first + places[at]);
    }
    before += prefix.total;
  });
}
