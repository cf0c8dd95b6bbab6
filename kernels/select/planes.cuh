// Finds any rank of a row that a team holds in registers, in a time that the data cannot spoil.
//
// A thread keeps its keys as bit planes: one word holds the same bit of 32 keys. The search takes
// a bit at a time, and costs three instructions per 32 keys and one sum across the team. What is
// left at the end are the ties, and the same steps over their positions choose among them.
#pragma once
#include "collective/team.cuh"
#include "common/key.cuh"

constexpr u32 ELEMENT_BITS = 8 * WIDTH;
// Narrow keys share words, so a thread has several sets of 32.
constexpr u32 PLANE_SETS = WIDTH < 4 ? 4 / WIDTH : 1;
constexpr u32 PLANE_ITEMS = 32 * PLANE_SETS;
// The threads whose planes a multiprocessor has registers for.
constexpr u32 PLANE_THREADS = WIDTH == 8 ? 512 : 1024;

// Exchanges the rows and the columns of a 32 by 32 matrix of bits.
DEVICE void transpose_bits(u32* words) {
#pragma unroll
  for (u32 step = 16; step > 0; step /= 2) {
    const u32 low = ~0u / ((1u << step) + 1);
#pragma unroll
    for (u32 i = 0; i < 32; ++i) {
      if (i & step) continue;
      const u32 a = words[i], b = words[i + step];
      if (step >= 8) {
        words[i] = __byte_perm(a, b, step == 16 ? 0x5410 : 0x6240);
        words[i + step] = __byte_perm(a, b, step == 16 ? 0x7632 : 0x7351);
      } else {
        words[i] = blend(low, a, b << step);
        words[i + step] = blend(low, a >> step, b);
      }
    }
  }
}

// Elements `step` apart, in any kind of memory.
struct Spaced {
  const Bits* next;
  i64 step;

  // The next element in the top bits of a word, or arbitrary bits if it is not wanted.
  DEVICE Key take(bool wanted) {
    const Key bits = load_if(wanted, next);
    next += step;
    return bits << UNUSED_BITS;
  }
};

// How many of `len` elements fall to this member, if they are dealt out in turn.
template <class Team>
DEVICE u32 share_of(const Team& team, u32 len) {
  return (len + team.size() - 1 - team.member()) / team.size();
}

// Item i of member m is element `i * team.size() + m` of the row.
template <class Team>
class Planes {
 public:
  DEVICE Planes(Team team, const Keys& key_of, Spaced items, u32 len) : team(team), len(len), own(share_of(team, len)) {
    constexpr u32 IN_FLIGHT = WIDTH < 4 ? 16 : 32, SKIPPED_TOGETHER = 8;
    const u32 most = warp_max(own);
#pragma unroll
    for (u32& word : planes) word = 0;
#pragma unroll
    for (u32 first = 0; first < PLANE_ITEMS; first += IN_FLIGHT) {
      if (first >= most) break;
      Key loaded[IN_FLIGHT];
#pragma unroll
      for (u32 i = 0; i < IN_FLIGHT; ++i) loaded[i] = items.take(first + i < own);
#pragma unroll
      for (u32 i = 0; i < IN_FLIGHT; ++i) {
        if (i % SKIPPED_TOGETHER == 0 && first + i >= most) break;
        const u32 item = first + i;
        const Key key = key_of(loaded[i]);
        planes[item % 32] |= u32(key >> (UNUSED_BITS - item / 32 * ELEMENT_BITS));
        if constexpr (WIDTH == 8) planes[32 + item] = u32(u64(key) >> 32);
      }
    }
    transpose_bits(planes);
    if constexpr (WIDTH == 8) transpose_bits(planes + 32);
  }

  // From planes that are stored one after another, each with a word per member.
  DEVICE Planes(Team team, const u32* stored, u32 len) : team(team), len(len), own(share_of(team, len)) {
#pragma unroll
    for (u32 plane = 0; plane < PLANE_SETS * ELEMENT_BITS; ++plane) planes[plane] = stored[plane * team.size() + team.member()];
  }

  DEVICE bool any_team(bool holds) const { return team.any_team(holds); }

  // How many keys equal the largest that there can be, which is `key`.
  DEVICE u32 count_of_last(Key key) {
    u32 count = 0;
#pragma unroll
    for (u32 set = 0; set < PLANE_SETS; ++set) {
      u32 equal = present(set);
      // A key that has all the bits of the largest one is that one.
#pragma unroll
      for (u32 bit = 0; bit < ELEMENT_BITS; ++bit) {
        if (key >> (UNUSED_BITS + bit) & 1) equal &= planes[set * ELEMENT_BITS + bit];
      }
      count += __popc(equal);
    }
    return team.sum(count);
  }

  // The position of the element of that rank, from 0, or of one less than `tolerance` ranks away.
  // Only a team that runs alone has a tolerance.
  DEVICE u32 position_of(u32 rank, u32 tolerance = 1) {
    Search search{{}, rank, len};
#pragma unroll
    for (u32 set = 0; set < PLANE_SETS; ++set) search.left[set] = present(set);
#pragma unroll
    for (i32 bit = ELEMENT_BITS - 1; bit >= 0; --bit) {
      if (bit % 4 == 3 && bit + 8 < ELEMENT_BITS && !any_team(search.count > tolerance)) break;
      halve(search, [&](u32 set) { return planes[set * ELEMENT_BITS + bit]; });
    }
    // Where any of those left will do, each member keeps one, and the first member wins.
    const bool any_will_do = tolerance > 1 && search.count <= tolerance;
    if (any_will_do) search.rank = 0;
    // Each of these planes is a bit of the items' numbers.
#pragma unroll 1
    for (u32 step = PLANE_ITEMS / 2, low = 0xffff; step > 0 && !any_will_do && any_team(search.count > 1); step /= 2) {
      halve(search, [&](u32 set) { return step < 32 ? ~low : set * 32 & step ? ~0u : 0; });
      if (step < 32) low ^= low << step / 2;
    }
    u32 item = 0;
#pragma unroll
    for (u32 set = 0; set < PLANE_SETS; ++set) item = search.left[set] ? 32 * set + bit_length(search.left[set]) : item;
    const bool wins = item > 0;
    const u32 before = any_team(search.count > 1) ? team.votes_before(wins) : 0;
    return team.sum(wins && before == search.rank ? (item - 1) * team.size() + team.member() : 0);
  }

 private:
  Team team;
  u32 len;
  u32 own;
  u32 planes[PLANE_SETS * ELEMENT_BITS];

  // This member's items that are still in the running, and the rank among all `count` of them.
  struct Search {
    u32 left[PLANE_SETS];
    u32 rank;
    u32 count;
  };

  DEVICE u32 present(u32 set) const { return u32((1ull << clamped(i32(own - 32 * set), 0, 32)) - 1); }

  template <class Plane>
  DEVICE void halve(Search& search, Plane plane) {
    u32 zeros = 0;
#pragma unroll
    for (u32 set = 0; set < PLANE_SETS; ++set) zeros += __popc(search.left[set] & ~plane(set));
    zeros = team.sum(zeros);
    const bool among_zeros = search.rank < zeros;
#pragma unroll
    for (u32 set = 0; set < PLANE_SETS; ++set) search.left[set] &= plane(set) ^ (among_zeros ? ~0u : 0);
    search.count = among_zeros ? zeros : search.count - zeros;
    if (!among_zeros) search.rank -= zeros;
  }
};
