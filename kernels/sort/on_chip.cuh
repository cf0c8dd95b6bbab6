// A block sorts one or several pieces of rows in shared memory.
//
// It tries to spread their keys over bins. Where that fails, or few bits tell the keys apart, it
// runs radix passes from the lowest digit over those bits, and a last pass that parts the pieces.
#pragma once
#include "sort/plane.cuh"
#include "sort/spread.cuh"

// A key's tag holds where in the tile it came from, and below that its element's sign.
constexpr u32 TAG_SIGN = 1 << 16;
constexpr u32 TAG_SHIFT = 17;
// Up to this many passes cost no more than spreading.
constexpr u32 FEW_PASSES = 2;

struct Piece {
  u64 row;
  Row elements;
  // Where its least element goes in the sink's row, and where it lies in the tile.
  u64 first_place;
  u32 base;
  // Whether each element shares 8 bytes with its position.
  bool is_paired;
};

class ChipSort {
 public:
  // Shared memory holds keys or counters, then the tags, then any `positions`, which are 4 bytes wide.
  DEVICE ChipSort(const SortJob& job, const Nesting& nesting, const Operand& positions, TileLayout layout, u32 pieces,
                  u32 pitch)
      : job(job),
        nesting(nesting),
        positions(positions),
        tile{dynamic_shared<Key>(), dynamic_shared<u32>() + layout.key_bytes / 4, pieces, pitch},
        carried(tile.tags + layout.len) {}

  // `each_piece(visit)` calls `visit(piece, team)` for the pieces that this thread helps with.
  template <class EachPiece>
  DEVICE void run(EachPiece each_piece) {
    Key uneven = 0;
    bool has_gaps = false;
    each_piece([&](const Piece& piece, Team team) {
      load(piece, team, uneven);
      has_gaps |= u32(piece.elements.len) < tile.pitch;
    });
    close_copies();
    tile.range = block_range(tile.range);
    if (has_gaps) {
      each_piece([&](const Piece& piece, Team team) {
#pragma unroll 1
        for (u32 at = u32(piece.elements.len) + team.member; at < tile.pitch; at += team.size)
          pad(piece.base + at, piece.base + at);
      });
    }
    __syncthreads();
    if (tile.range.least < tile.range.most) sort(uneven);

    await_copies();
    __syncthreads();
    each_piece([&](const Piece& piece, Team team) {
      if (job.sink.values.width) write_values(piece, team);
      if (!job.sink.indices.width) return;
      if (positions.width) {
        write_indices(piece, team, [&](u32 from) { return carried[from]; });
      } else {
        write_indices(piece, team, [&](u32 from) { return piece.elements.start + (from - piece.base); });
      }
    });
  }

 private:
  const SortJob& job;
  const Nesting& nesting;
  const Operand& positions;
  TaggedKeys tile;
  u32* carried;

  // `uneven` gathers bits, of which the lowest is no higher than any in which two keys differ.
  DEVICE void load(const Piece& piece, Team team, Key& uneven) {
    const Keys key_of(job.order);
    const auto keep = [&](u32 at, Bits bits) {
      const Key key = key_of(widen(bits));
      tile.range.include(key);
      uneven |= key ^ Key(job.order.origin);
      tile.keys[piece.base + at] = key;
      tile.tags[piece.base + at] = (2 * (piece.base + at) + (bits >> (8 * WIDTH - 1))) * TAG_SIGN;
    };
    const u32 len = piece.elements.len;
    if (WIDTH == 4 && piece.is_paired) {
      team.walk_pairs<THREAD_ITEMS>(piece.elements.first, len, [&](u32 at, Bits bits, u32 position) {
        keep(at, bits);
        carried[piece.base + at] = position;
      });
      return;
    }
    if (positions.width)
      team.stage(carried + piece.base, Plane(positions, nesting, piece.row, piece.elements.start), len);
    const Plane elements(piece.elements);
    team.walk<THREAD_ITEMS>(len, [&](u32 at) { return load_global(elements.at<Bits>(at)); }, keep);
  }

  // Padding equals the greatest key and lies behind it, so it stays behind it.
  DEVICE void pad(u32 at, u32 origin) const {
    tile.keys[at] = tile.range.most;
    tile.tags[at] = origin << TAG_SHIFT;
  }

  DEVICE void sort(Key uneven) const {
    const u32 lowest = block_range(Range<u32>{bit_length(Key(uneven & -uneven)) - 1}).least;
    const u32 end = bit_length(Key(tile.range.most - tile.range.least));
    const u32 last = tile.pieces > 1 ? end + DIGIT_BITS : end;
    if (last - lowest > FEW_PASSES * DIGIT_BITS && sort_by_spreading(tile)) return;

    const Share<THREAD_QUADS> share(tile.len());
    if (const u32 at = tile.len() + threadIdx.x; at < share.padded_len) pad(at, tile.len() - 1);
    __syncthreads();
#pragma unroll 1
    for (u32 shift = lowest; shift < last; shift += DIGIT_BITS) {
      Ranking ranking(share, tile.keys);
      Key own[THREAD_ITEMS] = {};
      share.read(tile.keys, [&](u32 item, Key key) { own[item] = key; });
      if (shift < end) {
        share.each([&](u32 item) { ranking.set_digit(item, u32((own[item] - tile.range.least) >> shift) % DIGITS); });
      } else {
        const PieceFinder piece_of(tile);
        share.read(tile.tags, [&](u32 item, u32 tag) { ranking.set_digit(item, piece_of(tag >> TAG_SHIFT)); });
      }
      ranking.count([](u32) {});
      ranking.settle();
      ranking.scatter(tile.keys, [&](u32 item) { return own[item]; });
      ranking.permute(tile.tags);
      __syncthreads();
    }
  }

  DEVICE void write_values(const Piece& piece, Team team) const {
    const Keys key_of(job.order);
    const Plane values(job.sink.values, nesting, piece.row, piece.first_place);
    const auto recover = [&](u32 at, Bits& bits) {
      return key_of.recover(tile.keys[piece.base + at], tile.tags[piece.base + at] & TAG_SIGN, bits);
    };
    bool recovered = true;
    team.walk<4>(
        piece.elements.len,
        [&](u32 at) {
          Bits bits;
          recovered &= recover(at, bits);
          return bits;
        },
        [&](u32 at, Bits bits) { values.store(at, bits); });
    if (recovered) return;
#pragma unroll 1
    for (u32 at = team.member; at < u32(piece.elements.len); at += team.size) {
      if (Bits bits; !recover(at, bits))
        values.store(at, piece.elements[(tile.tags[piece.base + at] >> TAG_SHIFT) - piece.base]);
    }
  }

  template <class Position>
  DEVICE void write_indices(const Piece& piece, Team team, Position position) const {
    const Plane indices(job.sink.indices, nesting, piece.row, piece.first_place);
    with_index_type(job.sink.indices.width, [&](auto zero) {
      using Index = decltype(zero);
      team.walk<4>(
          piece.elements.len, [&](u32 at) { return Index(position(tile.tags[piece.base + at] >> TAG_SHIFT)); },
          [&](u32 at, Index index) { indices.store(at, index); });
    });
  }
};
