// The second look at the strips that a screen's kernel marked: which of their rows pass a gate.
#pragma once
#include <cstddef>
#include <cstdint>

#include "core/rows.hpp"
#include "dense/strip.hpp"
#include "dense/terms.hpp"

namespace nearwise {

struct Candidate {
  float estimate;
  float error;
  RowNumber row;
};

/// One query's estimates for some strips of a block.
struct MarkedStrips {
  float* estimates = nullptr;             ///< 64 for each marked strip.
  const std::uint32_t* strips = nullptr;  ///< Their places in the block.
  std::size_t count = 0;
  std::size_t first_row = 0;              ///< That of the block.
  const std::uint32_t* errors = nullptr;  ///< The bits of 64 floats for the block's first strip.
  std::size_t error_stride = 0;           ///< Words from one strip's errors to the next's.

  [[nodiscard]] RowNumber row_at(std::size_t position) const noexcept {
    return static_cast<RowNumber>(first_row + strips[position / kStripRows] * kStripRows + position % kStripRows);
  }
};

/// Writes the rows that pass, and returns how many there are.
std::size_t pick_candidates(const MarkedStrips& marked, Gate gate, Candidate* out);

/// In a self-join rows are queries too. These are theirs, one for each row of a block, padded to whole strips.
struct RowGates {
  const float* weights = nullptr;
  const float* slopes = nullptr;
  const float* cuts = nullptr;
};

/// For a self-join, where `marked.estimates` holds the products of codes. Writes the rows that pass the query's gate,
/// or whose gate the query passes, and returns how many there are.
std::size_t pick_partners(const MarkedStrips& marked, const RowTerms& query, float weight, Gate gate,
                          const RowGates& row_gates, RowNumber* out);

}  // namespace nearwise
