// Rows in global memory as the sort's inner loops want them, with every choice made beforehand.
#pragma once
#include "collective/radix.cuh"
#include "common/rows.cuh"

// One row of one operand.
struct Plane {
  Address first;
  i64 step_bytes;

  Plane() = default;

  DEVICE Plane(const Operand& operand, const Nesting& nesting, u64 row, u64 from)
      : step_bytes(operand.stride * operand.width) {
    first = row_address(operand, nesting, row) + i64(from) * step_bytes;
  }

  DEVICE explicit Plane(const Row& row) : first(Address(row.first)), step_bytes(row.stride * WIDTH) {}

  DEVICE Plane from(u64 index) const {
    Plane rest = *this;
    rest.first = at<u8>(index);
    return rest;
  }

  template <class T, class Index>
  DEVICE T* at(Index index) const {
    return reinterpret_cast<T*>(first + index * step_bytes);
  }

  template <class T, class Index>
  DEVICE void store(Index index, T value) const {
    store_global(at<T>(index), value);
  }
};

// Calls `body` with a zero of the unsigned type that is `width` bytes wide.
template <class Body>
DEVICE void with_index_type(u32 width, Body body) {
  if (width == 4) {
    body(u32());
  } else {
    body(u64());
  }
}

// The rows of this block.
struct BlockRows {
  u64 first;
  u32 count;

  DEVICE BlockRows(const ShortSortParams& params, u32 group = blockIdx.x) {
    const u64 before = u64(group) * params.block_rows;
    first = params.job.first_row + before;
    count = lesser(params.job.rows - before, u64(params.block_rows));
  }
};

// A place in the block's rows.
struct Cell {
  u32 row;
  u32 at;

  DEVICE Cell(u32 index, SmallDivisor divisor, bool across) {
    const u32 quotient = index * divisor.multiplier >> SMALL_DIVISOR_SHIFT;
    const u32 remainder = index - quotient * divisor.value;
    row = across ? remainder : quotient;
    at = across ? quotient : remainder;
  }
};

// The threads that walk a row together.
struct Team {
  u32 member;
  u32 size;

  static DEVICE Team block() { return {threadIdx.x, blockDim.x}; }

  // Calls `use(at, fetch(at))` for this thread's places below `len`, with BATCH fetches in flight.
  template <u32 BATCH, class Fetch, class Use>
  DEVICE void walk(u32 len, Fetch fetch, Use use) const {
    decltype(fetch(0u)) fetched[BATCH] = {};
    u32 at = member;
#pragma unroll 1
    for (; at + (BATCH - 1) * size < len; at += BATCH * size) {
#pragma unroll
      for (u32 i = 0; i < BATCH; ++i) fetched[i] = fetch(at + i * size);
#pragma unroll
      for (u32 i = 0; i < BATCH; ++i) use(at + i * size, fetched[i]);
    }
    const auto each_left = [&](auto visit) {
#pragma unroll
      for (u32 i = 0; i + 1 < BATCH; ++i) {
        if (i % 4 == 0 && at + i * size >= len) break;
        visit(i, at + i * size);
      }
    };
    each_left([&](u32 i, u32 place) { fetched[i] = fetch(lesser(place, len - 1)); });
    each_left([&](u32 i, u32 place) {
      if (place < len) use(place, fetched[i]);
    });
  }

  // Calls `use(at, value, position)` for elements that share 8 bytes with their positions.
  template <u32 BATCH, class Use>
  DEVICE void walk_pairs(const void* first, u32 len, Use use) const {
    walk<BATCH>(
        len, [&](u32 at) { return __ldcg(static_cast<const u64*>(first) + at); },
        [&](u32 at, u64 pair) { use(at, Bits(pair), u32(pair >> 32)); });
  }

  // Starts to copy `len` elements to shared memory. Close and await the copies, then pass a barrier.
  template <class T>
  DEVICE void stage(T* to, Plane from, u32 len) const {
    constexpr u32 VECTOR = 16 / sizeof(T);
    const bool aligned = from.step_bytes == sizeof(T) && (u64(from.first) | u64(to)) % 16 == 0;
    const u32 whole = aligned ? len / VECTOR * VECTOR : 0;
#pragma unroll 2
    for (u32 at = member * VECTOR; at < whole; at += size * VECTOR)
      copy_async<16>(to + at, from.first + at * sizeof(T));
    if constexpr (sizeof(T) >= 4) {
#pragma unroll 4
      for (u32 at = whole + member; at < len; at += size) copy_async<sizeof(T)>(to + at, from.at<T>(at));
    } else {
      walk<THREAD_ITEMS>(
          len - whole, [&](u32 at) { return load_global(from.at<T>(whole + at)); },
          [&](u32 at, T value) { to[whole + at] = value; });
    }
  }
};
