// The kernels around the scans: taking queries in, and tightening and sharpening their shortlists.
#include <algorithm>

#include "dense/cuda/hits.cuh"
#include "dense/cuda/points.cuh"

namespace nearwise::cuda {
namespace {

/// Reads host memory directly, in its own order. That saves a copy, which costs as much as a launch.
__global__ void begin(const Batch batch, const BatchMemory host) {
  const std::size_t thread = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::size_t threads = std::size_t{gridDim.x} * blockDim.x;
  const std::uint32_t padded = batch.padded_queries();
  const std::uint32_t quads = fours_of(batch);

  for (std::size_t query = thread; query < padded; query += threads) {
    if (query >= batch.queries) {
      batch.gates[query] = shut_gate();
      continue;
    }
    const QueryBound bound = batch.bounds[query] = host.bounds[query];
    batch.gates[query] = device_gate(batch.measure, bound);
    batch.counts[query] = batch.judged[query] = 0;
  }
  const std::uint32_t all_quads = batch.steps * 8;
  for (std::size_t i = thread; host.strips != nullptr && i < std::size_t{padded} * all_quads; i += threads) {
    const std::size_t strip = i / kStripRows / all_quads;
    const std::size_t quad = i / kStripRows % all_quads;
    const std::size_t query = strip * kStripRows + i % kStripRows;
    const bool present = query < batch.queries && quad < quads;
    batch.codes[(query / 8 * all_quads / 4 + quad / 4) * kWarp + query % 8 * 4 + quad % 4] =
        present ? host.strips[(strip * (quads + 2) + quad) * kStripRows + i % kStripRows] ^ kQuadBias : 0;
  }
  for (std::size_t i = thread; host.points != nullptr && i < std::size_t{batch.queries} * quads; i += threads) {
    reinterpret_cast<float4*>(batch.points)[i] = reinterpret_cast<const float4*>(host.points)[i];
  }
}

/// Integers in the order of the floats. It is its own inverse.
__device__ int ordered(int bits) { return bits < 0 ? bits ^ 0x7FFFFFFF : bits; }

/// A level that at least `rank` of the candidates likely reach, and hardly more. The whole block calls it.
__device__ float likely_level(const DeviceCandidate* candidates, std::uint32_t count, std::uint32_t rank) {
  constexpr int kMostHalvings = 32;
  __shared__ int lowest;
  __shared__ int highest;
  __shared__ std::uint32_t tallies[kMostHalvings];
  if (threadIdx.x < kMostHalvings) tallies[threadIdx.x] = 0;
  if (threadIdx.x == 0) lowest = INT_MAX, highest = INT_MIN;
  __syncthreads();

  const auto key = [&](std::uint32_t i) { return ordered(__float_as_int(candidates[i].likely)); };
  int low = INT_MAX;
  int high = INT_MIN;
  for (std::uint32_t i = threadIdx.x; i < count; i += blockDim.x) low = min(low, key(i)), high = max(high, key(i));
  low = __reduce_min_sync(kAllLanes, low);
  high = __reduce_max_sync(kAllLanes, high);
  if (lane_id() == 0) atomicMin(&lowest, low), atomicMax(&highest, high);
  __syncthreads();

  low = lowest;
  high = highest;
  for (int halving = 0; low < high; ++halving) {
    const auto middle = static_cast<int>((std::int64_t{low} + high + 1) >> 1);
    std::uint32_t reached = 0;
    for (std::uint32_t i = threadIdx.x; i < count; i += blockDim.x) reached += key(i) >= middle ? 1 : 0;
    reached = __reduce_add_sync(kAllLanes, reached);
    if (lane_id() == 0) atomicAdd(&tallies[halving], reached);
    __syncthreads();
    reached = tallies[halving];
    if (reached < rank) {
      high = middle - 1;
    } else {
      low = middle;
      if (reached <= rank + rank / 32) break;
    }
  }
  // The lowest key from there up is as safe, and may be much higher.
  high = INT_MAX;
  for (std::uint32_t i = threadIdx.x; i < count; i += blockDim.x) high = key(i) >= low ? min(high, key(i)) : high;
  high = __reduce_min_sync(kAllLanes, high);
  __syncthreads();
  if (lane_id() == 0) atomicMin(&highest, high);
  __syncthreads();
  return __int_as_float(ordered(highest));
}

/// A block for each query.
__global__ void tighten(const Batch batch, const Segment segment, std::uint32_t rank, float caution, Outcome* outcomes,
                        std::uint32_t* rows) {
  __shared__ std::uint32_t kept;
  const std::uint32_t query = blockIdx.x;
  const std::uint32_t count = batch.counts[query];
  QueryBound bound = batch.bounds[query];
  if (count > batch.capacity) {
    if (threadIdx.x == 0) batch.gates[query] = shut_gate();
    if (threadIdx.x == 0 && outcomes != nullptr) outcomes[query] = {bound.level, count};
    return;
  }

  DeviceCandidate* candidates = batch.candidates + std::size_t{query} * batch.capacity;
  for (std::uint32_t i = batch.judged[query] + threadIdx.x; i < count; i += blockDim.x) {
    const uint2 listed = *reinterpret_cast<const uint2*>(candidates + i);
    DeviceCandidate candidate{__uint_as_float(listed.x), listed.y};
    if (batch.measure.floats) {
      judge_by_floats(batch.measure, bound, segment.lengths[candidate.row], candidate);
    } else {
      const RowTerms terms =
          StripLayout(batch.measure.columns).terms(segment.strips, candidate.row - segment.first_row);
      judge_by_codes(batch.measure, bound, terms, caution, candidate);
    }
    candidates[i] = candidate;
  }
  if (threadIdx.x == 0) kept = 0;
  __syncthreads();

  if (count >= rank) bound.level = fmax(bound.level, double{likely_level(candidates, count, rank)});
  const DeviceGate gate = device_gate(batch.measure, bound);

  // In place: no candidate moves past those that have been read.
  for (std::uint32_t first = 0; first < count; first += blockDim.x) {
    const bool present = first + threadIdx.x < count;
    const DeviceCandidate candidate = present ? candidates[first + threadIdx.x] : DeviceCandidate{};
    __syncthreads();
    if (present && passes(candidate.estimate, candidate.error, gate)) candidates[atomicAdd(&kept, 1)] = candidate;
  }
  __syncthreads();

  if (threadIdx.x == 0) {
    batch.counts[query] = batch.judged[query] = kept;
    batch.bounds[query].level = bound.level;
    batch.gates[query] = gate;
    if (outcomes != nullptr) outcomes[query] = {bound.level, kept};
  }
  for (std::uint32_t i = threadIdx.x; outcomes != nullptr && i < kept; i += blockDim.x) {
    rows[std::size_t{query} * batch.capacity + i] = candidates[i].row;
  }
}

/// A block for each query, and a warp for each of its candidates in turn.
__global__ void sharpen(const Batch batch, const Segment segment) {
  const std::uint32_t query = blockIdx.x;
  const std::uint32_t count = batch.counts[query];
  if (count > batch.capacity) return;
  if (threadIdx.x == 0) batch.judged[query] = 0;
  DeviceCandidate* candidates = batch.candidates + std::size_t{query} * batch.capacity;
  const float4* asked = point_at(batch.points, query, batch);
  for (std::uint32_t i = threadIdx.x / kWarp; i < count; i += blockDim.x / kWarp) {
    const float4* row = point_at(segment.points, candidates[i].row, batch);
    float sum = 0;
#pragma unroll 4
    for (std::uint32_t four = lane_id(); four < fours_of(batch); four += kWarp) {
      sum = add_terms(batch.measure.dot, sum, __ldg(asked + four), __ldg(row + four));
    }
    for (std::uint32_t distance = kWarp / 2; distance > 0; distance /= 2)
      sum += __shfl_xor_sync(kAllLanes, sum, distance);
    if (lane_id() == 0) candidates[i].estimate = float_estimate(batch.measure.dot, sum);
  }
}

/// A few queries get large blocks, to be done soon; many get small ones, to be done together.
unsigned threads_for_each(const Card& card, const Batch& batch) {
  const std::size_t fair_share = std::size_t{2048} * card.processors / batch.queries;
  return static_cast<unsigned>(std::clamp<std::size_t>(fair_share / kWarp * kWarp, kWarp, 512));
}

}  // namespace

void launch_begin(const Card& card, const Batch& batch, const BatchMemory& host) {
  constexpr unsigned kThreads = 256;
  const std::size_t words = std::size_t{batch.padded_queries()} * batch.steps * 8;
  const auto blocks = static_cast<unsigned>(std::min(ceil_div(words, kThreads), std::size_t{8} * card.processors));
  begin<<<blocks, kThreads, 0, card.stream>>>(batch, host);
}

void launch_tighten(const Card& card, const Batch& batch, const Segment& segment, std::uint32_t rank, float caution,
                    Outcome* outcomes, std::uint32_t* rows) {
  tighten<<<batch.queries, threads_for_each(card, batch), 0, card.stream>>>(batch, segment, rank, caution, outcomes,
                                                                            rows);
}

void launch_sharpen(const Card& card, const Batch& batch, const Segment& segment) {
  sharpen<<<batch.queries, std::max(threads_for_each(card, batch), 4 * kWarp), 0, card.stream>>>(batch, segment);
}

}  // namespace nearwise::cuda
