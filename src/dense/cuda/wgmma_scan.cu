// The coded scan for large batches on Hopper.
//
// A block keeps as many queries as fit in shared memory, for its whole life. Each of its warp groups streams strips of
// its own from global memory into registers, so there is no barrier after the start, and while one group tests its
// sums, another has the tensor cores. Lane 4g + t of warp w holds rows 16w + 2g and the next.
#include <algorithm>

#include "dense/cuda/hits.cuh"
#include "dense/cuda/wgmma.cuh"

namespace nearwise::cuda {
namespace {

constexpr std::uint32_t kGroupThreads = 4 * kWarp;
/// Of the 227 KB that a block can have, the rest is for hits.
constexpr std::size_t kSharedBytes = 214 << 10;

/// A row is multiplied in chunks of `kSteps` steps, for tiles of `kHalves` x 128 queries. A row of one chunk stays in
/// registers for all of the block's tiles; for a longer one the block has a single tile, as wide as registers allow.
template <int kStepsInChunk, int kHalvesInTile, int kWarpGroups>
struct Tiling {
  static constexpr int kSteps = kStepsInChunk;
  static constexpr int kHalves = kHalvesInTile;
  static constexpr int kGroups = kWarpGroups;
  static constexpr int kTileQueries = kHalves * wgmma::kQueries;
};

struct Shares {
  std::uint32_t chunks;
  std::uint32_t tiles;       // For each block.
  std::uint32_t query_sets;  // So many blocks cover the batch once.
};

template <class T>
__global__ void __launch_bounds__(T::kGroups* kGroupThreads, 1)
    wgmma_scan(const __grid_constant__ Batch batch, const Segment segment, const Stage stage, const Shares shares) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(128) uint4 codes[];
  __shared__ Hits::Storage storage[4 * T::kGroups];
  const std::uint32_t queries = shares.tiles * T::kTileQueries;
  const std::uint32_t first_query = blockIdx.x % shares.query_sets * queries;
  const std::uint32_t padded = (batch.queries + kQueryPadding - 1) / kQueryPadding * kQueryPadding;
  // In 16-byte units, eight queries take 16 for each step.
  const std::uint32_t stride = shares.chunks * T::kSteps * 16;
  auto* gates = reinterpret_cast<DeviceGate*>(codes + queries / 8 * stride);

  for (std::uint32_t i = threadIdx.x; i < queries / 8 * stride; i += blockDim.x) {
    const std::uint32_t eight = first_query / 8 + i / stride;
    const bool present = 8 * eight < padded && i % stride < batch.steps * 16;
    codes[i] = present ? __ldg(reinterpret_cast<const uint4*>(batch.codes) + eight * batch.steps * 16 + i % stride) : uint4{};
  }
  for (std::uint32_t i = threadIdx.x; i < queries; i += blockDim.x) {
    gates[i] = first_query + i < padded ? batch.gates[first_query + i] : shut_gate();
  }
  wgmma::publish_shared();
  __syncthreads();

  Hits hits(storage[threadIdx.x / kWarp], batch);
  const std::uint32_t t = lane_id() % 4;
  const std::uint32_t row_in_strip = threadIdx.x % kGroupThreads / 4 * 2;
  // The shuffle tells the compiler that a warp's lanes all agree.
  const std::uint32_t first = blockIdx.x / shares.query_sets * T::kGroups + __shfl_sync(kAllLanes, threadIdx.x / kGroupThreads, 0);
  const std::uint32_t every = gridDim.x / shares.query_sets * T::kGroups;
  const std::uint32_t tiles = min(shares.tiles, (batch.queries - first_query + T::kTileQueries - 1) / T::kTileQueries);
  const std::uint64_t first_tile = wgmma::describe(codes, stride * 16);

  const auto rows_of = [&](std::uint32_t index) {
    return segment.strips + std::size_t{stage.strip(index)} * (segment.quads + 2) * kStripRows + row_in_strip;
  };
  const auto load_line = [](const std::uint32_t* rows, std::uint32_t line) {
    return __ldg(reinterpret_cast<const uint2*>(rows + line * kStripRows));
  };
  // Each chunk is fetched while the one before it is multiplied.
  uint2 next[2 * T::kSteps];
  const auto fetch = [&](const std::uint32_t* rows, std::uint32_t chunk) {
#pragma unroll
    for (int half = 0; half < 2 * T::kSteps; ++half) {
      // Past the last quad the queries are zero, so any word will do.
      next[half] = load_line(rows, min(chunk * T::kSteps * 8 + 4 * half + t, segment.quads));
    }
  };

  if (first >= stage.count) return;
  const std::uint32_t* rows = rows_of(first);
  fetch(rows, 0);
  int sums[T::kHalves][wgmma::kSums] = {};
  std::uint32_t words[4 * T::kSteps];
  for (std::uint32_t index = first; index < stage.count; index += every) {
    const std::uint32_t* next_rows = rows_of(min(index + every, stage.count - 1));
    const uint2 offsets = load_line(rows, segment.quads);
    const uint2 scales = load_line(rows, segment.quads + 1);
    const RowTerms terms[2] = {{__uint_as_float(offsets.x), scales.x}, {__uint_as_float(offsets.y), scales.y}};
    const std::uint32_t first_row = segment.first_row + stage.strip(index) * kStripRows + row_in_strip;

    for (std::uint32_t tile = 0; tile < tiles; ++tile) {
      for (std::uint32_t chunk = 0; chunk < shares.chunks; ++chunk) {
        if (tile == 0) {
#pragma unroll
          for (int half = 0; half < 2 * T::kSteps; ++half) {
            words[2 * half] = next[half].x ^ kQuadBias;
            words[2 * half + 1] = next[half].y ^ kQuadBias;
          }
          const bool last = chunk + 1 == shares.chunks;
          fetch(last ? next_rows : rows, last ? 0 : chunk + 1);
        }
        const std::uint64_t corner = first_tile + tile * T::kTileQueries / 8 * stride + chunk * T::kSteps * 16;
        wgmma::pin(words);
#pragma unroll
        for (auto& half : sums) wgmma::pin(half);
        wgmma::start();
#pragma unroll
        for (int step = 0; step < T::kSteps; ++step) {
#pragma unroll
          for (int half = 0; half < T::kHalves; ++half) {
            wgmma::multiply(sums[half], words + 4 * step, corner + half * wgmma::kQueries / 8 * stride + step * 16,
                            step > 0 || chunk > 0);
          }
        }
        wgmma::finish();
        wgmma::pin(words);
#pragma unroll
        for (auto& half : sums) wgmma::pin(half);
      }

      // Sixteen sums are both rows for two queries in each of four blocks of eight.
#pragma unroll
      for (int part = 0; part < T::kTileQueries / 32; ++part) {
        const std::uint32_t query = tile * T::kTileQueries + 32 * part + 2 * t;
        DeviceGate own[8];
#pragma unroll
        for (int i = 0; i < 8; ++i) own[i] = load_gate(gates + query + i / 2 * 8 + i % 2);
        const auto gate = [&](int i) { return own[i / 4 * 2 + i % 2]; };
        float estimates[16];
#pragma unroll
        for (int i = 0; i < 16; ++i) estimates[i] = code_estimate(sums[part / 4][part % 4 * 16 + i], terms[i / 2 % 2], gate(i));
        hits.test(
            estimates, [&](int i) { return passes(estimates[i], terms[i / 2 % 2].error(), gate(i)); },
            [&](std::uint32_t i) { return Place{first_query + query + i / 4 * 8 + i % 2, first_row + i / 2 % 2}; });
      }
    }
    rows = next_rows;
  }
  hits.flush();
#endif
}

template <class T>
bool launch(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage) {
  const std::size_t chunks = ceil_div(batch.steps, T::kSteps);
  const std::size_t tile_bytes = T::kTileQueries * (chunks * T::kSteps * kStepColumns + sizeof(DeviceGate));
  if (tile_bytes > kSharedBytes) return false;
  const std::size_t all_tiles = ceil_div(batch.queries, T::kTileQueries);
  const std::size_t tiles = ceil_div(all_tiles, ceil_div(all_tiles, chunks == 1 ? kSharedBytes / tile_bytes : 1));
  const std::size_t query_sets = ceil_div(all_tiles, tiles);
  const std::size_t row_sets = std::clamp<std::size_t>(card.processors / query_sets, 1, ceil_div(stage.count, T::kGroups));

  const auto word = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
  cudaFuncSetAttribute(wgmma_scan<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  wgmma_scan<T><<<word(query_sets * row_sets), T::kGroups * kGroupThreads, tiles * tile_bytes, card.stream>>>(
      batch, segment, stage, {word(chunks), word(tiles), word(query_sets)});
  return true;
}

}  // namespace

bool launch_wgmma_scan(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage) {
  const int variant = getenv("V") ? atoi(getenv("V")) : 0;
  if (variant == 1 && batch.steps == 4) return launch<Tiling<4, 2, 2>>(card, batch, segment, stage);
  if (variant == 1 && batch.steps == 7) return launch<Tiling<7, 2, 2>>(card, batch, segment, stage);
  if (variant == 1 && batch.steps == 24) return launch<Tiling<4, 2, 2>>(card, batch, segment, stage);
  // Short rows spend longer in the test than in the multiplication, and want more warps to hide its waits.
  if (variant == 1 && batch.steps <= 2) return launch<Tiling<2, 1, 4>>(card, batch, segment, stage);
  if (batch.steps <= 2) return launch<Tiling<2, 1, 3>>(card, batch, segment, stage);
  if (batch.steps <= 4) return launch<Tiling<4, 1, 3>>(card, batch, segment, stage);
  if (batch.steps <= 7) return launch<Tiling<7, 1, 3>>(card, batch, segment, stage);
  return launch<Tiling<8, 2, 2>>(card, batch, segment, stage) || launch<Tiling<4, 1, 3>>(card, batch, segment, stage);
}

}  // namespace nearwise::cuda
