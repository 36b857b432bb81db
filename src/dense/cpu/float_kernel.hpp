// The kernel of the float screen: float32 estimates of a few queries against a block of rows, read as they are.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/score.hpp"
#include "core/work.hpp"

namespace nearwise {

/// The memory that the kernel fills and uses.
struct FloatBlock {
  std::size_t stride = 0;  ///< The most rows, a multiple of 64.
  /// `stride` for each query: minus the squared distance, the cosine of a unit query, or the product. Infinity where
  /// float32 cannot tell, and minus infinity from the last row to the end of its strip.
  Buffer<float> estimates;
  Buffer<float> row_scales;
  /// The bits of a float for each row: for dot its length, and otherwise zero.
  Buffer<std::uint32_t> errors;
  Buffer<float> converted;
  Buffer<double> prepared;
};

/// Queries are padded.
void estimate_in_floats(const Scoring& scoring, std::span<const float* const> queries, Range rows, FloatBlock& block);

}  // namespace nearwise
