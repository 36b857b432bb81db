// A row as the canonical score sees it: in float64, centred for Pearson, and rescaled if its squares would not fit.
#pragma once
#include <cstddef>

#include "core/rows.hpp"
#include "nearwise/options.hpp"

namespace nearwise {

/// Whether the metric ignores the length of rows.
constexpr bool is_angular(Metric metric) noexcept { return metric == Metric::cosine || metric == Metric::pearson; }

/// An angular metric rescales a row whose sum of squares is outside these, so that the product of two such sums is
/// a normal number. No float32 row is.
inline constexpr double kLeastSquares = 0x1p-300;
inline constexpr double kMostSquares = 0x1p400;

/// Bounds the rounding error of a canonical score, relative to the sum of the sizes of its terms.
constexpr double canonical_error(std::size_t columns) noexcept { return static_cast<double>(columns + 8) * 0x1p-52; }

struct PreparedRow {
  const double* values = nullptr;  ///< `padded_columns()` of them.
  double squares = 0;              ///< Their canonical sum of squares. For dot and Euclidean it may overflow.
};

/// Prepares a row in `out`. Throws an InputError if it holds an invalid value.
PreparedRow prepare_row(const Rows& rows, Metric metric, std::size_t row, double* out);

/// The canonical sum of squares of a padded row.
double squares_of_row(const double* values, std::size_t padded_columns);

/// The largest absolute value in a padded row without NaN.
double largest_size(const double* values, std::size_t padded_columns);

/// Divides a padded, finite row by the power of two that brings its largest value into [1, 2), and returns the
/// exponent.
int rescale_row(double* values, std::size_t padded_columns);

}  // namespace nearwise
