// The four kernels of a fold. Threads merge in an order that the sizes alone decide.
//
// A row is made of runs of evenly spaced elements, and these are cut into pieces. A team of threads
// takes a part of a row, which is some pieces, and a crew within it takes one piece at a time.
#pragma once
#include "collective/reduce.cuh"
#include "reduce/fold.cuh"

// Loads that a thread has in flight.
constexpr u32 ROW_BATCH = 4;
constexpr u32 ELEMENT_BATCH = 8;
constexpr u32 COLUMN_LANES = PER_VECTOR < REDUCE_COLUMN_LANES ? PER_VECTOR : REDUCE_COLUMN_LANES;
constexpr u32 COLUMN_BATCH = WIDTH < 4 ? 8 : 4;

template <class Fold>
class Engine {
  using Total = typename Fold::Total;
  static_assert(sizeof(Total) <= REDUCE_TOTAL_BYTES);

 public:
  DEVICE explicit Engine(const ReduceParams& params) : params(params), fold{params}, team(1u << params.team_shift), crew(1u << params.crew_shift) {
    follow_previous_kernel();
  }

  // Neighbouring threads take neighbours within a row.
  DEVICE void rows() const {
    u64 group = params.first_block + blockIdx.x;
    const u64 part = take_remainder(group, params.parts), row = row_of(group);
    Total total = fold.empty();
    if (row < params.rows.count) {
      const Address start = row_start(params, row);
      total = params.in_vectors ? read_row<PER_VECTOR, ROW_BATCH>(start, part) : read_row<1, ELEMENT_BATCH>(start, part);
    }
    total = of_team(total);
    if (params.in_cluster) total = of_cluster(total, part);
    if (member() == 0 && row < params.rows.count && !(params.in_cluster && part)) deliver(total, row, part);
  }

  // Short rows that follow one another go through shared memory, whatever their alignment.
  DEVICE void packed() const {
    const u64 first_row = (params.first_block + blockIdx.x) * params.packed_rows;
    const u32 len = params.run_len, count = lesser<u64>(params.packed_rows, params.rows.count - first_row);
    const Bits* staged = stage(global<Bits>(params.input) + first_row * len, count * len);
#pragma unroll 1
    for (u32 first = 0; first < count; first += blockDim.x >> params.team_shift) {
      const u32 row = first + (threadIdx.x >> params.team_shift), end = row < count ? len : 0;
      Total total = fold.empty();
#pragma unroll 4
      for (u32 at = member(); at < end; at += team) total = fold.merge(total, Total(fold.of(staged[row * len + at], at)));
      total = warp_reduce(total, merger(), team);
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
    Total own_totals[COLUMN_LANES];
#pragma unroll
    for (Total& total : own_totals) total = fold.empty();
    if (first_row + own < params.rows.count) {
      if (params.in_vectors) {
        read_columns<COLUMN_LANES>(own_totals, first_row + own, apart, part, member);
      } else {
        read_columns<1>(own_totals, first_row + own, apart, part, member);
      }
    }
#pragma unroll
    for (u32 i = 0; i < COLUMN_LANES; ++i) totals[member * count + own + i * apart] = own_totals[i];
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

  DEVICE auto merger() const {
    return [this](Total a, Total b) { return fold.merge(a, b); };
  }

  // A team that is larger than a warp is the whole block.
  DEVICE Total of_team(Total total) const {
    return team > WARP ? block_reduce(total, fold.empty(), merger()) : warp_reduce(total, merger(), team);
  }

  // The total of a cluster that holds a row's parts, in the first thread of its first block.
  DEVICE Total of_cluster(Total total, u32 part) const {
    __shared__ Total shown;
    if (threadIdx.x == 0) shown = total;
    cluster_arrive();
    cluster_wait();
    if (part == 0 && threadIdx.x < WARP) {
      const u32 parts = params.parts.value;
      total = warp_reduce(threadIdx.x < parts ? *in_block(&shown, threadIdx.x) : fold.empty(), merger(), next_power_of_two(parts));
    }
    // No block leaves while its memory is read.
    cluster_arrive();
    cluster_wait();
    return total;
  }

  DEVICE void deliver(Total total, u64 row, u64 part) const {
    if (params.totals) {
      global<Total>(params.totals)[row * params.parts.value + part] = total;
    } else {
      fold.finish(total, Outputs(params, row));
    }
  }

  // Calls `read(offset, position, len)` for each piece of a part that this member's crew takes.
  template <class Read>
  DEVICE void for_each_piece(u64 part, u32 member, Read read) const {
    const u64 first = part * params.part_pieces;
    const u32 count = lesser<u64>(params.part_pieces, params.pieces - first);
#pragma unroll 1
    for (u32 piece = member >> params.crew_shift; piece < count; piece += team >> params.crew_shift) {
      u64 run = first + piece;
      const u64 from = take_remainder(run, params.cuts) * params.piece_len;
      const Place place = locate(params, params.runs, run);
      read(place.at[0] + from * params.stride, place.at[1] + from * params.position_step, u32(lesser<u64>(params.piece_len, params.run_len - from)));
    }
  }

  // Each load takes `COUNT` elements of a row.
  template <u32 COUNT, u32 BATCH>
  DEVICE Total read_row(Address start, u64 part) const {
    Reader<Fold, COUNT> reader(fold);
    const u32 own = threadIdx.x & (crew - 1), step = crew * COUNT;
    const i64 stride = COUNT > 1 ? WIDTH : params.stride;
    const u64 position_step = params.position_step;
    for_each_piece(part, member(), [&](i64 offset, u64 position, u32 len) {
      // The elements on either side of the aligned vectors are fewer than a crew's threads.
      Address next = start + offset;
      const u32 head = lesser((0 - u32(u64(next))) / WIDTH % COUNT, len), tail = (len - head) % COUNT;
      const u32 edge_at = own < head ? own : len - tail + (own - head), first = head + own * COUNT;
      const bool has_edge = COUNT > 1 && own < head + tail;
      Items<1> edge;
      if constexpr (COUNT > 1) edge.load(has_edge, next + edge_at * WIDTH);
      next += first * stride;
#pragma unroll 1
      for (u32 at = first; at < len - tail; at += BATCH * step) {
        Items<COUNT> items[BATCH];
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i, next += step * stride) items[i].load(at + i * step < len - tail, next);
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i) {
          if (at + i * step < len - tail) reader.add(fold, items[i], position + (at + i * step) * position_step, position_step);
        }
      }
      if (has_edge) reader.total = fold.merge(reader.total, Total(fold.of(edge[0], position + edge_at * position_step)));
    });
    return reader.finish(fold, position_step);
  }

  // Each load takes an element of `COUNT` rows.
  template <u32 COUNT>
  DEVICE void read_columns(Total (&totals)[COLUMN_LANES], u64 row, u32 apart, u64 part, u32 member) const {
    constexpr u32 LOADS = COLUMN_LANES / COUNT, BATCH = COUNT == 1 && sizeof(Total) > 4 ? 4 : COLUMN_BATCH;
    const u32 own = member & (crew - 1);
    const i64 step = crew * params.stride;
    for_each_piece(part, member, [&](i64 offset, u64 position, u32 len) {
      Address next[LOADS];
#pragma unroll
      for (u32 load = 0; load < LOADS; ++load) {
        next[load] = row_start(params, lesser(row + load * apart, params.rows.count - 1)) + offset + own * params.stride;
      }
#pragma unroll 1
      for (u32 at = own; at < len; at += BATCH * crew) {
        Items<COUNT> items[BATCH][LOADS];
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i) {
#pragma unroll
          for (u32 load = 0; load < LOADS; ++load) items[i][load].load(at + i * crew < len, next[load]), next[load] += step;
        }
#pragma unroll
        for (u32 i = 0; i < BATCH; ++i) {
          if (at + i * crew >= len) break;
          const u64 place = position + (at + i * crew) * params.position_step;
#pragma unroll
          for (u32 lane = 0; lane < COLUMN_LANES; ++lane) totals[lane] = fold.merge(totals[lane], Total(fold.of(items[i][lane / COUNT][lane % COUNT], place)));
        }
      }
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
