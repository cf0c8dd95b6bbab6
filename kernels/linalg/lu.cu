// LU factors with partial pivoting of matrices that fit on chip: `source` into `target` and
// `status`, with the pivots in the first of `extras`.
//
// Multipliers come from a division, so that a repeated row cancels exactly. A column with no pivot
// is left as it is, so that the factors stay finite.
#include "collective/warp.cuh"
#include "linalg/matrices.cuh"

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
        for (u32 j = 0; j < SIDE; ++j) {
          const Element upper = a[k][j];
          a[k][j] = i == best ? a[i][j] : upper;
          a[i][j] = i == best ? upper : a[i][j];
        }
      }
      if (largest == 0 && status == 0) status = k + 1;
      const Element pivot = largest == 0 ? 1 : a[k][k];
#pragma unroll
      for (u32 i = k + 1; i < SIDE; ++i) {
        if (i < matrix.rows) {
          a[i][k] /= pivot;
#pragma unroll
          for (u32 j = k + 1; j < SIDE; ++j) a[i][j] -= a[i][k] * a[k][j];
        }
      }
    }
  }
#pragma unroll
  for (u32 i = 0; i < SIDE; ++i) {
#pragma unroll
    for (u32 j = 0; j < SIDE; ++j) {
      if (i < matrix.rows && j < matrix.columns) matrix(i, j) = a[i][j];
    }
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

// A SIDE of 0 stands for a block per matrix.
template <u32 SIDE>
DEVICE void factor(const MatrixParams& params) {
  const u32 rows = params.source.rows.value, columns = params.source.columns.value;
  const u32 row_pitch = SIDE ? columns : columns | 1;
  const Tile<Element> matrices{dynamic_shared<Element>(), rows, columns, row_pitch, rows * row_pitch | 1};
  const auto pivots = Tile<i32>::packed(matrices.end(params.per_block), 1, lesser(rows, columns));
  for_each_group(params, [&](Group group, u64) {
    fetch_tile(params, params.source, group, matrices);
    await_tiles();
    const u32 own = threadIdx.x;
    i32 status = 0;
    if constexpr (SIDE == 0) {
      status = factor_in_block(matrices, pivots);
    } else if (own < group.count) {
      status = factor_in_registers<SIDE>(matrices.from(own), pivots.from(own));
    }
    if (own < group.count) matrix_at<i32>(params, params.status, group.first + own)(0, 0) = status;
    __syncthreads();
    store_tile(params, params.target, group, matrices);
    store_tile(params, params.extras[0], group, pivots);
  });
}

KERNEL(lu_thread_4, TINY_THREADS, 1, MatrixParams) { factor<4>(params); }
KERNEL(lu_thread_8, TINY_THREADS, 1, MatrixParams) { factor<8>(params); }
KERNEL(lu_thread_12, TINY_THREADS, 1, MatrixParams) {
  // So many f64 do not fit in registers, and no plan asks for them.
  if constexpr (sizeof(Element) == 4) factor<12>(params);
}
KERNEL(lu_block, LU_MOST_THREADS, 1, MatrixParams) { factor<0>(params); }
