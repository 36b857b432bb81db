// Turns a floor, the key that a row must reach, into a level as in gate.hpp. docs/exactness.md derives each line.
#pragma once
#include <cmath>

#include "dense/frame.hpp"
#include "dense/gate.hpp"

namespace nearwise {

inline constexpr double kLeastDouble = std::numeric_limits<double>::denorm_min();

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

/// Never NaN.
inline double level_of(const Frame& frame, const QueryTerms& query, double floor) noexcept {
  if (frame.metric != Metric::dot) return -radius_of(frame, floor);
  const double level = least_product(floor, frame.columns, frame.exponent + query.exponent) - query.centre_product;
  return std::isnan(level) ? -std::numeric_limits<double>::infinity() : level;
}

inline Gate gate_of(const Frame& frame, const QueryTerms& query, double floor) noexcept {
  return code_gate(frame.metric == Metric::dot, query, level_of(frame, query, floor));
}

inline float weight_of(const Frame& frame, const RowTerms& query) noexcept {
  return weight_of(frame.metric == Metric::dot, query);
}

}  // namespace nearwise
