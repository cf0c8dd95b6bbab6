// Merges the two sorted parts of each row, the head and the rest, into the sink.
//
// A block finds which elements of each part make up its tile of results, and copies those to shared
// memory. There each thread does the same for a few results. Ties go to the head.
#include "sort/plane.cuh"

constexpr u32 MERGE_LEN = MERGE_THREADS * MERGE_ITEMS;

// Two sorted parts that lie one behind the other.
struct Parts {
  const Bits* elements;
  u32 head_len, len;
  const Keys& key_of;

  DEVICE Key key(u32 at) const { return key_of(widen(elements[at])); }

  // Bounds on how many of the first `results` come from the head.
  DEVICE Range<u32> bounds(u32 results) const {
    return {results - lesser(results, len - head_len), lesser(results, head_len)};
  }

  // Whether more than `taken` do, which lies within the bounds and below the upper one.
  DEVICE bool takes_more(u32 results, u32 taken) const { return key(taken) <= key(head_len + results - 1 - taken); }

  DEVICE u32 split(u32 results) const {
    auto [least, most] = bounds(results);
    while (least < most) {
      const u32 middle = (least + most) / 2;
      if (takes_more(results, middle)) {
        least = middle + 1;
      } else {
        most = middle;
      }
    }
    return least;
  }

  // The same by a whole warp, in a fifth of the steps.
  DEVICE u32 warp_split(u32 results) const {
    auto [least, most] = bounds(results);
    while (least < most) {
      const u32 step = (most - least + WARP - 1) / WARP, probe = least + lane_id() * step + step - 1;
      least += step * __popc(ballot(probe < most && takes_more(results, probe)));
      most = lesser(most, least + step - 1);
    }
    return least;
  }
};

// Gives each of this thread's results the place that it comes from. There is room to read one
// element past the parts.
DEVICE void find_origins(const Parts& parts, u16* origins) {
  const u32 first = threadIdx.x * MERGE_ITEMS;
  if (first >= parts.len) return;
  u32 head = parts.split(first), rest = parts.head_len + first - head;
  Key head_key = parts.key(head), rest_key = parts.key(rest);
#pragma unroll
  for (u32 item = 0; item < MERGE_ITEMS; ++item) {
    const bool from_head = (rest >= parts.len) | ((head < parts.head_len) & (head_key <= rest_key));
    const u32 origin = from_head ? head : rest;
    origins[first + item] = origin;
    const Key next = parts.key(origin + 1);
    if (from_head) {
      head_key = next, ++head;
    } else {
      rest_key = next, ++rest;
    }
  }
}

KERNEL(sort_merge, MERGE_THREADS, 4, MergeParams) {
  __shared__ Bits values[MERGE_LEN + 1];
  __shared__ u32 positions[MERGE_LEN];
  __shared__ u16 origins[MERGE_LEN];
  __shared__ u32 splits[2];
  follow_previous_kernel();
  const SortJob& job = params.job;
  // Last rows first, since those may still be in the L2 cache.
  const u32 number = gridDim.x - 1 - blockIdx.x, row_len = job.source.len;
  const u64 row = job.first_row + number / params.tiles;
  const u32 first = lesser(number % params.tiles * params.tile_len, row_len);
  const u32 len = lesser(row_len - first, params.tile_len);
  const Plane values_in(job.source.data, params.nesting, row, 0), positions_in(job.positions, params.nesting, row, 0);
  const Keys key_of(job.order);
  if (const u32 side = warp_id(); side < 2) {
    const u32 split = Parts{values_in.at<Bits>(0), params.head_len, row_len, key_of}.warp_split(first + side * len);
    if (lane_id() == 0) splits[side] = split;
  }
  __syncthreads();

  const u32 head = splits[0], head_len = splits[1] - head, rest = params.head_len + first - head;
  const Team team{threadIdx.x, MERGE_THREADS};
  const auto source = [&](u32 at) { return at + (at < head_len ? head : rest - head_len); };
  if (job.positions.width) {
    for (u32 at = threadIdx.x; at < len; at += MERGE_THREADS)
      copy_async<4>(positions + at, global<u32>(positions_in.first) + source(at));
  }
  close_copies();
  team.walk<MERGE_ITEMS>(
      len, [&](u32 at) { return load_global(global<Bits>(values_in.first) + source(at)); },
      [&](u32 at, Bits bits) { values[at] = bits; });
  __syncthreads();
  find_origins({values, head_len, len, key_of}, origins);
  await_copies();
  __syncthreads();

  const auto write = [&](const Operand& output, auto result) {
    const Plane plane(output, params.nesting, row, first);
    team.walk<4>(len, [&](u32 at) { return result(origins[at]); }, [&](u32 at, auto value) { plane.store(at, value); });
  };
  if (job.sink.values.width) write(job.sink.values, [&](u32 origin) { return values[origin]; });
  if (!job.sink.indices.width) return;
  with_index_type(job.sink.indices.width, [&](auto zero) {
    write(job.sink.indices,
          [&](u32 origin) { return decltype(zero)(positions[origin] + (origin < head_len ? 0 : params.head_len)); });
  });
}
