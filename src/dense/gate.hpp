// Turns a level into a gate. docs/exactness.md derives each line.
//
// A *level* is a floor in the frame's terms: for dot the product that a row must reach, and otherwise minus the
// distance within which it must lie. Higher is tighter.
#pragma once
#include <cstddef>

#include "core/prepare.hpp"
#include "dense/terms.hpp"

namespace nearwise {

/// Rounds to float32, into a gate whose cut is finite. NaN opens it.
NEARWISE_ANYWHERE inline Gate make_gate(double slope, double cut) noexcept {
  if (!(cut > -kLargestFloat)) return {};
  return {static_cast<float>(slope), cut < kLargestFloat ? static_cast<float>(cut) : kLargestFloat};
}

/// Leaves room for the rounding of a cut, and for underflow.
NEARWISE_ANYWHERE inline double lowered(double cut) noexcept {
  return cut * (cut > 0 ? 1 - kSlack : 1 + kSlack) - 0x1p-100;
}

NEARWISE_ANYWHERE inline float weight_of(bool dot, const RowTerms& query) noexcept {
  if (query.wild()) return 1;
  return static_cast<float>((dot ? query.error() + 2 * kSlack * query.offset : 1) / query.step());
}

/// For the coded screen, and a query that is not wild.
NEARWISE_ANYWHERE inline Gate code_gate(bool dot, const RowTerms& query, double level) noexcept {
  const double error = query.error();
  const double per_step = 1.0 / query.step();
  if (dot) return make_gate((query.offset + error) * (1 + 2 * kSlack) * per_step, lowered(level) * per_step);
  const double reach = (error - level) * (1 + kSlack);
  if (!(reach < 1 / kTiny)) return {};
  return make_gate(reach * per_step, ((error * error - reach * reach) / 2 - query.offset) * per_step);
}

/// Four times the worst relative error of a float32 sum over the columns, the rounding of its inputs included.
NEARWISE_ANYWHERE inline double float_error(std::size_t columns) noexcept {
  return static_cast<double>(columns + 16) * 0x1p-22;
}

/// For a float screen, whose estimate is the product, with the row's length as its error, or minus the squared
/// distance.
NEARWISE_ANYWHERE inline Gate float_gate(bool dot, double query_length, std::size_t columns, double level) noexcept {
  if (dot) return make_gate(float_error(columns) * query_length, lowered(level));
  const double reach = kSlack * (query_length - level) - level;
  return make_gate(0, lowered(-reach * reach * (1 + float_error(columns))));
}

}  // namespace nearwise
