// Top-k with k on chip: a block per row, or per part of a row.
//
// Each block gathers candidates in one read. The parts of a row meet in the first block of their
// cluster, or leave lists in global memory for another launch of this kernel to merge. Rows
// are shorter than 2^31.
#include "params/topk.cuh"
#include "select/arrange.cuh"
#include "select/gather.cuh"
#include "select/maxima.cuh"

// Fills the pool with this block's share of the lists, less their padding.
DEVICE u32 gather_lists(const BlockParams& params, u32 row, u32 part) {
  constexpr u32 IN_FLIGHT = 5;
  const u32 share = (params.lists_per_row + params.parts - 1) / params.parts;
  const u32 first = lesser(part * share, params.lists_per_row);
  const u32 len = lesser(share, params.lists_per_row - first) * params.list_len;
  const Entry* const lists = global<Entry>(params.lists_in) + (u64(row) * params.lists_per_row + first) * params.list_len;
  if (threadIdx.x == 0) pool_size = 0;
  __syncthreads();
#pragma unroll 1
  for (u32 from = 0; from < len; from += IN_FLIGHT * blockDim.x) {
    Entry entries[IN_FLIGHT];
    u32 real = 0;
#pragma unroll
    for (u32 i = 0; i < IN_FLIGHT; ++i) {
      const u32 at = from + i * blockDim.x + threadIdx.x;
      entries[i] = at < len ? lists[at] : Entry::padding();
      real |= u32(entries[i].tag != LAST_TAG) << i;
    }
    add_to_pool(entries, real);
  }
  __syncthreads();
  return pool_size;
}

// Moves the cluster's entries to its first block. Gives their number there. The blocks must then
// wait at the cluster's barrier, so that they outlive the move.
DEVICE u32 gather_cluster(const BlockParams& params, u32 count, u32 part) {
  __shared__ u32 offered;
  const u32 k = u32(params.job.k);
  count = trim_pool(count, k, params.capacity / params.parts - k);
  if (threadIdx.x == 0) offered = count;
  cluster_arrive();
  cluster_wait();
  if (part == 0) {
    const u32 size = lane_id() < params.parts ? *in_block(&offered, lane_id()) : 0;
    const u32 through = warp_running_sum(size);
    count = from_lane(through, WARP - 1);
#pragma unroll 1
    for (u32 first = from_lane(size, 0) + warp_id() * WARP; first < count; first += blockDim.x) {
      const u32 slot = first + lane_id();
      u32 block = 0, before = 0;
#pragma unroll 1
      for (u32 earlier = 0; earlier + 1 < params.parts; ++earlier) {
        const u32 end = from_lane(through, earlier);
        if (slot >= end) block = earlier + 1, before = end;
      }
      if (slot < count) pool()[slot] = in_block(pool(), block)[slot - before];
    }
  }
  __syncthreads();
  cluster_arrive();
  return count;
}

DEVICE void write_list(const BlockParams& params, u32 count) {
  const u32 k = u32(params.job.k);
  Entry* const list = global<Entry>(params.lists_out) + u64(blockIdx.x) * params.list_len;
  count = trim_pool(count, k, params.list_len - k);
#pragma unroll 1
  for (u32 slot = threadIdx.x; slot < params.list_len; slot += blockDim.x) list[slot] = slot < count ? pool()[slot] : Entry::padding();
}

DEVICE void write_results(const BlockParams& params, u32 count, const Row& window, u64 row) {
  const Job& job = params.job;
  const u32 k = u32(job.k);
  const RowWriter writer(job.sink, params.nesting, row);
  const Arranged best(count, k, job.sorted, u32(window.start), u32(window.len), params.capacity);
#pragma unroll 1
  for (u32 place = threadIdx.x; place < k; place += blockDim.x) {
    if (place >= count) {
      writer.pad(place);
      continue;
    }
    const Entry entry = best[place];
    Bits value;
    if (!Keys(job.order).recover(entry.key, entry.negative(), value)) value = window[entry.position() - window.start];
    writer.write(place, value, entry.position());
  }
}

KERNEL(topk_block, 1024, 1, BlockParams) {
  follow_previous_kernel();
  const Job& job = params.job;
  const u32 row = blockIdx.x / params.parts, part = blockIdx.x % params.parts;
  const Row window = open_row(job.source, params.nesting, job.first_row + row);

  u32 count;
  if (params.lists_in) {
    count = gather_lists(params, row, part);
  } else {
    // Whole vectors, so that the parts of an aligned row are aligned.
    const u32 share = ((u32(window.len) + params.parts - 1) / params.parts + 127) / 128 * 128;
    const Row own = window.part(u64(part) * share, share);
    const Team team = params.lists_out ? Team{1, 0, params.run_bits} : Team{params.parts, part, params.run_bits};
    count = params.run_bits ? gather_by_maxima(job.order, own, u32(job.k), params.capacity, team) : GAVE_UP;
    if (count == GAVE_UP) count = gather_best(job.order, own, u32(job.k), params.capacity);
  }

  if (params.lists_out) return write_list(params, count);
  if (params.parts > 1) count = gather_cluster(params, count, part);
  if (part == 0) write_results(params, count, window, job.first_row + row);
  if (params.parts > 1) cluster_wait();
}
