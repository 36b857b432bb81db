// The micro-kernel of the coded screen: a few queries against a block of strips. It owns no memory and no threads.
#pragma once
#include <cstddef>
#include <cstdint>

#include "dense/cpu/pick.hpp"
#include "dense/scan.hpp"
#include "dense/strip.hpp"

namespace nearwise {

inline constexpr std::size_t kMostTileQueries = 6;

struct QueryTile {
  std::size_t count = 0;
  /// Signed. For each quad, a word for each of the kernel's `tile_queries`.
  const std::uint32_t* codes = nullptr;
  const QueryTerms* terms = nullptr;
  const std::int32_t* code_sums = nullptr;
  const float* weights = nullptr;
  Gate gates[kMostTileQueries];
};

struct StripBlock {
  const std::uint32_t* strips = nullptr;  ///< Aligned to a cache line.
  std::size_t count = 0;                  ///< At most kMostBlockRows / kStripRows.
  StripLayout layout;
  /// Null but in a self-join. There a strip is also marked for a query that passes one of its rows' gates, and the
  /// marks hold products in place of estimates.
  const RowGates* row_gates = nullptr;
};

/// For each query, the strips in which some row may pass its gate; a few more are marked than need be.
struct TileMarks {
  /// The kernel writes each strip's estimates, and only then decides whether to keep them. The spare strip also keeps
  /// the queries' lines out of each other's cache sets.
  static constexpr std::size_t kCapacity = kMostBlockRows / kStripRows + 1;

  float estimates[kMostTileQueries][kCapacity * kStripRows];
  std::uint32_t strips[kMostTileQueries][kCapacity];
  std::size_t counts[kMostTileQueries];
};

struct CodeKernel {
  std::size_t tile_queries = 0;
  int largest_query_code = 0;
  void (*screen)(const QueryTile& tile, const StripBlock& block, TileMarks& marks) = nullptr;
};

/// The kernel for instruction_set().
const CodeKernel& code_kernel();

}  // namespace nearwise
