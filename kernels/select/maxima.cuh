// The quickest way to gather a small k from a row that is still in cache after one read.
//
// That read keeps nothing but each thread's best key. The k-th best of such maxima is a cutoff that
// cannot admit too few, and only the few threads that reach it have their elements read again.
// A cluster agrees on one cutoff. Ties get no care: where too much passes, this gives up.
#pragma once
#include "common/tile.cuh"
#include "params/topk.cuh"
#include "select/pool.cuh"

constexpr u32 GAVE_UP = ~0u;

// The whole vectors of a row whose stride is 1.
struct Body {
  const Bits* first;
  u32 vectors;
  // The elements before it.
  u32 head;

  DEVICE explicit Body(const Row& row) {
    head = lesser(u32(-u64(row.first) % 16 / WIDTH), u32(row.len));
    first = row.first + head;
    vectors = (u32(row.len) - head) / VECTOR_LEN;
  }

  DEVICE Vector operator[](u32 vector) const { return load_global(reinterpret_cast<const Vector*>(first) + vector); }
};

// Folds every `blockDim.x`-th vector into `value`, a word at a time.
template <class Fold>
DEVICE Key fold_own_words(const Body& body, Key value, Fold fold) {
  constexpr u32 IN_FLIGHT = 8;
#pragma unroll 1
  for (u32 first = threadIdx.x; first < body.vectors; first += IN_FLIGHT * blockDim.x) {
    Vector vectors[IN_FLIGHT];
#pragma unroll
    for (u32 i = 0; i < IN_FLIGHT; ++i) {
      if (first + i * blockDim.x < body.vectors) vectors[i] = body[first + i * blockDim.x];
    }
#pragma unroll
    for (u32 i = 0; i < IN_FLIGHT; ++i) {
      Key folded = value;
#pragma unroll
      for (Key word : vectors[i].words) folded = fold(folded, word);
      if (first + i * blockDim.x < body.vectors) value = folded;
    }
  }
  return value;
}

struct Maximum {
  // A key that this thread holds, or LAST_KEY.
  Key key;
  // Whether it may hold better ones, which a NaN hid.
  bool unsure;
};

DEVICE Maximum own_maximum(const KeyOrder& order, const Body& body) {
  const Keys key_of(order);
  const auto best_key = [&](Key best, Key word) {
#pragma unroll
    for (u32 i = 0; i < WORD_LEN; ++i) best = lesser(best, key_of(to_top(word, i)));
    return best;
  };
  if constexpr (HAS_FLOAT_MAX && (WIDTH == 2 || WIDTH == 4)) {
    if (order.compare != COMPARE_KEYS) {
      constexpr u32 SIGN = 1u << 31;
      const auto in_each = [](u32 top) { return WIDTH == 2 ? top | top >> 16 : top; };
      const bool ascending = Key(order.positive_step) == 1;
      const u32 compared = in_each(order.compared_bits), negated = ascending ? in_each(SIGN) : 0;
      const auto largest = [&](auto max) {
        const u32 lowest = in_each(u32(order.largest_size) | SIGN);
        return fold_own_words(body, lowest, [&](u32 most, u32 word) { return max(most, (word & compared) ^ negated); });
      };
      const u32 most = WIDTH == 4                        ? largest(float_max<Floats::F32>)
                       : order.compare == COMPARE_AS_F16 ? largest(float_max<Floats::F16>)
                                                         : largest(float_max<Floats::BF16>);
      const Key size_mask = Key(order.size_mask), infinity = Key(order.largest_size);
      const bool has_nan = (most & size_mask) > infinity || (to_top(most, 0) & size_mask) > infinity;
      return {threadIdx.x < body.vectors ? best_key(LAST_KEY, most ^ negated) : LAST_KEY, ascending && has_nan};
    }
  }
  return {fold_own_words(body, LAST_KEY, best_key), false};
}

// The blocks that agree on a cutoff, and how they pool their threads' maxima.
struct Team {
  u32 blocks;
  u32 block;
  // Each run of `1 << run_bits` lanes offers one maximum. A team has 4 * n of them, from k to
  // MOST_MAXIMA.
  u32 run_bits;
};

// The k-th best of the team's maxima. The blocks of a cluster must meet again before they end.
DEVICE Key agree_on_cutoff(Key own, u32 k, const Team& team) {
  struct alignas(16) Four {
    Key keys[4];
  };
  __shared__ Four maxima[MOST_MAXIMA / 4];
  __shared__ Key cutoff;
  const u32 lanes = 1 << team.run_bits, per_block = blockDim.x >> team.run_bits, count = team.blocks * per_block;
  const u32 lane = threadIdx.x & (lanes - 1);
  own = combined_over(lanes, own, lesser<Key>);
  if (lane == 0) maxima->keys[team.block * per_block + (threadIdx.x >> team.run_bits)] = own;
  if (team.blocks > 1) {
    cluster_arrive();
    cluster_wait();
#pragma unroll 1
    for (u32 slot = threadIdx.x; slot < count; slot += blockDim.x) {
      if (slot / per_block != team.block) maxima->keys[slot] = *in_block(maxima->keys + slot, slot / per_block);
    }
  }
  __syncthreads();

  // Four threads count the keys below one maximum, and the keys that do not exceed it.
#pragma unroll 1
  for (u32 first = warp_id() * WARP / 4; first < count; first += blockDim.x / 4) {
    const Key key = maxima->keys[lesser(first + lane_id() / 4, count - 1)];
    u32 counts = 0;
#pragma unroll 2
    for (u32 four = lane_id() % 4; four < count / 4; four += 4) {
      const Four others = maxima[four];
#pragma unroll
      for (Key other : others.keys) counts += other < key ? 0x10001 : other == key;
    }
    counts = combined_over(4, counts, [](u32 a, u32 b) { return a + b; });
    if (counts >> 16 < k && u16(counts) >= k) cutoff = key;
  }
  __syncthreads();
  return cutoff;
}

// Gives the number of entries, or GAVE_UP. The row's stride is 1.
DEVICE u32 gather_by_maxima(const KeyOrder& order, const Row& row, u32 k, u32 capacity, const Team& team) {
  __shared__ u16 reaching[2 * MOST_MAXIMA];
  __shared__ u32 reaching_count;
  if (threadIdx.x == 0) reaching_count = pool_size = 0;
  const Body body(row);
  const Maximum own = own_maximum(order, body);
  const Key cutoff = agree_on_cutoff(own.key, k, team);
  if (own.key <= cutoff || own.unsure) {
    const u32 slot = atomicAdd(&reaching_count, 1u);
    if (slot < 2 * MOST_MAXIMA) reaching[slot] = threadIdx.x;
  }
  __syncthreads();
  const u32 threads = reaching_count;
  if (threads > 2 * MOST_MAXIMA) return GAVE_UP;

  const Keys key_of(order);
  const auto add = [&](Key wide, u32 at) {
    const u32 slot = atomicAdd(&pool_size, 1u);
    if (slot < capacity) pool()[slot] = Entry::of(key_of, wide, u32(row.start) + at);
  };
  // Neighbouring threads take the same turn of different threads.
  const u32 thread_bits = bit_length(greater(threads, 1u) - 1);
#pragma unroll 1
  for (u32 item = threadIdx.x; (item >> thread_bits) * blockDim.x < body.vectors; item += blockDim.x) {
    const u32 listed = item & ((1u << thread_bits) - 1);
    if (listed >= threads) continue;
    const u32 vector = (item >> thread_bits) * blockDim.x + reaching[listed];
    if (vector >= body.vectors) continue;
    const Vector loaded = body[vector];
    u32 passing = 0;
#pragma unroll
    for (u32 i = 0; i < VECTOR_LEN; ++i) passing |= key_of(to_top(loaded.words[i / WORD_LEN], i)) <= cutoff ? 1u << i : 0;
    for (; passing; passing &= passing - 1) add(pick_element(loaded.words, lowest_bit(passing)), body.head + vector * VECTOR_LEN + lowest_bit(passing));
  }
  // The elements around the body.
  if (const u32 at = threadIdx.x < body.head ? threadIdx.x : threadIdx.x + body.vectors * VECTOR_LEN; at < u32(row.len)) {
    if (const Key wide = widen(row[at]); key_of(wide) <= cutoff) add(wide, at);
  }
  __syncthreads();
  const u32 count = pool_size;
  return count <= capacity ? count : GAVE_UP;
}
