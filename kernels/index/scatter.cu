// Writes units of 1 to 16 bytes by index, or nothing if any index is out of range.
//
// Of equal indices in a lane, the last wins. Each lane has a table, whose slots hold 0 or 1 more
// than a position in the lane. Positions claim their index's slot with an atomic maximum, and each
// slot that was claimed then delivers its element. A table has a slot for every index, or is a hash
// table that is at most half full.
#include "index/guard.cuh"

DEVICE bool may_write(const Guard& guard) { return guard.is_few ? !check_few(guard) : *global<u32>(guard.status) == 0; }

// The table is in shared or global memory, and a walk's addresses for it are offsets.
DEVICE u32* slot_at(Address table, Address offset, u64 more = 0) {
  return global<u32>(table + reinterpret_cast<u64>(offset) + more);
}

// `own` is the address of the index at `position`.
DEVICE void claim_hashed(const ScatterParams& params, Address table, Address lane, Address own, u32 position,
                         u64 index) {
  const u64 mask = ~0ull >> params.hash_shift;
  for (u64 at = index * 0x9e3779b97f4a7c15ull >> params.hash_shift;; at = (at + 1) & mask) {
    u32* slot = slot_at(table, lane, at * params.slot_bytes);
    const u32 held = atomicCAS(slot, 0u, position + 1);
    if (held == 0) return;
    if (load_index(params.guard, own + (i64(held - 1) - position) * params.position_bytes) == index) {
      atomicMax(slot, position + 1);
      return;
    }
  }
}

// Takes this thread's steps of one round. With `PEEKS`, a claim that has already lost costs no atomic.
template <bool PEEKS>
DEVICE void claim(const ScatterParams& params, Address table, u64 first, u64 end) {
  Address places[3][INDEX_ITEMS];
  u64 indices[INDEX_ITEMS];
  locate(params.claims, first, blockDim.x, end, places);
  load_indices(params.guard, places[0], indices);
#pragma unroll
  for (u32 i = 0; i < INDEX_ITEMS; ++i) {
    const u32 position = reinterpret_cast<u64>(places[2][i]);
    if (first + i * blockDim.x >= end) break;
    if (indices[i] >= params.guard.limit) {
      report_bad_index(params.guard);
    } else if (params.hash_shift) {
      claim_hashed(params, table, places[1][i], places[0][i], position, indices[i]);
    } else {
      u32* slot = slot_at(table, places[1][i], indices[i] * params.slot_bytes);
      if constexpr (PEEKS) {
        if (__ldcg(slot) > position) continue;
      }
      atomicMax(slot, position + 1);
    }
  }
}

DEVICE void deliver(const ScatterParams& params, Address table, u64 first, u64 end) {
  Address places[4][INDEX_ITEMS];
  u32 held[INDEX_ITEMS];
  locate(params.writes, first, blockDim.x, end, places);
#pragma unroll
  for (u32 i = 0; i < INDEX_ITEMS; ++i) held[i] = first + i * blockDim.x < end ? *slot_at(table, places[3][i]) : 0;
  if (params.hash_shift) {
    u64 indices[INDEX_ITEMS];
#pragma unroll
    for (u32 i = 0; i < INDEX_ITEMS; ++i) places[2][i] += (greater(held[i], 1u) - 1) * params.position_bytes;
    load_indices(params.guard, places[2], indices);
#pragma unroll
    for (u32 i = 0; i < INDEX_ITEMS; ++i) places[0][i] += indices[i] * params.index_bytes;
  }
#pragma unroll
  for (u32 i = 0; i < INDEX_ITEMS; ++i) {
    places[0][i] = held[i] ? places[0][i] : nullptr;
    places[1][i] = held[i] ? places[1][i] + (held[i] - 1) * params.source_bytes : nullptr;
  }
  move_units(params.unit, places[0], places[1], 0);
}

KERNEL(scatter_check, COPY_THREADS, 6, Guard) {
  follow_previous_kernel();
  if (finds_bad_index(params, first_step<INDEX_ITEMS>())) report_bad_index(params);
}

// For writes whose order does not matter. The walk has a step for each index.
KERNEL(scatter_unordered, COPY_THREADS, 4, ScatterParams) {
  follow_previous_kernel();
  if (!may_write(params.guard)) return;
  const Walk& walk = params.writes;
  const u64 first = first_step<INDEX_ITEMS>();
  Address places[3][INDEX_ITEMS];
  u64 indices[INDEX_ITEMS];
  locate(walk, first, COPY_THREADS, walk.count, places);
  load_indices(params.guard, places[2], indices);
#pragma unroll
  for (u32 i = 0; i < INDEX_ITEMS; ++i) {
    places[0][i] = first + i * COPY_THREADS < walk.count ? places[0][i] + indices[i] * params.index_bytes : nullptr;
  }
  move_units(params.unit, places[0], places[1], params.filler);
}

// Each block takes a stretch of both walks, and keeps that stretch's tables in shared memory.
KERNEL(scatter_on_chip, 1024, 1, ScatterParams) {
  follow_previous_kernel();
  if (!may_write(params.guard)) return;
  u32* slots = dynamic_shared<u32>();
  for (u32 at = threadIdx.x; at < params.block_slots; at += blockDim.x) slots[at] = 0;
  __syncthreads();
  const u64 block = blockIdx.x;
  const u32 round = blockDim.x * INDEX_ITEMS;
  const Address table = reinterpret_cast<Address>(slots) - block * params.block_slots * sizeof(u32);
  u64 end = lesser((block + 1) * params.block_claims, params.claims.count);
  for (u64 first = block * params.block_claims + threadIdx.x; first < end; first += round) {
    claim<false>(params, table, first, end);
  }
  __syncthreads();
  end = lesser((block + 1) * params.block_writes, params.writes.count);
  for (u64 first = block * params.block_writes + threadIdx.x; first < end; first += round) {
    deliver(params, table, first, end);
  }
}

// Goes from the last position to the first, so that a peek usually finds the winner.
KERNEL(scatter_claim, COPY_THREADS, 4, ScatterParams) {
  follow_previous_kernel();
  const u64 first = u64(gridDim.x - 1 - blockIdx.x) * (COPY_THREADS * INDEX_ITEMS) + threadIdx.x;
  if (params.is_crowded) claim<true>(params, params.table, first, params.claims.count);
  else claim<false>(params, params.table, first, params.claims.count);
}

KERNEL(scatter_deliver, COPY_THREADS, 4, ScatterParams) {
  follow_previous_kernel();
  if (!may_write(params.guard)) return;
  const u64 first = first_step<INDEX_ITEMS>();
  deliver(params, params.table, first, params.writes.count);
}
