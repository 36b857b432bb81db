// The canonical score: float64, in one order of summation. Every answer on every route comes from here.
#pragma once
#include <algorithm>
#include <cstddef>
#include <span>

#include "core/buffer.hpp"
#include "core/prepare.hpp"
#include "core/rows.hpp"

namespace nearwise {

/// A key is a score turned so that high is best: the negative of a distance, and any other score as it is.
/// Adding zero turns -0 into 0.
constexpr double score_of_key(Metric metric, double key) noexcept {
  return (metric == Metric::euclidean ? -key : key) + 0.0;
}

/// What is scored, and how.
struct Scoring {
  Rows items;
  Metric metric = Metric::cosine;
  /// Whether either side is float64. Only then can a squared difference underflow.
  bool tiny_values = true;
};

/// Holds scratch memory, so each thread needs its own.
class Scorer {
 public:
  static constexpr std::size_t kMostQueries = 48;
  static constexpr std::size_t kMostRows = 256;

  explicit Scorer(const Scoring& scoring) noexcept : scoring_(scoring) {}

  /// Writes the key of each pair to `keys[query * kMostRows + row]`; the rest of each such line is scratch.
  /// A key that float64 cannot hold is infinite; none is NaN. Throws an InputError if an item holds an invalid value.
  void score(std::span<const PreparedRow> queries, std::span<const RowNumber> rows, double* keys);

  /// Scores any number of rows, and calls `take(some_rows, their_keys)` until all are passed.
  template <class Take>
  void score_each(const PreparedRow& query, std::span<const RowNumber> rows, const Take& take) {
    alignas(kCacheLine) double keys[kMostRows];
    for (std::size_t first = 0; first < rows.size(); first += kMostRows) {
      const auto some = rows.subspan(first, std::min(kMostRows, rows.size() - first));
      score({&query, 1}, some, keys);
      take(some, keys);
    }
  }

 private:
  const Scoring& scoring_;
  Buffer<double> scratch_;
};

}  // namespace nearwise
