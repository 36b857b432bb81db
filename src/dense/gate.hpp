// Turns a floor, the key that a row must reach, into a gate. docs/exactness.md derives each line.
#pragma once
#include <algorithm>
#include <cmath>

#include "dense/frame.hpp"
#include "dense/terms.hpp"

namespace nearwise {

inline constexpr double kLeastDouble = std::numeric_limits<double>::denorm_min();

/// Rounds to float32, into a gate whose cut is finite. NaN opens it.
inline Gate make_gate(double slope, double cut) noexcept {
  if (!(cut > -kLargestFloat)) return kOpenGate;
  return {static_cast<float>(slope), static_cast<float>(std::min<double>(cut, kLargestFloat))};
}

/// A unit vector whose canonical cosine reaches the floor lies within this distance of the unit query.
inline double unit_radius(double floor, std::size_t columns) noexcept {
  return std::sqrt(2 - 2 * floor + 4 * canonical_error(columns));
}

/// For every metric but dot: a row that reaches the floor lies within this distance of the query, in the frame.
inline double radius_of(const Frame& frame, double floor) noexcept {
  if (is_angular(frame.metric)) return unit_radius(floor, frame.columns);
  return (kLeastDouble - floor * (1 + canonical_error(frame.columns))) * frame.scale;
}

/// For dot: the least true product of a row that reaches the floor, times 2^exponent.
inline double least_product(double floor, std::size_t columns, int exponent) noexcept {
  constexpr double kUnderflowsNoMore = 0x1p-900;  // Subnormal arithmetic is slow, so it is kept off the usual path.
  if (std::abs(floor) < kUnderflowsNoMore) floor -= static_cast<double>(columns) * kLeastDouble;
  return std::ldexp(floor, exponent);
}

inline float weight_of(const Frame& frame, const RowTerms& query) noexcept {
  if (query.wild()) return 1;
  const double weight = frame.metric == Metric::dot ? query.error() + 2 * kSlack * query.offset : 1;
  return static_cast<float>(weight / query.step());
}

/// The gate of a query that is not wild.
inline Gate gate_of(const Frame& frame, const QueryTerms& query, double floor) noexcept {
  const double error = query.error();
  const double per_step = 1.0 / query.step();
  if (frame.metric == Metric::dot) {
    const double cut = least_product(floor, frame.columns, frame.exponent + query.exponent) - query.centre_product;
    const double length = (query.offset + error) * (1 + 2 * kSlack);
    return make_gate(length * per_step, (cut * (cut > 0 ? 1 - kSlack : 1 + kSlack) - 0x1p-100) * per_step);
  }
  const double reach = (radius_of(frame, floor) + error) * (1 + kSlack);
  if (!(reach < 1 / kTiny)) return kOpenGate;
  return make_gate(reach * per_step, ((error * error - reach * reach) / 2 - query.offset) * per_step);
}

}  // namespace nearwise
