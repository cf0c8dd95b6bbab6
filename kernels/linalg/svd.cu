// Singular values and vectors of tiny matrices, and the passes around cuSOLVER's for larger ones.
//
// A matrix is first divided by a power of two near its largest element, so that no square
// overflows. One that is not finite is replaced by zeros, and gets NaNs for its values.
#include "collective/warp.cuh"
#include "linalg/matrices.cuh"

constexpr bool IS_SINGLE = sizeof(Element) == 4;
constexpr Element EPSILON = IS_SINGLE ? 0x1p-23 : 0x1p-52;
constexpr Bits INFINITE_BITS = IS_SINGLE ? 0x7f800000ull : 0x7ffull << 52;
constexpr Bits LEAST_NORMAL_BITS = IS_SINGLE ? 1ull << 23 : 1ull << 52;
constexpr u32 MOST_SWEEPS = 30;

DEVICE bool is_finite(Bits largest) { return largest < INFINITE_BITS; }

DEVICE Element scale_of(Bits largest) {
  const Bits bits = greater(largest & INFINITE_BITS, LEAST_NORMAL_BITS);
  if constexpr (IS_SINGLE) return __uint_as_float(bits);
  else return __longlong_as_double(bits);
}

DEVICE Element scaled(Element value, Bits largest) { return is_finite(largest) ? value / scale_of(largest) : 0; }

// An infinite scale makes a NaN of the zeros that stood in.
DEVICE Element unscaled(Element value, Bits largest) { return value * scale_of(largest); }

DEVICE void rotate(Element& x, Element& y, Element cosine, Element sine) {
  const Element old = x;
  x = cosine * old - sine * y;
  y = sine * old + cosine * y;
}

// A column in registers, padded with zeros. All its loads are under way at once.
struct Column {
  Element at[SVD_MOST_ROWS];

  DEVICE Column(const Tile<Element>& a, u32 column) {
#pragma unroll
    for (u32 i = 0; i < SVD_MOST_ROWS; ++i) at[i] = i < a.rows ? a(i, column) : 0;
  }

  DEVICE Element operator*(const Column& other) const {
    Element sum = 0;
#pragma unroll
    for (u32 i = 0; i < SVD_MOST_ROWS; ++i) sum += at[i] * other.at[i];
    return sum;
  }
};

DEVICE void rotate_columns(const Tile<Element>& a, u32 p, u32 q, Element cosine, Element sine) {
  Column x(a, p), y(a, q);
#pragma unroll
  for (u32 i = 0; i < SVD_MOST_ROWS; ++i) {
    rotate(x.at[i], y.at[i], cosine, sine);
    if (i < a.rows) a(i, p) = x.at[i], a(i, q) = y.at[i];
  }
}

DEVICE void set_identity(const Tile<Element>& a) {
  for (u32 i = 0; i < a.rows; ++i) {
    for (u32 j = 0; j < a.columns; ++j) a(i, j) = i == j;
  }
}

// Jacobi's method: rotates pairs of columns of `a` and `v` until those of `a` are orthogonal.
DEVICE void orthogonalise(const Tile<Element>& a, const Tile<Element>& v) {
  bool has_moved = true;
  for (u32 sweep = 0; sweep < MOST_SWEEPS && has_moved; ++sweep) {
    has_moved = false;
    for (u32 p = 0; p < a.columns; ++p) {
      for (u32 q = p + 1; q < a.columns; ++q) {
        const Column x(a, p), y(a, q);
        const Element pp = x * x, qq = y * y, pq = x * y;
        if (pq * pq <= 4 * EPSILON * EPSILON * pp * qq || lesser(pp, qq) <= EPSILON * EPSILON / 16) continue;
        const Element ratio = (qq - pp) / (2 * pq), root = sqrt(1 + ratio * ratio);
        const Element tangent = 1 / (ratio < 0 ? ratio - root : ratio + root), cosine = 1 / sqrt(1 + tangent * tangent);
        rotate_columns(a, p, q, cosine, cosine * tangent);
        if (v.rows) rotate_columns(v, p, q, cosine, cosine * tangent);
        has_moved = true;
      }
    }
  }
}

// Puts the columns' lengths in `values`, and orders all three from the longest.
DEVICE void sort_columns(const Tile<Element>& a, const Tile<Element>& v, const Tile<Element>& values) {
  for (u32 q = 0; q < a.columns; ++q) {
    values(0, q) = sqrt(Column(a, q) * Column(a, q));
    for (u32 p = q; p > 0 && values(0, p) > values(0, p - 1); --p) {
      exchange(values(0, p), values(0, p - 1));
      rotate_columns(a, p, p - 1, 0, 1);
      rotate_columns(v, p, p - 1, 0, 1);
    }
  }
}

// Makes `a` diagonal by rotating rows. Unlike scaling its columns, that gives a whole orthogonal `u`
// whatever its rank.
DEVICE void find_left_vectors(const Tile<Element>& a, const Tile<Element>& u) {
  set_identity(u);
  for (u32 p = 0; p < a.columns; ++p) {
    for (u32 q = p + 1; q < a.rows; ++q) {
      const Element length = sqrt(a(p, p) * a(p, p) + a(q, p) * a(q, p));
      if (length <= EPSILON * EPSILON) continue;
      const Element cosine = a(p, p) / length, sine = -a(q, p) / length;
      for (u32 j = p; j < a.columns; ++j) rotate(a(p, j), a(q, j), cosine, sine);
      rotate_columns(u, p, q, cosine, sine);
    }
    for (u32 i = 0; i < u.rows && a(p, p) < 0; ++i) u(i, p) = -u(i, p);
  }
}

// A thread decomposes a matrix of `source`, which is not wide, into `target` (the values),
// `extras` (U and V) if they are present, and `status`.
KERNEL(svd_thread, TINY_THREADS, 1, MatrixParams) {
  const u32 rows = params.source.rows.value, columns = params.source.columns.value, own = threadIdx.x;
  const bool has_vectors = is_present(params.extras[0]);
  const auto matrices = Tile<Element>::packed(dynamic_shared<Element>(), rows, columns);
  const auto values = Tile<Element>::packed(matrices.end(params.per_block), 1, columns);
  const auto rights = Tile<Element>::packed(values.end(params.per_block), has_vectors ? columns : 0, columns);
  const auto lefts = Tile<Element>::packed(rights.end(params.per_block), rows, rows);
  for_each_group(params, [&](Group group, u64) {
    fetch_tile(params, params.source, group, matrices);
    await_tiles();
    if (own < group.count) {
      const Tile<Element> a = matrices.from(own), s = values.from(own), v = rights.from(own);
      Bits largest = 0;
      for (u32 at = 0; at < rows * columns; ++at) largest = greater(largest, magnitude_bits(a.first[at]));
      for (u32 at = 0; at < rows * columns; ++at) a.first[at] = scaled(a.first[at], largest);
      set_identity(v);
      orthogonalise(a, v);
      sort_columns(a, v, s);
      if (has_vectors) find_left_vectors(a, lefts.from(own));
      for (u32 j = 0; j < columns; ++j) s(0, j) = unscaled(s(0, j), largest);
      matrix_at<i32>(params, params.status, group.first + own)(0, 0) = is_finite(largest) ? 0 : SVD_NOT_FINITE;
    }
    __syncthreads();
    store_tile(params, params.target, group, values);
    if (!has_vectors) return;
    Tile<Element> wanted = lefts;
    wanted.columns = params.extras[0].columns.value;
    store_tile(params, params.extras[0], group, wanted);
    store_tile(params, params.extras[1], group, rights);
  });
}

// `target`, which holds zeros, takes the bits of the largest magnitude in each matrix of `source`.
// A warp takes SVD_SURVEY_ELEMENTS.
KERNEL(svd_survey, MATRIX_THREADS, 1, MatrixParams) {
  const u64 elements = params.source.rows.value * params.source.columns.value;
  const u64 warps = (elements + SVD_SURVEY_ELEMENTS - 1) / SVD_SURVEY_ELEMENTS;
  for_each_index(params.count * warps * WARP, [&](u64 thread) {
    const u64 index = thread / WARP / warps, first = thread / WARP % warps * SVD_SURVEY_ELEMENTS;
    const auto matrix = matrix_at(params, params.source, index);
    Bits largest = 0;
#pragma unroll 4
    for (u64 at = first + lane_id(); at < lesser<u64>(first + SVD_SURVEY_ELEMENTS, elements); at += WARP) {
      u64 row = at;
      const u64 column = take_remainder(row, params.source.columns);
      largest = greater(largest, magnitude_bits(matrix(row, column)));
    }
    largest = warp_max(largest);
    if (lane_id() == 0) atomicMax(matrix_at<Bits>(params, params.target, index).first, largest);
  });
}

// `target` takes `source`, scaled by the survey in `order`.
KERNEL(svd_scale, MATRIX_THREADS, 1, MatrixParams) {
  for_each_element(params, params.target, [&](u64 index, u64 row, u64 column) {
    matrix_at(params, params.target, index)(row, column) =
        scaled(matrix_at(params, params.source, index)(row, column), matrix_at<Bits>(params, params.order, index)(0, 0));
  });
}

// `target` takes the values in `source` with that scaling undone, and cuSOLVER's `status` becomes ours.
KERNEL(svd_unscale, MATRIX_THREADS, 1, MatrixParams) {
  for_each_element(params, params.target, [&](u64 index, u64, u64 column) {
    const Bits largest = matrix_at<Bits>(params, params.order, index)(0, 0);
    matrix_at(params, params.target, index)(0, column) = unscaled(matrix_at(params, params.source, index)(0, column), largest);
    i32& status = matrix_at<i32>(params, params.status, index)(0, 0);
    if (column == 0) status = !is_finite(largest) ? SVD_NOT_FINITE : status ? SVD_NOT_CONVERGED : 0;
  });
}
