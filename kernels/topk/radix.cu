// Top-k for any k and any length: radix select across blocks, with results in position order.
//
// A row is cut into segments, one per warp. Where k is a small share of the row, one read first
// keeps each segment's candidates, and the later passes visit only those. A segment whose
// candidates overflow is read again in their place, as are all of them if the guess admitted too
// few, so the result is always exact.
#include "collective/block.cuh"
#include "params/topk.cuh"
#include "select/sample.cuh"

// One warp's segment of one row.
class Segment {
 public:
  // Within this launch's rows, and within the row's blocks.
  u32 row;
  u32 block;
  // Among the segments of all rows.
  u64 index;
  RowSearch& search;
  Row elements;

  DEVICE explicit Segment(const RadixParams& params)
      : row(blockIdx.x / params.blocks_per_row),
        block(blockIdx.x % params.blocks_per_row),
        index(u64(blockIdx.x) * warp_count() + warp_id()),
        search(global<RowSearch>(params.searches)[row]),
        elements(open_row(params.job.source, params.nesting, params.job.first_row + row)
                     .part((u64(block) * warp_count() + warp_id()) * params.segment_len, params.segment_len)),
        params(params) {}

  DEVICE u32& candidate_count() const { return global<u32>(params.candidate_counts)[index]; }
  DEVICE Bits* candidates() const { return global<Bits>(params.candidates) + index * params.capacity; }
  DEVICE u16* candidate_offsets() const { return global<u16>(params.candidate_offsets) + index * params.capacity; }

  // Calls `visit(valid, bits, offset)` on all lanes, in position order, for at least every element
  // that can be among the k. Offsets are only read on request.
  template <bool OFFSETS, class Visit>
  DEVICE void for_each(Visit visit) const {
    constexpr u32 IN_FLIGHT = 8;
    const u32 stored = params.capacity ? candidate_count() : ~0u;
    const bool filtered = stored <= params.capacity && search.passed >= search.found;
    const Row source = filtered ? Row{candidates(), 1, 0, stored} : elements;
    const u32 len = u32(source.len);
#pragma unroll 1
    for (u32 from = 0; from < len; from += IN_FLIGHT * WARP) {
      Bits bits[IN_FLIGHT];
      u32 offsets[IN_FLIGHT];
#pragma unroll
      for (u32 i = 0; i < IN_FLIGHT; ++i) {
        const u32 at = from + i * WARP + lane_id();
        bits[i] = at < len ? source[at] : 0;
        offsets[i] = OFFSETS && filtered && at < len ? candidate_offsets()[at] : at;
      }
#pragma unroll
      for (u32 i = 0; i < IN_FLIGHT; ++i) {
        if (from + i * WARP < len) visit(from + i * WARP + lane_id() < len, bits[i], offsets[i]);
      }
    }
  }

 private:
  const RadixParams& params;
};

// The digits of a key that the search has settled so far.
struct Settled {
  Key mask;
  Key digits;

  DEVICE explicit Settled(const RowSearch& search) : mask(search.mask), digits(search.digits) {}
  DEVICE bool beaten_by(Key key) const { return (key & mask) < digits; }
  DEVICE bool tied_with(Key key) const { return (key & mask) == digits; }
};

// A block per row: starts its search and guesses its cutoff.
KERNEL(radix_start, 1024, 1, RadixParams) {
  follow_previous_kernel();
  const Job& job = params.job;
  const Row row = open_row(job.source, params.nesting, job.first_row + blockIdx.x);
  const u64 found = lesser(job.k, row.len);
  const bool guesses = params.capacity && row.len >= blockDim.x && found < row.len;
  const Cutoff cutoff = guesses ? Sample(row.len, found).guess(job.order, row) : Cutoff::none();
  u64* const histogram = global<u64>(params.histograms) + u64(blockIdx.x) * RADIX_BINS;
  for (u32 bin = threadIdx.x; bin < RADIX_BINS; bin += blockDim.x) histogram[bin] = 0;
  if (threadIdx.x == 0) {
    RowSearch search{};
    search.found = search.wanted = found;
    search.cutoff = cutoff.key;
    search.last_tie = cutoff.last_tie;
    search.done = found == row.len;
    global<RowSearch>(params.searches)[blockIdx.x] = search;
  }
}

// Keeps each segment's candidates, in position order.
KERNEL(radix_filter, 1024, 1, RadixParams) {
  follow_previous_kernel();
  const Segment segment(params);
  const AlignedSpan span(segment.elements);
  const Filter filter(params.job.order, {Key(segment.search.cutoff), segment.search.last_tie}, segment.elements, span);
  u32 count = 0;
#pragma unroll 1
  for (u32 from = 0; from < span.end; from += TILE_LEN) {
    const Tile tile(span, from);
    u32 waiting = filter.passing(tile);
    if (!any_lane(waiting)) continue;
    // Position order is by vector, then by lane. One scan serves all vectors, 16 bits for each.
    u64 own = 0;
#pragma unroll
    for (u32 vector = 0; vector < LANE_VECTORS; ++vector) own |= u64(__popc(waiting & VECTOR_MASK << vector * VECTOR_LEN)) << 16 * vector;
    const u64 through = warp_running_sum(own);
    const u64 vectors_through = from_lane(through, WARP - 1) * 0x0001000100010001ull;
    u64 slots = (vectors_through << 16) + through - own;
    const u32 first = count;
    count += u32(vectors_through >> 48);
    if (count > params.capacity) continue;
    for (; waiting; waiting &= waiting - 1) {
      const u32 element = lowest_bit(waiting), field = 16 * (element / VECTOR_LEN);
      const u32 slot = first + u16(slots >> field);
      slots += 1ull << field;
      segment.candidates()[slot] = narrow(tile.pick(element));
      segment.candidate_offsets()[slot] = tile.offset(element) - span.begin;
    }
  }
  if (lane_id() == 0) {
    segment.candidate_count() = count;
    if (count) atomicAdd(&segment.search.passed, u64(count));
  }
}

// Settles the digit at `params.shift` of each row's k-th key.
KERNEL(radix_digit, 1024, 1, RadixParams) {
  __shared__ u64 totals[RADIX_BINS];
  u32* const counts = reinterpret_cast<u32*>(totals);
  for (u32 bin = threadIdx.x; bin < RADIX_BINS; bin += blockDim.x) counts[bin] = 0;
  follow_previous_kernel();
  const Segment segment(params);
  RowSearch& search = segment.search;
  if (search.done) return;
  const Keys key_of(params.job.order);
  const Settled settled(search);
  __syncthreads();
  segment.for_each<false>([&](bool valid, Bits bits, u32) {
    const Key key = key_of(widen(bits));
    if (valid && settled.tied_with(key)) atomicAdd(&counts[(key ^ settled.digits) >> params.shift], 1u);
  });
  __syncthreads();
  u64* const histogram = global<u64>(params.histograms) + u64(segment.row) * RADIX_BINS;
  for (u32 bin = threadIdx.x; bin < RADIX_BINS; bin += blockDim.x) {
    if (counts[bin]) atomicAdd(&histogram[bin], u64(counts[bin]));
  }
  if (!is_last_block(&search.arrivals, params.blocks_per_row)) return;

  for (u32 bin = threadIdx.x; bin < RADIX_BINS; bin += blockDim.x) totals[bin] = atomicExch(&histogram[bin], 0ull);
  __syncthreads();
  if (warp_id() != 0) return;
  const u64 wanted = search.wanted;
  const Bin<u64> bin = warp_find_bin<RADIX_BINS>(totals, wanted);
  if (lane_id() != 0) return;
  search.mask = ~Key(0) << params.shift;
  search.digits = settled.digits | Key(bin.index) << params.shift;
  search.wanted = wanted - bin.before;
  search.done = bin.inside == search.wanted;
}

// Per row: the count of better keys before each block, then the same for ties.
DEVICE u64* block_counts(const RadixParams& params, const Segment& segment, bool ties) {
  return global<u64>(params.block_counts) + (2 * u64(segment.row) + ties) * params.blocks_per_row;
}

// Counts the better keys and the ties that come before each segment.
KERNEL(radix_count, 1024, 1, RadixParams) {
  follow_previous_kernel();
  const Segment segment(params);
  const Keys key_of(params.job.order);
  const Settled settled(segment.search);
  u64 own = 0;
  segment.for_each<false>([&](bool valid, Bits bits, u32) {
    const Key key = key_of(widen(bits));
    if (valid) own += u64(settled.tied_with(key)) << 32 | settled.beaten_by(key);
  });
  const Prefix<u64> prefix = block_prefix(own);
  if (lane_id() == 0) global<u64>(params.segment_counts)[segment.index] = prefix.before;
  if (threadIdx.x < 2) block_counts(params, segment, threadIdx.x)[segment.block] = u32(prefix.total >> 32 * threadIdx.x);
  if (!is_last_block(&segment.search.arrivals, params.blocks_per_row)) return;
#pragma unroll 1
  for (u32 ties = 0; ties < 2; ++ties) block_scan_in_place(block_counts(params, segment, ties), params.blocks_per_row);
}

// Writes the better keys and the first ties to `params.selected`, and pads the job's own outputs.
KERNEL(radix_write, 1024, 1, RadixParams) {
  follow_previous_kernel();
  const Job& job = params.job;
  const Segment segment(params);
  const Keys key_of(params.job.order);
  const Settled settled(segment.search);
  const u64 wanted = segment.search.wanted, found = segment.search.found;
  const u64 in_block = global<u64>(params.segment_counts)[segment.index];
  const u64 ties_before = block_counts(params, segment, true)[segment.block] + (in_block >> 32);
  u64 place = block_counts(params, segment, false)[segment.block] + u32(in_block) + lesser(ties_before, wanted);
  i32 ties_left = i32(lesser(wanted - lesser(ties_before, wanted), u64(params.segment_len)));

  const RowWriter writer(params.selected, params.nesting, job.first_row + segment.row);
  segment.for_each<true>([&](bool valid, Bits bits, u32 offset) {
    const Key key = key_of(widen(bits));
    const bool tied = valid && settled.tied_with(key);
    const u32 ties = ballot(tied);
    const bool taken = (valid && settled.beaten_by(key)) || (tied && i32(lanes_before(ties)) < ties_left);
    const u32 takers = ballot(taken);
    if (taken) writer.write(place + lanes_before(takers), bits, segment.elements.start + offset);
    place += __popc(takers);
    ties_left -= __popc(ties);
  });

  if (found == job.k) return;
  const RowWriter padder(job.sink, params.nesting, job.first_row + segment.row);
  const u64 threads = u64(params.blocks_per_row) * blockDim.x;
  for (u64 at = found + u64(segment.block) * blockDim.x + threadIdx.x; at < job.k; at += threads) padder.pad(at);
}
