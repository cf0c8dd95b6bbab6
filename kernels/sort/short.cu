// Sorts of rows that fit on chip. A block takes `block_rows` consecutive rows, and reads and
// writes each element once. Where `across` is set, neighbouring threads take neighbouring rows.
#include "sort/on_chip.cuh"

// Adds to each rank the keys of the row that come before that one of quad number `own`.
DEVICE void count_earlier(const Quad<Key>* row, u32 quads, u32 own, const Quad<Key>& keys, float (&ranks)[4]) {
#pragma unroll
  for (u32 i = 0; i < 4; ++i) {
    // The bound below wraps for the very last key, which all earlier quads precede.
    ranks[i] = keys.at[i] == ~Key(0) ? 4 * own : 0;
#pragma unroll
    for (u32 j = 0; j < i; ++j) ranks[i] += keys.at[j] == keys.at[i];
  }
#pragma unroll 4
  for (u32 quad = 0; quad < quads; ++quad) {
    const Quad<Key> others = row[quad];
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
      const Key bound = keys.at[i] + (quad < own);
#pragma unroll
      for (u32 j = 0; j < 4; ++j) add_if(ranks[i], others.at[j] < bound, 1);
    }
  }
}

// Writes a block's results to an operand whose rows follow each other with no gap.
template <class From, class To>
DEVICE void write_packed(const Operand& operand, const BlockRows& rows, u32 len, const From* results, To) {
  if (!operand.width) return;
  To* const to = global<To>(operand.address) + rows.first * len + threadIdx.x;
#pragma unroll
  for (u32 at = 0; at < 4 * COUNTING_THREADS; at += COUNTING_THREADS) {
    if (at + threadIdx.x < rows.count * len) to[at] = results[at + threadIdx.x];
  }
}

// A thread takes four elements, and finds their places by comparing them with the whole row.
// Rows have no windows and carry no positions. `pitch` is in quads.
KERNEL(sort_by_counting, COUNTING_THREADS, 4, ShortSortParams) {
  __shared__ Quad<Key> keys[COUNTING_QUADS];
  // The results, in the order in which they are written.
  __shared__ Bits sorted[4 * COUNTING_THREADS];
  __shared__ u16 origins[4 * COUNTING_THREADS];
  follow_previous_kernel();
  const SortJob& job = params.job;
  const BlockRows rows(params);
  const u32 len = job.source.len, quads = (len + 3) / 4;
  const Cell own(threadIdx.x, params.thread_divisor, params.across);
  const bool busy = own.row < rows.count && own.at < quads;

  Bits bits[4];
  Quad<Key> own_keys;
  if (busy) {
    const Plane row(job.source.data, params.nesting, rows.first + own.row, 0);
    const Keys key_of(job.order);
#pragma unroll
    for (u32 i = 0; i < 4; ++i) bits[i] = load_global(row.at<Bits>(lesser(4 * own.at + i, len - 1)));
#pragma unroll
    for (u32 i = 0; i < 4; ++i) own_keys.at[i] = 4 * own.at + i < len ? key_of(widen(bits[i])) : ~Key(0);
    keys[own.row * params.pitch + own.at] = own_keys;
  }
  __syncthreads();
  if (busy) {
    float ranks[4];
    count_earlier(keys + own.row * params.pitch, quads, own.at, own_keys, ranks);
    const u32 first = params.across ? own.row : own.row * len, step = params.across ? params.block_rows : 1;
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
      if (4 * own.at + i >= len) break;
      const u32 slot = first + u32(ranks[i]) * step;
      sorted[slot] = bits[i];
      origins[slot] = 4 * own.at + i;
    }
  }
  __syncthreads();
  if (params.packed) {
    write_packed(job.sink.values, rows, len, sorted, Bits());
    with_index_type(job.sink.indices.width,
                    [&](auto zero) { write_packed(job.sink.indices, rows, len, origins, zero); });
    return;
  }
#pragma unroll
  for (u32 i = 0; i < 4; ++i) {
    const u32 slot = i * COUNTING_THREADS + threadIdx.x;
    const Cell cell(slot, params.element_divisor, params.across);
    if (cell.row >= rows.count || cell.at >= len) continue;
    RowWriter(job.sink, params.nesting, rows.first + cell.row).write(cell.at, sorted[slot], origins[slot]);
  }
}

// A sort in shared memory. `pitch` is in elements.
KERNEL(sort_in_block, MOST_TILE_THREADS, 1, ShortSortParams) {
  follow_previous_kernel();
  const SortJob& job = params.job;
  ChipSort sort(job, params.nesting, job.positions, params.layout, BlockRows(params).count, params.pitch);
  sort.run([&](auto visit) {
    const BlockRows rows(params);
    const Cell own(threadIdx.x, params.thread_divisor, params.across);
    const Team team{own.at, params.team_size};
    if (team.member >= team.size) return;
#pragma unroll 1
    for (u32 index = own.row; index < rows.count; index += params.teams) {
      const u64 row = rows.first + index;
      visit(Piece{row, open_row(job.source, params.nesting, row), 0, index * params.pitch}, team);
    }
  });
}

// Copies sorted rows and their positions, either of which may be absent, to a sink whose rows lie
// side by side. A block turns `pitch - 1` places of `block_rows` rows.
KERNEL(sort_turn, COUNTING_THREADS, 4, ShortSortParams) {
  __shared__ Bits values[TURNED_ROOM];
  __shared__ u64 positions[TURNED_ROOM];
  follow_previous_kernel();
  const SortJob& job = params.job;
  const u32 groups = (u32(job.rows) + params.block_rows - 1) / params.block_rows, places = params.pitch - 1;
  const BlockRows rows(params, blockIdx.x % groups);
  const u64 first_place = u64(blockIdx.x / groups) * places;
  const u32 len = lesser(job.source.len - first_place, u64(places));
  const auto each_cell = [&](SmallDivisor divisor, bool across, auto visit) {
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
      const Cell cell(i * COUNTING_THREADS + threadIdx.x, divisor, across);
      if (cell.row < rows.count && cell.at < len)
        visit(rows.first + cell.row, first_place + cell.at, cell.row * params.pitch + cell.at);
    }
  };
  each_cell(params.thread_divisor, false, [&](u64 row, u64 place, u32 slot) {
    const auto start = [&](const Operand& rows) { return rows.address + i64(row) * rows.row_bytes; };
    if (job.source.data.width) values[slot] = global<Bits>(start(job.source.data))[place];
    if (job.positions.width) positions[slot] = load_integer<u32, u64>(job.positions, start(job.positions), place);
  });
  __syncthreads();
  each_cell(params.element_divisor, true, [&](u64 row, u64 place, u32 slot) {
    RowWriter(job.sink, params.nesting, row).write(place, values[slot], positions[slot]);
  });
}
