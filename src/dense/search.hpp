// One search in progress: what every route reads, and where it leaves its hits.
#pragma once
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "core/offers.hpp"
#include "core/score.hpp"
#include "core/top_k.hpp"
#include "core/work.hpp"
#include "nearwise/index.hpp"

namespace nearwise {

/// Queries, by their place in the result.
using QueryList = std::vector<RowNumber>;

inline QueryList list_of(Range range) {
  QueryList list(range.size());
  std::iota(list.begin(), list.end(), static_cast<RowNumber>(range.begin));
  return list;
}

struct Queries {
  Rows rows;
  /// Whether `rows` are the items themselves. Then no query may find its own row.
  bool stored = false;
  /// The rows to use, in order. Empty means all.
  std::span<const std::int64_t> chosen = {};

  [[nodiscard]] std::size_t size() const noexcept { return chosen.empty() ? rows.rows : chosen.size(); }
  [[nodiscard]] std::size_t row(std::size_t query) const noexcept {
    return chosen.empty() ? query : static_cast<std::size_t>(chosen[query]);
  }
};

/// One query while a route works on it.
struct Seeker {
  PreparedRow query;
  TopK best;
  std::int64_t own_row = TopK::kNoRow;
  bool gave_up = false;  ///< The route prunes too badly for it, and leaves it to a later one.

  /// Scores rows and offers them. Returns false only if none got in.
  bool refine(Scorer& scorer, std::span<const RowNumber> rows) {
    if (best.k() >= Offers::kLeastK) return refine_for_long_list(scorer, rows);
    bool improved = false;
    scorer.score_each(query, rows,
                      [&](auto some, const double* keys) { improved |= best.offer_all(keys, some, own_row); });
    return improved;
  }

  bool refine_for_long_list(Scorer& scorer, std::span<const RowNumber> rows) {
    Offers offers;
    scorer.score_each(query, rows, [&](auto some, const double* keys) { gather(offers, some, keys); });
    offers.hand_to(best);
    return true;
  }

  /// Adds the rows that may get in, and hands them over when there are enough.
  void gather(Offers& offers, std::span<const RowNumber> rows, const double* keys) {
    const double least = best.floor();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (keys[i] >= least && rows[i] != own_row) offers.add(keys[i], rows[i]);
    }
    if (offers.size() >= Offers::worth_gathering(best.k())) offers.hand_to(best);
  }

  /// A zero query ties with every row, so no bound can rule one out.
  [[nodiscard]] bool ties_with_all(Metric metric, std::size_t padded_columns) const {
    return metric != Metric::euclidean && query.squares == 0 && largest_size(query.values, padded_columns) == 0;
  }
};

struct Search {
  Scoring scoring;
  Queries queries;
  /// Holds each query's TopK, of keys, until the search ends.
  Neighbours& result;
  Work& work;
  std::atomic<std::size_t> refined = 0;

  [[nodiscard]] TopK best_of(std::size_t query) const noexcept {
    return {&result.scores[query * result.k], &result.ids[query * result.k], result.k};
  }

  void prefetch(std::size_t query) const noexcept { queries.rows.prefetch(queries.row(query), Rows::kWholeRow); }

  /// Prepares a query in `values`, which must hold a padded row.
  [[nodiscard]] Seeker seeker(std::size_t query, double* values) const {
    const std::size_t row = queries.row(query);
    return {prepare_row(queries.rows, scoring.metric, row, values), best_of(query),
            queries.stored ? static_cast<std::int64_t>(row) : TopK::kNoRow};
  }
};

}  // namespace nearwise
