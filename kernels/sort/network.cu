// A warp sorts some short rows in its registers, with a few lanes for each.
//
// The network orders words of 32 bits: the top of a key's distance from the least key, above its
// position. That costs a third of what whole keys with positions do, and is exact for narrow keys.
// For others, the few neighbours that it cannot tell apart are swapped afterwards. If those are
// many, the network runs again for each slice of the keys, from the lowest.
#include "collective/network.cuh"
#include "sort/plane.cuh"

template <u32 ITEMS>
class NetworkSort {
 public:
  // A warp's shared memory. Rows of elements start in different banks.
  struct Room {
    Bits elements[WARP * (ITEMS + 1)];
    // For each place, the position of the element that goes there.
    alignas(8) u16 origins[WARP * ITEMS];

    // For the row whose lanes start at `lane`.
    DEVICE u32 origin(u32 lane, u32 place) const { return origins[lane * ITEMS + place]; }
    DEVICE Bits element(u32 lane, u32 position) const { return elements[lane * (ITEMS + 1) + position]; }
  };

  // Each run of `lanes` lanes has a row of `len` elements.
  DEVICE NetworkSort(Room& room, const KeyOrder& order, u32 lanes, u32 len)
      : room(room),
        key_of(order),
        lanes(lanes),
        len(len),
        member(lane_id() & (lanes - 1)),
        tag_bits(bit_length(lanes * ITEMS - 1)),
        tag((1 << tag_bits) - 1),
        elements(room.elements + (lane_id() - member) * (ITEMS + 1)),
        origins(room.origins + lane_id() * ITEMS) {}

  DEVICE void run(Plane row) {
    Key keys[ITEMS];
    Range<Key> range;
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) keys[i] = load_global(row.at<Bits>(lesser(position(i), len - 1)));
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      elements[position(i)] = Bits(keys[i]);
      keys[i] = key_of(widen(Bits(keys[i])));
      range.include(keys[i]);
    }
    const Key least = IS_NARROW ? 0 : warp_min(range.least);
    const u32 bits = IS_NARROW ? KEY_BITS : bit_length(Key(warp_max(range.most) - least) | 1);

    u32 words[ITEMS];
    const Key scale = Key(1) << (KEY_BITS - bits);
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      const u32 top = u32((keys[i] - least) * scale >> (KEY_BITS - 32));
      words[i] = position(i) < len ? top & ~tag | position(i) : ~0u;
    }
    lanes_sort(words, lanes);
    keep_origins(words);
    if constexpr (!IS_NARROW) {
      if (bits + tag_bits <= 32 || swap_ties(words)) return;
#pragma unroll 1
      for (u32 shift = 0; shift < bits; shift += 32 - tag_bits) sort_by_slice(least, shift);
    }
  }

 private:
  static_assert(ITEMS % 4 == 0 && ITEMS <= 64);
  // Swapping gives up after this many turns, which order any group of two fewer.
  static constexpr u32 SWAP_TURNS = 8;
  // Whether every key fits above any position.
  static constexpr bool IS_NARROW = WIDTH < 4;

  Room& room;
  const Keys key_of;
  const u32 lanes, len, member, tag_bits, tag;
  // Of this lane's row, and of this lane's own places.
  Bits* const elements;
  u16* const origins;

  // Lanes load a row side by side, and end with consecutive places each.
  DEVICE u32 position(u32 item) const { return item * lanes + member; }
  DEVICE u32 place(u32 item) const { return member * ITEMS + item; }
  DEVICE Key key_at(u32 position) const { return key_of(widen(elements[position])); }

  DEVICE void keep_origins(const u32 (&words)[ITEMS]) const {
#pragma unroll
    for (u32 quad = 0; quad < ITEMS / 4; ++quad) {
      const auto pair = [&](u32 i) { return __byte_perm(words[i], words[i + 1], 0x5410) & tag * 0x10001; };
      reinterpret_cast<u64*>(origins)[quad] = u64(pair(4 * quad + 2)) << 32 | pair(4 * quad);
    }
    __syncwarp();
  }

  // An odd-even transposition sort of the neighbours whose words tie. Gives whether it finished.
  DEVICE bool swap_ties(const u32 (&words)[ITEMS]) const {
    const u32 next = from_lane(words[0], lane_id() + 1);
    // A bit for each pair of places that starts at an even place, and at an odd one.
    u32 ties[2] = {};
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i)
      ties[i % 2] |= u32((words[i] ^ (i + 1 < ITEMS ? words[i + 1] : next)) <= tag) << i / 2;
    const u32 pairs = clamped<i32>(len - 1 - place(0), 0, ITEMS);
    ties[0] &= (1ull << (pairs + 1) / 2) - 1;
    ties[1] &= (1ull << pairs / 2) - 1;
    if (!any_lane(ties[0] | ties[1])) return true;
#pragma unroll 1
    for (u32 turn = 0; turn < SWAP_TURNS; ++turn) {
      bool swapped = false;
#pragma unroll 1
      for (u32 left = pick<2>(ties, turn % 2); left; left &= left - 1) {
        u16* const pair = origins + 2 * lowest_bit(left) + turn % 2;
        const u32 first = pair[0], second = pair[1];
        if (key_at(second) < key_at(first)) pair[0] = second, pair[1] = first, swapped = true;
      }
      __syncwarp();
      if (!any_lane(swapped) && turn > 0) return true;
    }
    return false;
  }

  // Orders the places stably by the bits of their keys from `shift` up that fit a word.
  DEVICE void sort_by_slice(Key least, u32 shift) const {
    u32 words[ITEMS];
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      words[i] = place(i) < len ? u32((key_at(origins[i]) - least) >> shift) << tag_bits | place(i) : ~0u;
    }
    lanes_sort(words, lanes);
#pragma unroll
    for (u32& word : words) word = (origins - place(0))[lesser(word & tag, len - 1)];
    __syncwarp();
    keep_origins(words);
  }
};

// Writes the `rows` rows of one warp to a sink whose rows follow each other with no gap.
template <u32 ITEMS, class Room>
DEVICE void write_packed(const ShortSortParams& params, const Room& room, u64 first_row, u32 rows) {
  const Sink& sink = params.job.sink;
  const u64 first = first_row * params.job.source.len + lane_id();
  with_index_type(sink.indices.width, [&](auto zero) {
    Bits* const values = global<Bits>(sink.values.address) + first;
    auto* const indices = global<decltype(zero)>(sink.indices.address) + first;
#pragma unroll(ITEMS <= 32 ? ITEMS : 8)
    for (u32 index = 0; index < WARP * ITEMS; index += WARP) {
      const Cell cell(index + lane_id(), params.element_divisor, false);
      if (cell.row >= rows) continue;
      const u32 lane = cell.row * params.team_size, position = room.origin(lane, cell.at);
      if (sink.values.width) values[index] = room.element(lane, position);
      if (sink.indices.width) indices[index] = position;
    }
  });
}

// Rows have no windows and carry no positions. A warp has `teams` of them.
template <u32 ITEMS>
DEVICE void sort_rows(const ShortSortParams& params) {
  auto* const rooms = dynamic_shared<typename NetworkSort<ITEMS>::Room>();
  follow_previous_kernel();
  const SortJob& job = params.job;
  const BlockRows rows(params);
  const u32 warp = warp_id(), before = warp * params.teams, lanes = params.team_size, len = job.source.len;
  if (before < rows.count) {
    const u64 row = rows.first + lesser(threadIdx.x >> lowest_bit(lanes), rows.count - 1);
    NetworkSort<ITEMS>(rooms[warp], job.order, lanes, len).run(Plane(job.source.data, params.nesting, row, 0));
    if (params.packed) write_packed<ITEMS>(params, rooms[warp], rows.first + before, lesser(rows.count - before, params.teams));
  }
  if (params.packed) return;

  __syncthreads();
  const Cell own(threadIdx.x, params.thread_divisor, params.across);
  if (own.row >= rows.count) return;
  const RowWriter writer(job.sink, params.nesting, rows.first + own.row);
  const auto& room = rooms[own.row * lanes / WARP];
#pragma unroll 4
  for (u32 place = own.at, lane = own.row * lanes % WARP; place < len; place += lanes) {
    const u32 position = room.origin(lane, place);
    writer.write(place, room.element(lane, position), position);
  }
}

KERNEL(sort_network_12, NETWORK_WARPS * WARP, 4, ShortSortParams) { sort_rows<12>(params); }
KERNEL(sort_network_16, NETWORK_WARPS * WARP, 4, ShortSortParams) { sort_rows<16>(params); }
KERNEL(sort_network_20, NETWORK_WARPS * WARP, 4, ShortSortParams) { sort_rows<20>(params); }
KERNEL(sort_network_24, NETWORK_WARPS * WARP, 4, ShortSortParams) { sort_rows<24>(params); }
KERNEL(sort_network_32, NETWORK_WARPS * WARP, 4, ShortSortParams) { sort_rows<32>(params); }
KERNEL(sort_network_40, NETWORK_WARPS * WARP, 4, ShortSortParams) { sort_rows<40>(params); }
KERNEL(sort_network_48, NETWORK_WARPS * WARP, WIDTH == 8 ? 3 : 4, ShortSortParams) { sort_rows<48>(params); }
KERNEL(sort_network_64, NETWORK_WARPS * WARP, WIDTH == 8 ? 2 : 3, ShortSortParams) { sort_rows<64>(params); }
