// Drives any scanning route: splits queries and rows over threads, and merges what the threads find.
#pragma once
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "dense/search.hpp"

namespace nearwise {

/// Takes one group of queries after another through blocks of rows. One thread uses it at a time.
class Scanner {
 public:
  Scanner() = default;
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  virtual ~Scanner() = default;

  /// `shards` scanners, this among them, share the rows for the group.
  virtual void start(std::span<Seeker> group, std::size_t shards) = 0;
  virtual void scan(Range block) = 0;
  /// Afterwards each seeker holds its exact best of the scanned rows, unless it gave up.
  virtual void finish() = 0;
};

/// No block is longer. Blocks start at multiples of 64 rows from the start of the range.
inline constexpr std::size_t kMostBlockRows = 4096;

struct ScanPlan {
  std::function<std::unique_ptr<Scanner>()> make_scanner;
  double nanoseconds = 0;  ///< For the whole scan, on one thread.
  std::size_t block_rows = 0;
  /// A group of this many queries repays what it costs to bring in a block. Threads with fewer share rows instead.
  std::size_t least_group = 0;
  bool rows_ready = false;          ///< Whether a block in the cache costs nothing more to bring in.
  std::size_t bytes_per_query = 0;  ///< The most that the scanner keeps.
  /// Whether to visit blocks in a scattered order, so that sorted rows cannot raise the floor at every block.
  bool scatter = false;
};

/// Scans `rows` for the listed queries, and returns those that gave up.
QueryList scan(Search& search, const ScanPlan& plan, std::span<const RowNumber> queries, Range rows);

}  // namespace nearwise
