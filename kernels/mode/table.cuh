// A hash table in shared memory that counts keys.
//
// An empty slot holds key 0, so that key has the last slot to itself. The seed changes from call to
// call, so no input is slow every time. Results do not depend on it.
#pragma once
#include "mode/row.cuh"

// One to one, so that a range of hashes can be split until it holds a single key.
DEVICE Key hash_of(Key key, u64 seed) {
  Key hash = (key ^ Key(seed)) * Key(0x9e3779b97f4a7c15ull >> (64 - KEY_BITS) | 1);
  hash ^= hash >> (KEY_BITS / 2);
  return hash * Key(0xd6e8feb86659fd93ull);
}

constexpr u32 UNTIL_FOUND = ~0u;

struct EveryHash {
  DEVICE bool operator()(Key) const { return true; }
};

// A block's table in dynamic shared memory. `Count` holds any count.
template <class Count = u32>
class SharedTable {
 public:
  // `slots` is a multiple of 4.
  DEVICE SharedTable(u32 slots, u64 seed)
      : seed(seed), slots(slots), keys(dynamic_shared<Key>()), counts(reinterpret_cast<Count*>(keys + slots)) {}

  // All threads call this, and it is a barrier on both sides.
  DEVICE void clear() const {
    struct alignas(16) Zeros {
      u64 words[2];
    };
    __syncthreads();
    const u32 len = slots / 4 * ((sizeof(Key) + sizeof(Count)) / 4);
    for (u32 at = threadIdx.x; at < len; at += blockDim.x) dynamic_shared<Zeros>()[at] = {};
    __syncthreads();
  }

  // Fails if PROBES slots in a row hold other keys.
  template <u32 PROBES>
  DEVICE bool add(Key key, u32 count) const {
    u32 state = first_state(hash_of(key, seed));
#pragma unroll 1
    for (u32 probe = 0; probe < PROBES; ++probe, state = next_state(state)) {
      if (try_add(key, state, count)) return true;
    }
    return false;
  }

  // Adds each key of a tile whose hash is `wanted`, and fails in the same way. A whole warp calls this.
  template <u32 PROBES, u32 ITEMS, class Wanted = EveryHash>
  DEVICE bool add(const KeyTile<ITEMS>& tile, Wanted wanted = {}) const {
    u32 pending = 0;
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      const Key hash = hash_of(tile.keys[i], seed);
      if (tile.valid >> i & 1 && wanted(hash) && !try_add(tile.keys[i], first_state(hash), 1)) pending |= 1 << i;
    }
    // A lane goes on to its next key as soon as one is placed, so a warp waits for the longest sum of
    // probes and not for the sum of the longest.
    u32 state = 0, probes = 0;
#pragma unroll 1
    while (any_lane(pending)) {
      const Key next = pick<ITEMS>(tile.keys, bit_length(pending) - 1);
      state = next_state(probes ? state : first_state(hash_of(next, seed)));
      ++probes;
      if (pending && try_add(next, state, 1)) pending ^= 1 << (bit_length(pending) - 1), probes = 0;
      if (PROBES != UNTIL_FOUND && any_lane(pending && probes >= PROBES)) return false;
    }
    return true;
  }

  // Calls `visit(key, count)` for this thread's share of the keys. A barrier must follow the last `add`.
  template <class Visit>
  DEVICE void for_each(Visit visit) const {
    for (u32 slot = threadIdx.x; slot < slots; slot += blockDim.x) {
      if (const Count count = counts[slot]) visit(keys[slot], count);
    }
  }

 private:
  u64 seed;
  u32 slots;
  Key* keys;
  Count* counts;

  // A generator of full period: it reaches every slot, and keys that meet once part again.
  DEVICE static u32 next_state(u32 state) { return state * 0x915f77f5u + 1; }
  DEVICE static u32 first_state(Key hash) { return next_state(u32(hash >> (KEY_BITS - 32))); }

  // Fails if the slot holds another key.
  DEVICE bool try_add(Key key, u32 state, u32 count) const {
    const u32 slot = key ? __umulhi(state, slots - 1) : slots - 1;
    Key seen = *static_cast<volatile Key*>(keys + slot);
    if (seen != key) {
      if (seen == 0) seen = atomicCAS(keys + slot, Key(0), key);
      if (seen != 0 && seen != key) return false;
    }
    atomicAdd(counts + slot, Count(count));
    return true;
  }
};
