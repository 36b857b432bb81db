// The coded scan by mma.sync, for every card and width.
//
// A lane of the instruction's first operand is four columns of one row, which is a word of a strip. So rows go from
// global memory straight to the tensor cores, in 16-byte loads, with no shared memory between. Lane 4g + t holds quads
// t and t + 4 of each step for rows 4g to 4g + 3 of each half of the strip, and gets their sums for queries 2t and
// 2t + 1 of each block of eight.
#include <algorithm>

#include "dense/cuda/hits.cuh"

namespace nearwise::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kLaneRows = 8;

__device__ __forceinline__ void multiply(int (&sums)[4], const std::uint32_t* low, const std::uint32_t* high,
                                         std::uint32_t query_low, std::uint32_t query_high) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(low[0] ^ kQuadBias), "r"(low[1] ^ kQuadBias), "r"(high[0] ^ kQuadBias), "r"(high[1] ^ kQuadBias),
        "r"(query_low), "r"(query_high));
}

/// A lane's eight words of a line. `first` is the address of the first.
__device__ __forceinline__ void load_rows(const std::uint32_t* first, bool present, std::uint32_t (&words)[kLaneRows]) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const uint4 four = present ? __ldg(reinterpret_cast<const uint4*>(first + half * kStripRows / 2)) : uint4{};
    words[4 * half] = four.x;
    words[4 * half + 1] = four.y;
    words[4 * half + 2] = four.z;
    words[4 * half + 3] = four.w;
  }
}

template <int kBlocks>
__global__ void __launch_bounds__(kWarps* kWarp)
    mma_scan(const __grid_constant__ Batch batch, const Segment segment, const Stage stage) {
  // Few queries leave registers for more loads in flight.
  constexpr int kStepsAtOnce = kBlocks == 1 ? 4 : kBlocks == 4 ? 2 : 1;
  __shared__ Hits::Storage storage[kWarps];
  Hits hits(storage[threadIdx.x / kWarp], batch);
  const std::uint32_t g = lane_id() / 4;
  const std::uint32_t t = lane_id() % 4;
  const std::uint32_t tiles = (batch.queries + 8 * kBlocks - 1) / (8 * kBlocks);

  // Neighbouring warps take the same strip for different queries, and so share it in the cache.
  for (std::size_t job = std::size_t{blockIdx.x} * kWarps + threadIdx.x / kWarp; job < std::size_t{stage.count} * tiles;
       job += std::size_t{gridDim.x} * kWarps) {
    const std::uint32_t strip = stage.strip(static_cast<std::uint32_t>(job / tiles));
    const std::uint32_t first_query = static_cast<std::uint32_t>(job % tiles) * 8 * kBlocks;
    const std::uint32_t* rows = segment.strips + std::size_t{strip} * (segment.quads + 2) * kStripRows + 4 * g;
    const std::uint32_t* queries = batch.codes + std::size_t{first_query} * batch.steps * 8 + lane_id();

    std::uint32_t offsets[kLaneRows];
    std::uint32_t scales[kLaneRows];
    load_rows(rows + segment.quads * kStripRows, true, offsets);
    load_rows(rows + (segment.quads + 1) * kStripRows, true, scales);

    int sums[kBlocks][kLaneRows / 2][4] = {};
    for (std::uint32_t first_step = 0; first_step < batch.steps; first_step += kStepsAtOnce) {
      std::uint32_t words[2 * kStepsAtOnce][kLaneRows];
#pragma unroll
      for (int half = 0; half < 2 * kStepsAtOnce; ++half) {
        const std::uint32_t quad = 8 * first_step + 4 * half + t;
        load_rows(rows + quad * kStripRows, quad < segment.quads, words[half]);
      }
#pragma unroll
      for (int i = 0; i < kStepsAtOnce; ++i) {
        if (first_step + i >= batch.steps) break;
#pragma unroll
        for (int block = 0; block < kBlocks; ++block) {
          const std::uint32_t* codes = queries + (block * batch.steps + first_step + i) * 2 * kWarp;
          const std::uint32_t low = __ldg(codes);
          const std::uint32_t high = __ldg(codes + kWarp);
#pragma unroll
          for (int pair = 0; pair < kLaneRows / 2; ++pair) {
            multiply(sums[block][pair], words[2 * i] + 2 * pair, words[2 * i + 1] + 2 * pair, low, high);
          }
        }
      }
    }

    const std::uint32_t first_row = segment.first_row + strip * kStripRows + 4 * g;
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) {
      const std::uint32_t query = first_query + 8 * block + 2 * t;
      const DeviceGate gates[2] = {load_gate(batch.gates + query), load_gate(batch.gates + query + 1)};
      const auto terms = [&](int i) { return RowTerms{__uint_as_float(offsets[i / 2]), scales[i / 2]}; };
      float estimates[16];
#pragma unroll
      for (int i = 0; i < 16; ++i) estimates[i] = code_estimate(sums[block][i / 4][i % 4], terms(i), gates[i % 2]);
      hits.test(
          estimates, [&](int i) { return passes(estimates[i], terms(i).error(), gates[i % 2]); },
          [&](std::uint32_t i) {
            return Place{query + i % 2, first_row + i / 2 % 4 + i / 8 * 32};
          });
    }
  }
  hits.flush();
}

}  // namespace

void launch_mma_scan(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage, int width) {
  const std::size_t jobs = stage.count * ceil_div(batch.queries, width);
  // Enough blocks that the last ones to finish leave little of the card idle.
  const auto blocks = static_cast<unsigned>(std::min(ceil_div(jobs, kWarps), std::size_t{128} * card.processors));
  const auto kernel = width == 8 ? mma_scan<1> : width == 32 ? mma_scan<4> : mma_scan<8>;
  kernel<<<blocks, kWarps * kWarp, 0, card.stream>>>(batch, segment, stage);
}

}  // namespace nearwise::cuda
