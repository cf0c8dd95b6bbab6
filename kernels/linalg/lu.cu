// LU factors with partial pivoting of matrices that fit on chip: `source` into `target` and
// `status`, with the pivots in the first of `extras`.
//
// Multipliers come from a division, so that a repeated row cancels exactly. A column with no pivot
// is left as it is, so that the factors stay finite.
#include "collective/warp.cuh"
#include "linalg/matrices.cuh"

// Divides numbers that are no larger than a pivot by it, with no branch. The reciprocal's quotient is
// corrected by its remainder. An extreme pivot is scaled first, so that its reciprocal is normal.
struct Divider {
  Element scale, pivot, reciprocal;

  DEVICE Divider(Element value) {
    constexpr Element FAR = sizeof(Element) == 4 ? 0x1p64 : 0x1p512;
    scale = fabs(value) < 1 / FAR ? FAR : fabs(value) > FAR ? 1 / FAR : 1;
    pivot = value == 0 ? 1 : value * scale;
    reciprocal = 1 / pivot;
    // An infinite pivot leaves no remainder to correct by.
    if (reciprocal == 0) pivot = 0;
  }

  DEVICE Element operator()(Element value) const {
    const Element scaled = value * scale, quotient = scaled * reciprocal;
    return fma(fma(-quotient, pivot, scaled), reciprocal, quotient);
  }
};

// A thread holds a matrix in registers, padded with zeros to SIDE × SIDE. Gives its status.
template <u32 SIDE>
DEVICE i32 factor_in_registers(const Tile<Element>& matrix, const Tile<i32>& pivots) {
  Element a[SIDE][SIDE];
#pragma unroll
  for (u32 i = 0; i < SIDE; ++i) {
#pragma unroll
    for (u32 j = 0; j < SIDE; ++j) a[i][j] = i < matrix.rows && j < matrix.columns ? matrix(i, j) : 0;
  }
  i32 status = 0;
#pragma unroll
  for (u32 k = 0; k < SIDE; ++k) {
    if (k < pivots.columns) {
      u32 best = k;
      Element largest = fabs(a[k][k]);
#pragma unroll
      for (u32 i = k + 1; i < SIDE; ++i) {
        if (fabs(a[i][k]) > largest) largest = fabs(a[i][k]), best = i;
      }
      pivots(0, k) = best + 1;
#pragma unroll
      for (u32 i = k + 1; i < SIDE; ++i) {
#pragma unroll
        for (u32 j = k; j < SIDE; ++j) {
          const Element upper = a[k][j];
          a[k][j] = i == best ? a[i][j] : upper;
          a[i][j] = i == best ? upper : a[i][j];
        }
      }
      // The columns that are done have left the registers, so an index can exchange them.
      Element lefts[SIDE], others[SIDE];
#pragma unroll
      for (u32 j = 0; j < k; ++j) lefts[j] = matrix(k, j), others[j] = matrix(best, j);
#pragma unroll
      for (u32 j = 0; j < k; ++j) matrix(k, j) = others[j], matrix(best, j) = lefts[j];
#pragma unroll
      for (u32 j = k; j < SIDE; ++j) {
        if (j < matrix.columns) matrix(k, j) = a[k][j];
      }
      if (largest == 0 && status == 0) status = k + 1;
      const Divider divide(a[k][k]);
#pragma unroll
      for (u32 i = k + 1; i < SIDE; ++i) {
        const Element multiplier = divide(a[i][k]);
        if (i < matrix.rows) matrix(i, k) = multiplier;
#pragma unroll
        for (u32 j = k + 1; j < SIDE; ++j) a[i][j] -= multiplier * a[k][j];
      }
    }
  }
  return status;
}

template <u32 LANES, class T>
DEVICE T team_min(T value) {
  if constexpr (LANES == WARP) {
    return warp_min(value);
  } else {
#pragma unroll
    for (u32 step = LANES / 2; step > 0; step /= 2) value = lesser(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
  }
}

// A team of SIDE lanes holds a matrix, each lane a row in registers. Rows stay with their lanes, which
// only keep track of the place that each has reached.
template <u32 SIDE>
DEVICE i32 factor_in_team(const Tile<Element>& matrix, const Tile<i32>& pivots) {
  u32 place = threadIdx.x % SIDE;
  Element row[SIDE];
#pragma unroll
  for (u32 j = 0; j < SIDE; ++j) row[j] = place < matrix.rows && j < matrix.columns ? matrix(place, j) : 0;
  i32 status = 0;
#pragma unroll
  for (u32 k = 0; k < SIDE; ++k) {
    if (k < pivots.columns) {
      const Bits magnitude = place >= k ? magnitude_bits(row[k]) : 0, largest = ~team_min<SIDE>(Bits(~magnitude));
      const u32 winner = team_min<SIDE>(place >= k && magnitude == largest ? place * WARP + lane_id() : ~0u);
      const u32 best = winner / WARP, holder = winner % WARP;
      place = place == best ? k : place == k ? best : place;
      if (place == k) pivots(0, k) = best + 1;
      if (largest == 0 && status == 0) status = k + 1;
      const Element pivot = from_lane(row[k], holder);
      const bool is_below = place > k && place < matrix.rows && largest != 0;
      if (is_below) row[k] /= pivot;
#pragma unroll
      for (u32 j = k + 1; j < SIDE; ++j) {
        const Element upper = from_lane(row[j], holder);
        if (is_below) row[j] -= row[k] * upper;
      }
    }
  }
  __syncwarp();
#pragma unroll
  for (u32 j = 0; j < SIDE; ++j) {
    if (place < matrix.rows && j < matrix.columns) matrix(place, j) = row[j];
  }
  return status;
}

// A block holds a matrix in shared memory. Lanes take columns, and warps take rows.
DEVICE i32 factor_in_block(const Tile<Element>& a, const Tile<i32>& pivots) {
  constexpr u32 BUNCH = 4;
  const u32 lane = lane_id(), warp = warp_id(), warps = warp_count();
  i32 status = 0;
  for (u32 k = 0; k < pivots.columns; ++k) {
    // Every warp finds the pivot, which spares handing it over.
    Bits largest = 0;
    u32 best = k;
    for (u32 i = k + lane; i < a.rows; i += WARP) {
      const Bits magnitude = magnitude_bits(a(i, k));
      if (magnitude > largest) largest = magnitude, best = i;
    }
    __syncwarp();
    best = warp_min(warp_max(largest) == largest ? best : ~0u);
    const Element pivot = a(best, k), displaced = a(k, k);
    if (pivot == 0 && status == 0) status = k + 1;
    __syncthreads();

    if (threadIdx.x == 0) pivots(0, k) = best + 1, a(k, k) = pivot;
    for (u32 j = threadIdx.x; j < a.columns; j += blockDim.x) {
      if (j != k) exchange(a(k, j), a(best, j));
    }
    for (u32 i = k + blockDim.x - threadIdx.x; i < a.rows && pivot != 0; i += blockDim.x) {
      a(i, k) = (i == best ? displaced : a(i, k)) / pivot;
    }
    __syncthreads();

    for (u32 j = k + 1 + lane; j < a.columns; j += WARP) {
      const Element upper = a(k, j);
      u32 i = k + 1 + warp;
      // The compiler cannot move a load above a store, so a bunch of rows is loaded first.
      for (; i + (BUNCH - 1) * warps < a.rows; i += BUNCH * warps) {
        Element updated[BUNCH];
#pragma unroll
        for (u32 at = 0; at < BUNCH; ++at) updated[at] = a(i + at * warps, j) - a(i + at * warps, k) * upper;
#pragma unroll
        for (u32 at = 0; at < BUNCH; ++at) a(i + at * warps, j) = updated[at];
      }
#pragma unroll 1
      for (; i < a.rows; i += warps) a(i, j) -= a(i, k) * upper;
    }
    __syncthreads();
  }
  return status;
}

// Each matrix has LANES threads, or with 0 the whole block, which call `eliminate` together.
template <u32 LANES, class Eliminate>
DEVICE void factor(const MatrixParams& params, Eliminate eliminate) {
  const u32 rows = params.source.rows.value, columns = params.source.columns.value;
  const u32 row_pitch = LANES == 1 ? columns : columns | 1;
  const Tile<Element> matrices{dynamic_shared<Element>(), rows, columns, row_pitch, rows * row_pitch | 1};
  const auto pivots = Tile<i32>::packed(matrices.end(params.per_block), 1, lesser(rows, columns));
  const u32 lanes = LANES ? LANES : blockDim.x, own = threadIdx.x / lanes;
  for_each_group(params, [&](Group group, u64) {
    fetch_tile(params, params.source, group, matrices);
    await_tiles();
    // Threads with no matrix work on whatever their part of the tile holds, so that warps stay whole.
    const i32 status = eliminate(matrices.from(own), pivots.from(own));
    if (own < group.count && threadIdx.x % lanes == 0) matrix_at<i32>(params, params.status, group.first + own)(0, 0) = status;
    __syncthreads();
    store_tile(params, params.target, group, matrices);
    store_tile(params, params.extras[0], group, pivots);
  });
}

#define FACTOR(LANES, ...) factor<LANES>(params, [](const auto& matrix, const auto& pivots) { return __VA_ARGS__(matrix, pivots); })

KERNEL(lu_thread_4, TINY_THREADS, 1, MatrixParams) { FACTOR(1, factor_in_registers<4>); }
KERNEL(lu_thread_8, TINY_THREADS, 1, MatrixParams) { FACTOR(1, factor_in_registers<8>); }
// So many f64 do not fit in registers, and no plan asks for them.
KERNEL(lu_thread_10, TINY_THREADS, 8, MatrixParams) {
  if constexpr (sizeof(Element) == 4) FACTOR(1, factor_in_registers<10>);
}
KERNEL(lu_thread_11, TINY_THREADS, 6, MatrixParams) {
  if constexpr (sizeof(Element) == 4) FACTOR(1, factor_in_registers<11>);
}
KERNEL(lu_thread_12, TINY_THREADS, 6, MatrixParams) {
  if constexpr (sizeof(Element) == 4) FACTOR(1, factor_in_registers<12>);
}
KERNEL(lu_team_16, MATRIX_THREADS, 1, MatrixParams) { FACTOR(16, factor_in_team<16>); }
KERNEL(lu_team_32, MATRIX_THREADS, 1, MatrixParams) { FACTOR(32, factor_in_team<32>); }
KERNEL(lu_block, LU_MOST_THREADS, 1, MatrixParams) { FACTOR(0, factor_in_block); }

// Carries the factoring of a panel, whose factors are `source` and whose pivots are `order`, over to
// `target`: whole rows of the matrix, from the panel's first. A thread takes a column. It exchanges
// its rows, and to the right of the panel solves for its part of U, which also goes to the first of
// `extras`. The second takes the pivots as rows of the whole matrix.
KERNEL(lu_extend, MATRIX_THREADS, 1, MatrixParams) {
  const u32 width = params.source.columns.value, first = params.first_column;
  for_each_index(params.count * params.target.columns.value, [&](u64 index) {
    const u64 column = take_remainder(index, params.target.columns);
    const auto panel = matrix_at(params, params.source, index), a = matrix_at(params, params.target, index);
    const auto pivots = matrix_at<i32>(params, params.order, index);
    if (column == first) {
      i32& status = matrix_at<i32>(params, params.status, index)(0, 0);
      i32 first_zero = first == 0 ? 0 : status;
      for (u32 k = 0; k < width; ++k) {
        if (first_zero == 0 && panel(k, k) == 0) first_zero = first + k + 1;
      }
      status = first_zero;
    }
    if (column >= first && column < first + width) {
      matrix_at<i32>(params, params.extras[1], index)(0, column - first) = first + pivots(0, column - first);
      return;
    }
    for (u32 k = 0; k < width; ++k) exchange(a(k, column), a(pivots(0, k) - 1, column));
    if (column < first) return;
    Element x[LU_PANEL_COLUMNS];
#pragma unroll
    for (u32 k = 0; k < LU_PANEL_COLUMNS; ++k) {
      if (k < width) {
        x[k] = a(k, column);
#pragma unroll
        for (u32 j = 0; j < k; ++j) x[k] -= panel(k, j) * x[j];
      }
    }
    const auto upper = matrix_at(params, params.extras[0], index);
#pragma unroll
    for (u32 k = 0; k < LU_PANEL_COLUMNS; ++k) {
      if (k < width) a(k, column) = upper(k, column - first - width) = x[k];
    }
  });
}
