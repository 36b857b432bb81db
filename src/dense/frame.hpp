// The coordinates in which rows are coded: unit length for angular metrics, then centred, then scaled to about 1.
#pragma once
#include <cmath>
#include <cstddef>
#include <vector>

#include "core/score.hpp"

namespace nearwise {

/// Any frame gives the exact answer; a fitting one makes the bound tight.
struct Frame {
  Metric metric = Metric::cosine;
  std::size_t columns = 0;
  std::vector<double> centre;  ///< Padded like a row.
  bool centred = true;         ///< False if the centre is zero.
  int exponent = 0;
  double scale = 1;  ///< 2^exponent.
};

/// Fits a frame to a sample of the items, of which there must be at least one.
Frame fit_frame(const Scoring& scoring);

/// What a prepared row with this sum of squares is multiplied by before it is centred.
inline double normaliser(Metric metric, double squares) noexcept {
  return is_angular(metric) && squares > 0 ? 1 / std::sqrt(squares) : 1;
}

}  // namespace nearwise
