// The scan over float32 points, for few dimensions and for rows that codes cannot tell apart.
#include <algorithm>

#include "dense/cuda/hits.cuh"
#include "dense/cuda/points.cuh"

namespace nearwise::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kTileQueries = 16;

/// A warp takes a strip for 16 queries. Each lane has two of the rows, and all lanes read each query together.
/// Rows of at most four columns are `kNarrow`, and for them the queries stay in registers.
template <bool kDot, bool kNarrow>
__global__ void __launch_bounds__(kWarps* kWarp)
    float_scan(const __grid_constant__ Batch batch, const Segment segment, const Stage stage) {
  __shared__ Hits::Storage storage[kWarps];
  Hits hits(storage[threadIdx.x / kWarp], batch);
  const std::uint32_t first_query = (blockIdx.x * kWarps + threadIdx.x / kWarp) * kTileQueries;
  if (first_query >= batch.queries) return;
  const std::uint32_t fours = kNarrow ? 1 : fours_of(batch);
  const float4* queries = point_at(batch.points, first_query, batch);
  const std::uint32_t last_query = batch.queries - 1 - first_query;
  DeviceGate gates[kTileQueries];
  float4 first_fours[kTileQueries];
#pragma unroll
  for (std::uint32_t q = 0; q < kTileQueries; ++q) {
    gates[q] = load_gate(batch.gates + first_query + q);
    if (kNarrow) first_fours[q] = queries[min(q, last_query)];
  }

  for (std::uint32_t index = blockIdx.y; index < stage.count; index += gridDim.y) {
    const std::uint32_t first_row = stage.strip(index) * kStripRows + lane_id();
    const std::uint32_t rows[2] = {min(first_row, segment.rows - 1), min(first_row + kWarp, segment.rows - 1)};
    float sums[kTileQueries][2] = {};
    for (std::uint32_t four = 0; four < fours; ++four) {
      const float4 values[2] = {__ldg(point_at(segment.points, rows[0], batch) + four),
                                __ldg(point_at(segment.points, rows[1], batch) + four)};
#pragma unroll
      for (std::uint32_t q = 0; q < kTileQueries; ++q) {
        const float4 query = kNarrow ? first_fours[q] : __ldg(queries + min(q, last_query) * fours + four);
        sums[q][0] = add_terms(kDot, sums[q][0], query, values[0]);
        sums[q][1] = add_terms(kDot, sums[q][1], query, values[1]);
      }
    }

    const float errors[2] = {kDot ? segment.lengths[rows[0]] : 0, kDot ? segment.lengths[rows[1]] : 0};
    const bool present[2] = {first_row < segment.rows, first_row + kWarp < segment.rows};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const std::uint32_t query = first_query + 8 * half;
      float estimates[16];
#pragma unroll
      for (int i = 0; i < 16; ++i) estimates[i] = float_estimate(kDot, sums[8 * half + i / 2][i % 2]);
      hits.test(
          estimates,
          [&](int i) {
            const DeviceGate& gate = gates[8 * half + i / 2];
            return present[i % 2] & (kDot ? passes(estimates[i], errors[i % 2], gate) : estimates[i] >= gate.cut);
          },
          [&](std::uint32_t i) {
            return Place{query + i / 2, first_row + i % 2 * kWarp};
          });
    }
  }
  hits.flush();
}

}  // namespace

void launch_float_scan(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage) {
  const std::size_t across = ceil_div(batch.queries, kWarps * kTileQueries);
  const std::size_t down = std::min<std::size_t>(ceil_div(std::size_t{64} * card.processors, across), stage.count);
  const bool narrow = batch.measure.columns <= 4;
  const auto kernel = batch.measure.dot ? (narrow ? float_scan<true, true> : float_scan<true, false>)
                                        : (narrow ? float_scan<false, true> : float_scan<false, false>);
  kernel<<<dim3(across, down), kWarps * kWarp, 0, card.stream>>>(batch, segment, stage);
}

}  // namespace nearwise::cuda
