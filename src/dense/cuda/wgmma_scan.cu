// The coded scan for large batches on Hopper.
//
// A block keeps as many queries as fit in shared memory, for its whole life. Each of its warp groups streams strips of
// its own from global memory into registers, so there is no barrier after the start, and while one group tests its
// sums, another has the tensor cores. Lane 4g + t of warp w holds rows 16w + 2g and the next of a strip, and gets
// their sums for queries 2t and 2t + 1 of each block of eight.
#include <algorithm>

#include "dense/cuda/hits.cuh"
#include "dense/cuda/wgmma.cuh"

namespace nearwise::cuda {
namespace {

constexpr std::uint32_t kGroupThreads = 4 * kWarp;
/// Of the 227 KB that a block can have, the rest is for hits.
constexpr std::size_t kSharedBytes = 214 << 10;
constexpr std::size_t kGateBytes = 3 * sizeof(float);

/// A tile is a strip by `kHalves` x 128 queries, and is multiplied in chunks of `kSteps` steps.
///
/// A *whole* row is one chunk, and stays in registers for all of the block's tiles. Most of its time goes to the test,
/// so it wants narrow tiles and many warps. A longer row would come from the L2 cache again for each tile, so there the
/// block has just one, as wide as registers allow.
template <bool kWholeRows, int kStepsInChunk, int kHalvesInTile, int kWarpGroups>
struct Tiling {
  static constexpr bool kWhole = kWholeRows;
  static constexpr int kSteps = kStepsInChunk;
  static constexpr int kHalves = kHalvesInTile;
  static constexpr int kGroups = kWarpGroups;
  static constexpr int kQueries = kHalves * wgmma::kQueries;
};

struct Shares {
  std::uint32_t chunks;
  std::uint32_t tiles;       // For each block.
  std::uint32_t query_sets;  // So many blocks cover the batch once.
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

/// A block's queries, in shared memory. A *part* is 16 of them, and the gates of a lane's four lie side by side.
struct SharedQueries {
  std::uint32_t first;
  std::uint32_t stride;  // 16-byte units of codes for each eight queries.
  uint4* codes;
  float* weights;
  float* slopes;
  float* cuts;

  __device__ SharedQueries(uint4* memory, std::uint32_t first_query, std::uint32_t count, std::uint32_t steps,
                           const Batch& batch)
      : first(first_query),
        stride(16 * steps),
        codes(memory),
        weights(reinterpret_cast<float*>(memory + count / 8 * stride)),
        slopes(weights + count),
        cuts(slopes + count) {
    const std::uint32_t padded = batch.padded_queries();
    for (std::uint32_t i = threadIdx.x; i < count / 8 * stride; i += blockDim.x) {
      const std::uint32_t eight = first / 8 + i / stride;
      const bool present = 8 * eight < padded && i % stride < batch.steps * 16;
      codes[i] = present ? __ldg(reinterpret_cast<const uint4*>(batch.codes) + eight * batch.steps * 16 + i % stride)
                         : uint4{};
    }
    for (std::uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
      const DeviceGate gate = first + i < padded ? batch.gates[first + i] : shut_gate();
      const std::uint32_t place = i / 16 * 16 + i % 8 / 2 * 4 + i % 16 / 8 * 2 + i % 2;
      weights[place] = gate.weight;
      slopes[place] = gate.slope;
      cuts[place] = fminf(gate.cut, kInfinity);  // The test reads sign bits, which a NaN does not set.
    }
    wgmma::publish_shared();
    __syncthreads();
  }

  __device__ __forceinline__ void load_gates(std::uint32_t part, DeviceGate (&gates)[4]) const {
    const auto four = [&](const float* all) { return reinterpret_cast<const float4*>(all)[4 * part + lane_id() % 4]; };
    const float4 weight = four(weights);
    const float4 slope = four(slopes);
    const float4 cut = four(cuts);
    gates[0] = {weight.x, slope.x, cut.x};
    gates[1] = {weight.y, slope.y, cut.y};
    gates[2] = {weight.z, slope.z, cut.z};
    gates[3] = {weight.w, slope.w, cut.w};
  }
};

/// One warp group's way through its share of the stage.
template <class T>
class GroupScan {
  using Words = std::uint32_t[4 * T::kSteps];

 public:
  __device__ GroupScan(const Segment& segment, const Stage& stage, const SharedQueries& queries, Hits& hits)
      : segment_(segment), stage_(stage), queries_(queries), hits_(hits) {}

  __device__ __forceinline__ void run(std::uint32_t first, std::uint32_t every, std::uint32_t tiles,
                                      std::uint32_t chunks) {
    Words waiting;  // For long rows, the chunk after the one being multiplied.
    look_ahead(first);
    fetch_next_strip(T::kWhole ? words_ : waiting);
    for (std::uint32_t index = first; index < stage_.count; index += every) {
      row_ = next_row_;
      terms_[0] = {__uint_as_float(next_offsets_.x), next_scales_.x};
      terms_[1] = {__uint_as_float(next_offsets_.y), next_scales_.y};
      look_ahead(index + every);
      if constexpr (T::kWhole) {
        remove_bias(words_);
        for (std::uint32_t tile = 0; tile < tiles; ++tile) {
          multiply(tile, 0);
          if (tile + 1 == tiles) fetch_next_strip(words_);  // It arrives during the test.
          test(tile);
        }
      } else {
        for (std::uint32_t chunk = 0; chunk + 1 < chunks; ++chunk) {
          remove_bias(waiting);
          fetch(row_, chunk + 1, waiting);
          multiply(0, chunk);
        }
        remove_bias(waiting);
        fetch_next_strip(waiting);
        multiply(0, chunks - 1);
        test(0);
      }
    }
  }

 private:
  [[nodiscard]] __device__ const std::uint32_t* word_of(std::uint32_t row) const {
    return segment_.strips + std::size_t{row / kStripRows} * (segment_.quads + 2) * kStripRows + row % kStripRows;
  }

  [[nodiscard]] __device__ uint2 load_line(std::uint32_t row, std::uint32_t line) const {
    return __ldg(reinterpret_cast<const uint2*>(word_of(row) + line * kStripRows));
  }

  /// Finds the strip at this place of the stage, or its last, and starts it on its way to the L2 cache.
  __device__ __forceinline__ void look_ahead(std::uint32_t index) {
    next_row_ = stage_.strip(min(index, stage_.count - 1)) * kStripRows + threadIdx.x % kGroupThreads / 4 * 2;
    if (threadIdx.x % kGroupThreads == 0) wgmma::prefetch(word_of(next_row_), (segment_.quads + 2) * kStripRows * 4);
  }

  __device__ __forceinline__ void fetch(std::uint32_t row, std::uint32_t chunk, Words& words) const {
#pragma unroll
    for (int half = 0; half < 2 * T::kSteps; ++half) {
      // Past the last quad the queries are zero, so any word will do.
      const uint2 both = load_line(row, min(chunk * T::kSteps * 8 + 4 * half + lane_id() % 4, segment_.quads));
      words[2 * half] = both.x;
      words[2 * half + 1] = both.y;
    }
  }

  __device__ __forceinline__ void fetch_next_strip(Words& words) {
    fetch(next_row_, 0, words);
    next_offsets_ = load_line(next_row_, segment_.quads);
    next_scales_ = load_line(next_row_, segment_.quads + 1);
  }

  __device__ __forceinline__ void remove_bias(const Words& fetched) {
#pragma unroll
    for (int i = 0; i < 4 * T::kSteps; ++i) words_[i] = fetched[i] ^ kQuadBias;
  }

  __device__ __forceinline__ void pin_sums() {
#pragma unroll
    for (auto& sums : sums_) wgmma::pin(sums);
  }

  __device__ __forceinline__ void multiply(std::uint32_t tile, std::uint32_t chunk) {
    const std::uint32_t stride = queries_.stride;
    const std::uint64_t corner =
        wgmma::describe(queries_.codes, 16 * stride) + tile * T::kQueries / 8 * stride + chunk * T::kSteps * 16;
    wgmma::pin(words_);
    pin_sums();
    wgmma::start();
#pragma unroll
    for (int step = 0; step < T::kSteps; ++step) {
#pragma unroll
      for (int half = 0; half < T::kHalves; ++half) {
        wgmma::multiply(sums_[half], words_ + 4 * step, corner + half * wgmma::kQueries / 8 * stride + step * 16,
                        step > 0 || chunk > 0);
      }
    }
    wgmma::finish();
    wgmma::pin(words_);
    pin_sums();
  }

  /// For one of the lane's two rows, and one of its four queries in a part.
  [[nodiscard]] __device__ __forceinline__ int sum(int part, int row, int query) const {
    return sums_[part / 8][part % 8 * 8 + query / 2 * 4 + row * 2 + query % 2];
  }

  /// First finds the parts that may hold a hit, without a branch, in four instructions a pair.
  __device__ __forceinline__ void test(std::uint32_t tile) {
    constexpr int kParts = T::kQueries / 16;
    const float larger_error = fmaxf(terms_[0].error(), terms_[1].error());
    std::uint32_t empty = 0;
#pragma unroll
    for (int part = kParts - 1; part >= 0; --part) {
      DeviceGate gates[4];
      queries_.load_gates(tile * kParts + part, gates);
      std::uint32_t signs = ~0U;
#pragma unroll
      for (int query = 0; query < 4; ++query) {
        const float headroom = fmaf(gates[query].slope, larger_error, -gates[query].cut);
#pragma unroll
        for (int row = 0; row < 2; ++row) {
          signs &= __float_as_uint(NEARWISE_MARGIN(fmaf, static_cast<float>(sum(part, row, query)), terms_[row].step(),
                                                   terms_[row].offset, gates[query].weight, headroom));
        }
      }
      empty = __funnelshift_l(signs, empty, 1);
    }
    empty = __reduce_and_sync(kAllLanes, empty);
    if (empty == (1U << kParts) - 1) return;
    pin_sums();  // Or the compiler would hold on to all of the above, in registers that it does not have.
#pragma unroll
    for (int part = 0; part < kParts; ++part) {
      if ((empty >> part & 1U) == 0) collect(tile * kParts + part, part);
    }
  }

  __device__ __forceinline__ void collect(std::uint32_t part_of_block, int part) {
    DeviceGate gates[4];
    queries_.load_gates(part_of_block, gates);
    float estimates[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) estimates[i] = code_estimate(sum(part, i / 4, i % 4), terms_[i / 4], gates[i % 4]);
    const std::uint32_t query = queries_.first + 16 * part_of_block + lane_id() % 4 * 2;
    hits_.collect(
        estimates,
        [&](int i) {
          return passes(estimates[i], terms_[i / 4].error(), gates[i % 4]) & (gates[i % 4].cut < kInfinity);
        },
        [&](std::uint32_t i) {
          return Place{query + i % 4 / 2 * 8 + i % 2, segment_.first_row + row_ + i / 4};
        });
  }

  const Segment& segment_;
  const Stage& stage_;
  const SharedQueries& queries_;
  Hits& hits_;
  Words words_;
  int sums_[T::kHalves][wgmma::kSums] = {};
  std::uint32_t row_;  // The lane's first.
  RowTerms terms_[2];
  std::uint32_t next_row_;
  uint2 next_offsets_;
  uint2 next_scales_;
};

#endif

template <class T>
__global__ void __launch_bounds__(T::kGroups* kGroupThreads, 1)
    wgmma_scan(const __grid_constant__ Batch batch, const __grid_constant__ Segment segment,
               const __grid_constant__ Stage stage, const Shares shares) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(128) uint4 memory[];
  __shared__ Hits::Storage storage[4 * T::kGroups];
  const std::uint32_t count = shares.tiles * T::kQueries;
  const SharedQueries queries(memory, blockIdx.x % shares.query_sets * count, count,
                              (T::kWhole ? 1 : shares.chunks) * T::kSteps, batch);
  Hits hits(storage[threadIdx.x / kWarp], batch);
  // The shuffle tells the compiler that a warp's lanes all agree.
  const std::uint32_t group =
      blockIdx.x / shares.query_sets * T::kGroups + __shfl_sync(kAllLanes, threadIdx.x / kGroupThreads, 0);
  const std::uint32_t groups = gridDim.x / shares.query_sets * T::kGroups;
  const std::uint32_t tiles = min(shares.tiles, (batch.queries - queries.first + T::kQueries - 1) / T::kQueries);
  GroupScan<T>(segment, stage, queries, hits).run(group, groups, tiles, shares.chunks);
  hits.flush();
#else
  __trap();
#endif
}

template <class T>
bool launch(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage) {
  const std::size_t chunks = ceil_div(batch.steps, T::kSteps);
  const std::size_t tile_bytes = T::kQueries * (chunks * T::kSteps * kStepColumns + kGateBytes);
  if (tile_bytes > kSharedBytes || (T::kWhole && chunks > 1)) return false;
  const std::size_t all_tiles = ceil_div(batch.queries, T::kQueries);
  const std::size_t tiles = ceil_div(all_tiles, ceil_div(all_tiles, T::kWhole ? kSharedBytes / tile_bytes : 1));
  const std::size_t query_sets = ceil_div(all_tiles, tiles);
  const std::size_t row_sets =
      std::clamp<std::size_t>(card.processors / query_sets, 1, ceil_div(stage.count, T::kGroups));

  cudaFuncSetAttribute(wgmma_scan<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  wgmma_scan<T><<<word(query_sets * row_sets), T::kGroups * kGroupThreads, tiles * tile_bytes, card.stream>>>(
      batch, segment, stage, {word(chunks), word(tiles), word(query_sets)});
  return true;
}

template <class... Tilings>
bool launch_first_that_fits(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage) {
  return (launch<Tilings>(card, batch, segment, stage) || ...);
}

}  // namespace

bool wgmma_is_loaded() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, wgmma_scan<Tiling<true, 4, 1, 4>>) == cudaSuccess &&
         attributes.ptxVersion == 90;
}

bool launch_wgmma_scan(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage) {
  return launch_first_that_fits<Tiling<true, 2, 1, 4>, Tiling<true, 4, 1, 4>, Tiling<true, 7, 1, 3>,
                                Tiling<false, 4, 2, 2>, Tiling<false, 4, 1, 3>>(card, batch, segment, stage);
}

}  // namespace nearwise::cuda
