// Top-k of many rows with a small k: a thread or a warp per row.
#include "params/topk.cuh"
#include "topk/warp.cuh"

// A thread per row of at most THREAD_ROW_LEN elements, which takes the best one k times.
// Shared memory holds each row's keys as a column.
KERNEL(topk_thread, THREAD_BLOCK, 1, ShortParams) {
  const Job& job = params.job;
  const u64 index = u64(blockIdx.x) * THREAD_BLOCK + threadIdx.x;
  if (index >= job.rows) return;
  const Row row = open_row(job.source, params.nesting, job.first_row + index);
  const u32 len = u32(row.len), found = lesser(u32(job.k), len);
  const Keys key_of(job.order);
  Key* const keys = dynamic_shared<Key>() + threadIdx.x;
#pragma unroll 8
  for (u32 at = 0; at < len; ++at) keys[at * THREAD_BLOCK] = key_of(widen(row[at]));

  const RowWriter writer(job.sink, params.nesting, job.first_row + index);
  u64 taken = 0;
#pragma unroll 1
  for (u32 place = 0; place < found; ++place) {
    // Taken keys become LAST_KEY, so that key itself is found through `taken`.
    Key best = LAST_KEY;
    u32 best_at = __ffsll(~taken) - 1;
#pragma unroll 8
    for (u32 at = 0; at < len; ++at) {
      const Key key = keys[at * THREAD_BLOCK];
      if (key < best) best = key, best_at = at;
    }
    keys[best_at * THREAD_BLOCK] = LAST_KEY;
    taken |= 1ull << best_at;
    if (job.sorted) writer.write_from(place, row, best_at);
  }
#pragma unroll 1
  for (u32 place = job.sorted ? found : 0; place < job.k; ++place, taken &= taken - 1) {
    place < found ? writer.write_from(place, row, __ffsll(taken) - 1) : writer.pad(place);
  }
}

// Elements `at`, `at + 32` and so on, or 0 past the row's end.
template <u32 ITEMS>
DEVICE void load_items(const Row& row, u32 at, Bits (&items)[ITEMS]) {
  const i32 left = i32(row.len) - i32(at);
  const Bits* next = row.first + at * row.stride;
  if (row.stride == 1) {
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) items[i] = i32(i * WARP) < left ? load_global(next + i * WARP) : 0;
  } else {
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i, next += WARP * row.stride) items[i] = i32(i * WARP) < left ? load_global(next) : 0;
  }
}

template <u32 ITEMS>
DEVICE void make_keys(const Keys& key_of, const Row& row, u32 at, const Bits (&items)[ITEMS], Key (&keys)[ITEMS]) {
  const i32 left = i32(row.len) - i32(at);
#pragma unroll
  for (u32 i = 0; i < ITEMS; ++i) {
    const Key key = held(key_of(widen(items[i])));
    keys[i] = i32(i * WARP) < left ? key : LAST_KEY;
  }
}

DEVICE Entry* warp_room(const ShortParams& params) { return dynamic_shared<Entry>() + warp_id() * params.warp_entries; }

// A warp per row.
template <u32 ITEMS>
DEVICE void select_in_rows(const ShortParams& params) {
  const Job& job = params.job;
  const u64 index = u64(blockIdx.x) * warp_count() + warp_id();
  if (index >= job.rows) return;
  const Row row = open_row(job.source, params.nesting, job.first_row + index);
  const Keys key_of(job.order);
  WarpList<ITEMS> list(warp_room(params), u32(job.k));
#pragma unroll 1
  for (u32 from = 0; from < u32(row.len); from += list.TILE) {
    Bits items[ITEMS];
    Key keys[ITEMS];
    load_items(row, from + lane_id(), items);
    make_keys(key_of, row, from + lane_id(), items, keys);
    list.offer(keys, from);
  }
  list.write(row, job.sorted, RowWriter(job.sink, params.nesting, job.first_row + index));
}

KERNEL(topk_warp_4, 256, 6, ShortParams) { select_in_rows<4>(params); }
KERNEL(topk_warp_5, 256, 6, ShortParams) { select_in_rows<5>(params); }
KERNEL(topk_warp_6, 256, 6, ShortParams) { select_in_rows<6>(params); }
KERNEL(topk_warp_8, 256, 6, ShortParams) { select_in_rows<8>(params); }
KERNEL(topk_warp_10, 256, 5, ShortParams) { select_in_rows<10>(params); }
KERNEL(topk_warp_12, 256, 4, ShortParams) { select_in_rows<12>(params); }
KERNEL(topk_warp_16, 256, 4, ShortParams) { select_in_rows<16>(params); }

// A warp per row, where neighbouring rows lie side by side in memory. Neighbouring threads load
// from neighbouring rows, and the block turns each tile in shared memory.
KERNEL(topk_columns, 1024, 1, ShortParams) {
  const Job& job = params.job;
  const u32 columns = warp_count();
  const u32 warp = warp_id();
  const u64 first = u64(blockIdx.x) * columns;
  const auto open = [&](u32 column) {
    const Row row = open_row(job.source, params.nesting, job.first_row + lesser(first + column, job.rows - 1));
    return row.part(0, first + column < job.rows ? row.len : 0);
  };
  const u32 loaded_column = threadIdx.x % columns, loaded_lane = threadIdx.x / columns;
  const Row loaded = open(loaded_column), own = open(warp);
  const Keys key_of(job.order);
  WarpList<COLUMN_ITEMS> list(warp_room(params), u32(job.k));

  // The padding spreads a warp's stores over the banks. Two tiles take turns, so one barrier does.
  const u32 pitch = list.TILE + WARP / columns;
  Key* const tiles = reinterpret_cast<Key*>(dynamic_shared<Entry>() + columns * params.warp_entries);
  Bits items[COLUMN_ITEMS];
  load_items(loaded, loaded_lane, items);
#pragma unroll 1
  for (u32 from = 0, turn = 0;; from += list.TILE, turn ^= columns * pitch) {
    Key keys[COLUMN_ITEMS];
    make_keys(key_of, loaded, from + loaded_lane, items, keys);
    load_items(loaded, from + list.TILE + loaded_lane, items);
#pragma unroll
    for (u32 i = 0; i < COLUMN_ITEMS; ++i) tiles[turn + loaded_column * pitch + i * WARP + loaded_lane] = keys[i];
    const bool more = from < u32(own.len);
    if (!__syncthreads_or(more)) break;
    if (!more) continue;
#pragma unroll
    for (u32 i = 0; i < COLUMN_ITEMS; ++i) keys[i] = tiles[turn + warp * pitch + i * WARP + lane_id()];
    list.offer(keys, from);
  }
  if (first + warp < job.rows) list.write(own, job.sorted, RowWriter(job.sink, params.nesting, job.first_row + first + warp));
}
