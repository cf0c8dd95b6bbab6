// The five kernels of a fold. Threads merge in an order that the sizes alone decide.
//
// A row is made of runs of evenly spaced elements, and these are cut into pieces. A team of threads
// takes a part of a row, which is some pieces, and a crew within it takes one piece at a time.
#pragma once
#include "collective/reduce.cuh"
#include "reduce/fold.cuh"

// Loads that a thread has in flight.
constexpr u32 LONG_BATCH = 8;
constexpr u32 ROW_BATCH = 4;
constexpr u32 ELEMENT_BATCH = 8;
constexpr u32 COLUMN_LANES = PER_VECTOR < REDUCE_COLUMN_LANES ? PER_VECTOR : REDUCE_COLUMN_LANES;
constexpr u32 COLUMN_BATCH = WIDTH < 4 ? 8 : 4;

// Some evenly spaced elements of a row.
struct Piece {
  Address first;
  u64 position;
  u32 len;
};

template <class Fold>
class Engine {
  using Total = typename Fold::Total;
  static_assert(sizeof(Total) <= REDUCE_TOTAL_BYTES);

 public:
  DEVICE explicit Engine(const ReduceParams& params) : params(params), fold{params}, team(1u << params.team_shift), crew(1u << params.crew_shift) {
    follow_previous_kernel();
  }

  // A block per part of contiguous, evenly spaced rows. A few such rows are bound by latency, so
  // little comes before the first load.
  DEVICE void long_rows() const {
    constexpr u32 WARPS = REDUCE_THREADS / WARP;
    __shared__ Total warp_totals[WARPS];
    const u32 parts = params.parts.value, row = blockIdx.x / parts, part = blockIdx.x % parts;
    const u64 from = u64(part) * params.piece_len;
    const Piece piece{params.input + row * params.rows.strides[0] + from * WIDTH, from * params.position_step, piece_len(from)};
    Total total = warp_reduce(read_piece<PER_VECTOR, LONG_BATCH>(fold.empty(), piece, threadIdx.x, REDUCE_THREADS), merger());
    if (lane_id() == 0) warp_totals[threadIdx.x / WARP] = total;

    // If a row's parts are a cluster, its first warp merges the warps of all its blocks.
    const bool in_cluster = params.in_cluster, merges = warp_id() == 0 && !(in_cluster && part);
    if (in_cluster) {
      cluster_arrive();
      cluster_wait();
    } else {
      __syncthreads();
    }
    if (merges) {
      const auto total_of = [&](u32 warp) {
        if (warp >= (in_cluster ? parts : 1) * WARPS) return fold.empty();
        return (in_cluster ? in_block(warp_totals, warp / WARPS) : warp_totals)[warp % WARPS];
      };
      static_assert(REDUCE_CLUSTER_BLOCKS * WARPS <= 2 * WARP);
      total = warp_reduce(fold.merge(total_of(lane_id()), total_of(lane_id() + WARP)), merger());
    }
    // No block leaves while its memory is read.
    if (in_cluster) cluster_arrive();
    if (merges && lane_id() == 0) deliver(total, row, part);
    if (in_cluster) cluster_wait();
  }

  // Neighbouring threads take neighbours within a row.
  DEVICE void rows() const {
    u64 group = params.first_block + blockIdx.x;
    const u64 part = take_remainder(group, params.parts), row = row_of(group);
    const u32 own = threadIdx.x & (crew - 1);
    Total total = fold.empty();
    if (row < params.rows.count) {
      for_each_piece(params.input + locate(params, params.rows, row).at[0], part, member(), [&](const Piece& piece) {
        total = params.in_vectors ? read_piece<PER_VECTOR, ROW_BATCH>(total, piece, own, crew) : read_piece<1, ELEMENT_BATCH>(total, piece, own, crew);
      });
    }
    total = of_team(total);
    if (member() == 0 && row < params.rows.count) deliver(total, row, part);
  }

  // Small matrices that follow one another go through shared memory, whatever their alignment.
  // Their columns are the rows, and often they have only one.
  DEVICE void packed() const {
    const u64 first_row = (params.first_block + blockIdx.x) * params.packed_rows;
    const u32 len = params.run_len, count = lesser<u64>(params.packed_rows, params.rows.count - first_row);
    const u32 columns = params.packed_columns;
    const Bits* staged = stage(global<Bits>(params.input) + first_row * len, count * len);
#pragma unroll 1
    for (u32 first = 0; first < count; first += blockDim.x >> params.team_shift) {
      const u32 row = first + (threadIdx.x >> params.team_shift);
      Reader<Fold, 1> reader{fold.empty()};
      if (row < count && member() < len) {
        const u32 column = columns > 1 ? row % columns : 0;
        const Bits* next = staged + (row - column) * len + column + member() * columns;
        reader.begin(fold, member());
#pragma unroll 4
        for (u32 at = member(); at < len; at += team, next += team * columns) reader.add(fold, {{*next}}, at);
        reader.end(fold, 0, 1);
      }
      const Total total = warp_reduce(reader.total, merger(), team);
      if (member() == 0 && row < count) fold.finish(total, Outputs(params, first_row + row));
    }
  }

  // Neighbouring threads take neighbouring rows, a few each.
  DEVICE void columns() const {
    __shared__ Total totals[COLUMN_LANES * REDUCE_THREADS];
    u64 part = params.first_block + blockIdx.x;
    const u32 across = REDUCE_THREADS >> params.team_shift, count = across * COLUMN_LANES;
    const u64 first_row = take_remainder(part, params.groups) * count;
    const u32 lane = threadIdx.x & (across - 1), member = (threadIdx.x << params.team_shift) / REDUCE_THREADS;
    // A thread's rows are neighbours if one load gets them all.
    const u32 own = params.in_vectors ? lane * COLUMN_LANES : lane, apart = params.in_vectors ? 1 : across;
    Reader<Fold, 1> readers[COLUMN_LANES];
#pragma unroll
    for (u32 i = 0; i < COLUMN_LANES; ++i) readers[i].total = fold.empty();
    if (first_row + own < params.rows.count) {
      if (params.in_vectors) {
        read_columns<COLUMN_LANES>(readers, first_row + own, apart, part, member);
      } else {
        read_columns<1>(readers, first_row + own, apart, part, member);
      }
    }
#pragma unroll
    for (u32 i = 0; i < COLUMN_LANES; ++i) totals[member * count + own + i * apart] = readers[i].total;
    __syncthreads();
#pragma unroll 1
    for (u32 half = COLUMN_LANES * REDUCE_THREADS / 2; half >= count; half /= 2) {
#pragma unroll 1
      for (u32 at = threadIdx.x; at < half; at += REDUCE_THREADS) totals[at] = fold.merge(totals[at], totals[at + half]);
      __syncthreads();
    }
#pragma unroll 1
    for (u32 at = threadIdx.x; at < count && first_row + at < params.rows.count; at += REDUCE_THREADS) deliver(totals[at], first_row + at, part);
  }

  // Merges the totals that an earlier launch left of each row's parts.
  DEVICE void join() const {
    const u64 row = row_of(params.first_block + blockIdx.x), parts = row < params.rows.count ? params.parts.value : 0;
    Total total = fold.empty();
#pragma unroll 4
    for (u64 part = member(); part < parts; part += team) total = fold.merge(total, global<Total>(params.totals)[row * parts + part]);
    total = of_team(total);
    if (member() == 0 && parts) fold.finish(total, Outputs(params, row));
  }

 private:
  const ReduceParams& params;
  const Fold fold;
  const u32 team, crew;

  DEVICE u32 member() const { return threadIdx.x & (team - 1); }
  DEVICE u64 row_of(u64 group) const { return group * (blockDim.x >> params.team_shift) + (threadIdx.x >> params.team_shift); }

  DEVICE Merger<Fold> merger() const { return {fold}; }
  DEVICE u32 piece_len(u64 from) const { return lesser<u64>(params.piece_len, params.run_len - from); }

  // A team that is larger than a warp is the whole block.
  DEVICE Total of_team(Total total) const {
    return team > WARP ? block_reduce(total, fold.empty(), merger()) : warp_reduce(total, merger(), team);
  }

  DEVICE void deliver(Total total, u64 row, u64 part) const {
    if (params.totals) {
      global<Total>(params.totals)[row * params.parts.value + part] = total;
    } else {
      fold.finish(total, Outputs(params, row));
    }
  }

  // Visits the pieces of a part that this member's crew takes. Neighbours lie in neighbouring runs.
  template <class Visit>
  DEVICE void for_each_piece(Address row, u64 part, u32 member, Visit visit) const {
    const u64 first = part * params.part_pieces;
    const u32 count = lesser<u64>(params.part_pieces, params.pieces - first);
#pragma unroll 1
    for (u32 piece = member >> params.crew_shift; piece < count; piece += team >> params.crew_shift) {
      u64 cut = first + piece;
      Place place{};
      if (params.runs.count > 1) place = locate(params, params.runs, take_remainder(cut, params.run_count));
      const u64 from = cut * params.piece_len;
      visit(Piece{row + place.at[0] + from * params.stride, place.at[1] + from * params.position_step, piece_len(from)});
    }
  }

  // Adds the share of thread `own` among `threads`, each of whose loads takes `COUNT` elements.
  template <u32 COUNT, u32 BATCH>
  DEVICE Total read_piece(Total total, const Piece& piece, u32 own, u32 threads) const {
    // The elements on either side of the aligned vectors are fewer than the threads.
    const u32 head = lesser((0 - u32(u64(piece.first))) / WIDTH % COUNT, piece.len), tail = (piece.len - head) % COUNT;
    const u32 first = head + own * COUNT, end = piece.len - tail, step = threads * COUNT;
    const u32 edge_at = own < head ? own : end + (own - head);
    const bool has_edge = COUNT > 1 && own < head + tail;
    Items<1> edge{};
    if constexpr (COUNT > 1) edge.load(has_edge, piece.first + edge_at * WIDTH);

    if (first < end) {
      const i64 stride = COUNT > 1 ? WIDTH : params.stride;
      Address next = piece.first + first * stride;
      Reader<Fold, COUNT> reader{total};
      reader.begin(fold, first);
#pragma unroll 1
      for (u32 at = first; at < end; at += BATCH * step) {
        Items<COUNT> items[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i, next += step * stride) items[i].load(at + i * step < end, next);
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i) {
          // Long rows seldom have loads to skip, and end sooner with no branch between them.
          const bool counts = at + i * step < end;
          if ((COUNT > 1 && BATCH == LONG_BATCH) || counts) reader.add(fold, items[i], at + i * step, counts);
        }
      }
      reader.end(fold, piece.position, params.position_step);
      total = reader.total;
    }
    if (!has_edge) return total;
    Reader<Fold, 1> reader{total};
    reader.begin(fold, edge_at);
    reader.add(fold, edge, edge_at);
    reader.end(fold, piece.position, params.position_step);
    return reader.total;
  }

  // Each load takes an element of `COUNT` rows.
  template <u32 COUNT>
  DEVICE void read_columns(Reader<Fold, 1> (&readers)[COLUMN_LANES], u64 row, u32 apart, u64 part, u32 member) const {
    constexpr u32 LOADS = COLUMN_LANES / COUNT, BATCH = COUNT == 1 && sizeof(Total) > 4 ? 4 : COLUMN_BATCH;
    const u32 own = member & (crew - 1);
    const i64 step = crew * params.stride;
    for_each_piece(params.input, part, member, [&](const Piece& piece) {
      if (own >= piece.len) return;
      Address next[LOADS];
#pragma unroll
      for (u32 load = 0; load < LOADS; ++load) {
        next[load] = piece.first + own * params.stride + locate(params, params.rows, lesser(row + load * apart, params.rows.count - 1)).at[0];
      }
#pragma unroll
      for (u32 i = 0; i < COLUMN_LANES; ++i) readers[i].begin(fold, own);
#pragma unroll 1
      for (u32 at = own; at < piece.len; at += BATCH * crew) {
        Items<COUNT> items[BATCH][LOADS];
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i) {
#pragma unroll
          for (u32 load = 0; load < LOADS; ++load) items[i][load].load(at + i * crew < piece.len, next[load]), next[load] += step;
        }
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i) {
          if (at + i * crew >= piece.len) break;
#pragma unroll
          for (u32 lane = 0; lane < COLUMN_LANES; ++lane) readers[lane].add(fold, {{items[i][lane / COUNT][lane % COUNT]}}, at + i * crew);
        }
      }
#pragma unroll
      for (u32 i = 0; i < COLUMN_LANES; ++i) readers[i].end(fold, piece.position, params.position_step);
    });
  }

  // Copies elements to shared memory, where they keep their alignment.
  DEVICE const Bits* stage(const Bits* from, u32 count) const {
    const u32 skew = u64(from) % 16 / WIDTH, head = lesser((PER_VECTOR - skew) % PER_VECTOR, count);
    const u32 tail = (count - head) % PER_VECTOR;
    Bits* to = dynamic_shared<Bits>() + skew;
#pragma unroll 2
    for (u32 at = head + threadIdx.x * PER_VECTOR; at < count - tail; at += blockDim.x * PER_VECTOR) copy_async<16>(to + at, from + at);
    close_copies();
    if (threadIdx.x < head + tail) {
      const u32 at = threadIdx.x < head ? threadIdx.x : count - tail + (threadIdx.x - head);
      to[at] = from[at];
    }
    await_copies();
    __syncthreads();
    return to;
  }
};
