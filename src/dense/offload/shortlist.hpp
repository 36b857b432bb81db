// What a device keeps for each query while it scans, and the arithmetic on it. Compiled for hosts and devices alike.
//
// A device has no exact scores, so it *guesses* each query's level from its estimates. Guesses need no proof: the host
// refines what passed, and accepts the answer only if the exact level turns out to be at least the guessed one.
#pragma once
#include <cmath>
#include <cstdint>

#include "dense/bound.h"
#include "dense/gate.hpp"

namespace nearwise {

/// How estimates were made.
struct Measure {
  bool dot = false;
  bool floats = false;  ///< From float32 points, not from codes.
  std::uint32_t columns = 0;
};

struct QueryBound {
  RowTerms terms;
  float length = 0;  ///< That of its point.
  double level = 0;  ///< Rows that cannot reach this are dropped. NaN drops all.
};

struct alignas(16) DeviceCandidate {
  float estimate;
  std::uint32_t row;
  float error;
  float likely;  ///< A level that the row very likely reaches.
};

/// A gate and its query's weight, as a kernel loads them. A cut of NaN lets nothing through.
struct alignas(16) DeviceGate {
  float weight;
  float slope;
  float cut;
};

struct Outcome {
  double level = 0;
  std::uint32_t count = 0;  ///< Above the capacity if the list overflowed.
};

/// The strips of a segment that one scan takes: every `spacing`-th, less those that coarser stages took.
struct Stage {
  std::uint32_t spacing = 1;
  std::uint32_t last_ratio = 0;  ///< The previous stage's spacing over this one's; 0 for the first.
  std::uint32_t count = 0;

  [[nodiscard]] NEARWISE_ANYWHERE std::uint32_t strip(std::uint32_t index) const {
    return (last_ratio == 0 ? index : index + index / (last_ratio - 1) + 1) * spacing;
  }
};

NEARWISE_ANYWHERE inline DeviceGate shut_gate() { return {1, 0, NAN}; }

NEARWISE_ANYWHERE inline DeviceGate device_gate(Measure measure, const QueryBound& query) {
  if (query.level != query.level) return shut_gate();  // NOLINT(misc-redundant-expression): NaN, in any dialect
  const Gate gate = measure.floats ? float_gate(measure.dot, query.length, measure.columns, query.level)
                                   : code_gate(measure.dot, query.terms, query.level);
  return {weight_of(measure.dot, query.terms), gate.slope, gate.cut};
}

NEARWISE_ANYWHERE inline bool passes(float estimate, float error, const DeviceGate& gate) {
  return NEARWISE_REACH(fmaf, estimate, error, gate.slope) >= gate.cut;
}

NEARWISE_ANYWHERE inline float code_estimate(std::int32_t product, const RowTerms& row, const DeviceGate& gate) {
  return NEARWISE_ESTIMATE(fmaf, static_cast<float>(product), row.step(), row.offset, gate.weight);
}

/// `sum` is of products for dot, and otherwise of squared differences.
NEARWISE_ANYWHERE inline float float_estimate(bool dot, float sum) {
  return fabsf(sum) <= kLargestFloat ? (dot ? sum : -sum) : kInfinity;
}

/// Completes a candidate from codes. `caution` is the share of the worst rounding error to allow for.
NEARWISE_ANYWHERE inline void judge_by_codes(Measure measure, const QueryBound& query, const RowTerms& row,
                                             float caution, DeviceCandidate& candidate) {
  const float own = query.terms.error();
  const float other = candidate.error = row.error();
  const float estimate = candidate.estimate * query.terms.step();
  if (row.wild()) {
    candidate.likely = -kInfinity;
  } else if (measure.dot) {
    const float worst = own * row.offset + (query.terms.offset + own) * other;
    candidate.likely = estimate - own * row.offset - caution * worst - 0x1p-17F * query.terms.offset * row.offset;
  } else {
    // What rounding loses is nearly at right angles to all else, so it adds in squares.
    const float squared = 2 * (own * own + other * other - query.terms.offset - estimate);
    const float rounding = 0x1p-16F * fabsf(query.terms.offset);
    candidate.likely = -(sqrtf(fmaxf(squared, 0) + rounding) + caution * (own + other));
  }
}

/// Completes a candidate from points.
NEARWISE_ANYWHERE inline void judge_by_floats(Measure measure, const QueryBound& query, float row_length,
                                              DeviceCandidate& candidate) {
  const auto rounding = static_cast<float>(float_error(measure.columns));
  candidate.error = measure.dot ? row_length : 0;
  if (candidate.estimate == kInfinity) {
    candidate.likely = -kInfinity;
  } else if (measure.dot) {
    candidate.likely = candidate.estimate - rounding * query.length * row_length;
  } else {
    const float blur = 0x1p-20F * query.length + sqrtf(static_cast<float>(8 * canonical_error(measure.columns)));
    candidate.likely = -(sqrtf(-candidate.estimate) * (1 + rounding) + blur);
  }
}

}  // namespace nearwise
