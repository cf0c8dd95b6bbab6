// Hash tables that count keys, in shared and in global memory.
//
// An empty slot holds key 0, so that key has slot 0 to itself. The seed changes from call to call, so
// no input is slow every time. Results do not depend on it.
#pragma once
#include "mode/row.cuh"

// One to one, so that a range of hashes can be split until it holds a single key.
DEVICE Key hash_of(Key key, u64 seed) {
  Key hash = (key ^ Key(seed)) * Key(0x9e3779b97f4a7c15ull >> (64 - KEY_BITS) | 1);
  hash ^= hash >> (KEY_BITS / 2);
  return hash * Key(0xd6e8feb86659fd93ull);
}

// The most distinct values that `len` elements can have.
DEVICE u64 most_values(u64 len) { return WIDTH == 8 ? len : lesser(len, 1ull << (8 * WIDTH % 64)); }

constexpr u32 UNTIL_FOUND = ~0u;

// A block's table in dynamic shared memory. No count may reach 2^32.
class SharedTable {
 public:
  // `slots` is a multiple of 4.
  DEVICE explicit SharedTable(u32 slots)
      : slots(slots), keys(dynamic_shared<Key>()), counts(reinterpret_cast<u32*>(keys + slots)) {}

  // All threads call this, and it is a barrier on both sides.
  DEVICE void clear() const {
    struct alignas(16) Zeros {
      u64 words[2];
    };
    __syncthreads();
    for (u32 at = threadIdx.x; at < slots / 4 * (sizeof(Key) / 4 + 1); at += blockDim.x) dynamic_shared<Zeros>()[at] = {};
    __syncthreads();
  }

  // Fails if PROBES slots in a row hold other keys.
  template <u32 PROBES>
  DEVICE bool add(Key key, Key hash, u32 count) const {
    // A generator of full period: it reaches every slot, and keys that meet once part again.
    u32 state = u32(hash >> (KEY_BITS - 32)), slot;
    const u32 first = key != 0, reach = key != 0 ? slots - 1 : 0;
#pragma unroll 1
    for (u32 probe = 1;; ++probe) {
      state = state * 0x915f77f5u + 1;
      slot = first + __umulhi(state, reach);
      Key seen = *static_cast<volatile Key*>(keys + slot);
      if (seen == 0 && key != 0) seen = atomicCAS(keys + slot, Key(0), key);
      if (seen == 0 || seen == key) break;
      if (PROBES != UNTIL_FOUND && probe == PROBES) return false;
    }
    atomicAdd(counts + slot, count);
    return true;
  }

  // Calls `visit(key, count)` for this thread's share of the keys. A barrier must follow the last `add`.
  template <class Visit>
  DEVICE void for_each(Visit visit) const {
    for (u32 slot = threadIdx.x; slot < slots; slot += blockDim.x) {
      if (const u32 count = counts[slot]) visit(keys[slot], count);
    }
  }

  // Counts the part of a row from `from` to `to`, for whose keys it must have room.
  DEVICE void count(const Row& row, const Keys& key_of, u64 seed, u32 from, u32 to) const {
    clear();
#pragma unroll 1
    for (; from < to; from += tile_len()) {
      visit_tile(row, key_of, from, [&](Key key, u32) { add<UNTIL_FOUND>(key, hash_of(key, seed), 1); });
    }
    __syncthreads();
  }

 private:
  u32 slots;
  Key* keys;
  u32* counts;
};

// A row's table in global memory, with more slots than keys.
struct GlobalTable {
  Key* keys;
  // Each count less 1, so that a key that comes once costs one atomic. Slot 0 holds its whole count.
  u64* repeats;
  u64 slots;

  // Gives a count that the key has at least. One of the calls for a key gives its full count.
  DEVICE u64 add(Key key, Key hash, u64 count) const {
    if (key == 0) return atomicAdd(repeats, count) + count;
    // Neighbouring slots come with the same read from memory.
    for (u64 slot = 1 + __umul64hi(u64(hash) << (64 - KEY_BITS), slots - 1);; slot = slot + 1 < slots ? slot + 1 : 1) {
      const Key seen = atomicCAS(keys + slot, Key(0), key);
      if (seen != 0 && seen != key) continue;
      const u64 more = count - (seen == 0);
      return more ? atomicAdd(repeats + slot, more) + more + 1 : 1;
    }
  }
};
