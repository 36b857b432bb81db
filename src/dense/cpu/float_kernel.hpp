// The kernel of the float screen: float32 estimates of a few queries against a block of rows.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/buffer.hpp"
#include "nearwise/matrix.hpp"
#include "nearwise/options.hpp"

namespace nearwise {

/// A block of rows as float32, and the estimates for it.
struct FloatBlock {
  /// What is estimated: minus the squared distance, the cosine of a unit query, or the product.
  Metric measure = Metric::cosine;
  MatrixView rows;         ///< Float32, side by side and aligned to their size.
  std::size_t stride = 0;  ///< The most rows, a multiple of 64.
  /// `stride` for each query. Infinity where float32 cannot tell, and minus infinity from the last row to the end of
  /// its strip.
  Buffer<float> estimates;
  Buffer<float> row_scales;
  /// The bits of a float for each row: for dot its length, and otherwise zero.
  Buffer<std::uint32_t> errors;
};

/// Queries are padded.
void estimate_in_floats(std::span<const float* const> queries, FloatBlock& block);

/// Writes a padded row times `factor`, rounded.
void round_to_floats(const double* values, std::size_t padded_columns, double factor, float* out);

}  // namespace nearwise
