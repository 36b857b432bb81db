// One pass of some queries over all rows on a device.
#pragma once
#include <cstddef>
#include <span>

#include "dense/offload/offload.hpp"

namespace nearwise {

/// Up to so many queries, a scan is bound by memory, and a stage costs little but its launches.
inline constexpr std::size_t kFewQueries = 8;

struct Pass {
  bool floats = false;
  bool sharpen = false;
  std::size_t capacity = 0;
  /// Whether to guess levels boldly: a few queries in ten thousand then need another pass, and all list far fewer rows.
  bool daring = false;
};

/// The queries that have no answer yet.
struct PassResult {
  QueryList unbounded;  ///< No bound applies to them.
  QueryList misjudged;  ///< Their level was guessed too high.
  QueryList overflowed;
};

/// How many queries the device has room for at once.
std::size_t most_queries(const Pass& pass, const MemoryPlan& plan, std::size_t columns) noexcept;

PassResult run_pass(Search& search, const Codes& codes, Backend& backend, const MemoryPlan& plan, const Pass& pass,
                    std::span<const RowNumber> queries);

}  // namespace nearwise
