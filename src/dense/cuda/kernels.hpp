// The kernels' arguments, and a function that launches each. They own no memory, and wait for nothing.
#pragma once
#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "dense/offload/backend.hpp"

namespace nearwise::cuda {

/// One tensor-core step multiplies this many columns.
inline constexpr std::uint32_t kStepColumns = 32;
/// Gates and codes are padded to a multiple of this many queries.
inline constexpr std::uint32_t kQueryPadding = 64;

struct Card {
  cudaStream_t stream = nullptr;
  int processors = 0;
  bool has_wgmma = false;
};

/// The queries in flight.
struct Batch {
  Measure measure;
  std::uint32_t queries = 0;
  std::uint32_t capacity = 0;
  std::uint32_t steps = 0;  ///< Tensor-core steps for a row.
  /// Signed, in the tensor cores' blocks of 8 queries by 16 columns: all blocks of the first 8 queries, then the next.
  std::uint32_t* codes = nullptr;
  float* points = nullptr;
  QueryBound* bounds = nullptr;
  DeviceGate* gates = nullptr;
  std::uint32_t* counts = nullptr;  ///< Of each list. They go on counting past the capacity.
  std::uint32_t* judged = nullptr;  ///< How many of them tighten() has seen.
  DeviceCandidate* candidates = nullptr;

  [[nodiscard]] constexpr std::uint32_t padded_queries() const { return word(round_up(queries, kQueryPadding)); }
};

struct Segment {
  const std::uint32_t* strips = nullptr;  ///< Exactly as on the host.
  std::uint32_t quads = 0;
  std::uint32_t first_row = 0;
  std::uint32_t rows = 0;
  const float* points = nullptr;  ///< Of all rows, not just the segment's.
  const float* lengths = nullptr;
};

/// Reads the queries from host memory.
void launch_begin(const Card& card, const Batch& batch, const BatchMemory& host);
void launch_tighten(const Card& card, const Batch& batch, const Segment& segment, std::uint32_t rank, float caution,
                    Outcome* outcomes, std::uint32_t* rows);
void launch_sharpen(const Card& card, const Batch& batch, const Segment& segment);

/// Each warp takes a strip for up to `width` queries: 8, 32 or 64. With 8 it runs at the speed of memory.
void launch_mma_scan(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage, int width);
/// Whether the current card runs the code that was compiled for Hopper, and not PTX for all cards.
bool wgmma_is_loaded();
/// Returns false, and launches nothing, if the rows are too wide for it.
bool launch_wgmma_scan(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage);
void launch_float_scan(const Card& card, const Batch& batch, const Segment& segment, const Stage& stage);

}  // namespace nearwise::cuda
