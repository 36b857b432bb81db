#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "core/gather.hpp"
#include "core/select.hpp"
#include "dense/cpu/routes.hpp"
#include "dense/planner.hpp"
#include "dense/scan.hpp"

namespace nearwise {
namespace {

constexpr double kBeyondAll = std::numeric_limits<double>::infinity();

/// Rows must come in ascending order, so that a tie with the floor can be dropped without a look at its row.
class DirectScanner final : public Scanner {
 public:
  explicit DirectScanner(Search& search) : search_(search), items_(search.scoring.items), scoring_(search.scoring) {}

  void start(std::span<Seeker> group, std::size_t /*shards*/) override {
    keys_.grow(std::min(group.size(), Scorer::kMostQueries) * Scorer::kMostRows);
    open_.clear();
    open_.reserve(group.size());
    group_ = group;
    offers_.resize(search_.result.k >= Offers::kLeastK ? group.size() : 0);
    for (Seeker& seeker : group) open_.push_back({&seeker, ceiling_of(seeker)});
  }

  void scan(Range block) override {
    for (std::size_t piece = 0; piece * Scorer::kMostRows < block.size(); ++piece) {
      const Range rows = block.piece(piece, Scorer::kMostRows);
      std::erase_if(open_, [&](const Open& open) { return least_new_key(open.seeker->best, rows) > open.ceiling; });
      if (open_.empty() && items_.checked) break;
      scoring_.items = gatherer_.gather(items_, rows);
      if (open_.empty()) check(rows);
      for (std::size_t first = 0; first < open_.size(); first += Scorer::kMostQueries) {
        score(std::span(open_).subspan(first, std::min(Scorer::kMostQueries, open_.size() - first)), rows);
      }
      scored_ += rows.size() * open_.size();
    }
  }

  void finish() override {
    for (std::size_t i = 0; i < offers_.size(); ++i) offers_[i].hand_to(group_[i].best);
    search_.refined += scored_;
    scored_ = 0;
  }

 private:
  /// A seeker whose list can still improve. Among duplicates it soon holds k perfect keys, and is done.
  struct Open {
    Seeker* seeker;
    double ceiling;
  };

  [[nodiscard]] double ceiling_of(const Seeker& seeker) const {
    const Metric metric = search_.scoring.metric;
    if (metric == Metric::euclidean || seeker.ties_with_all(metric, items_.padded_columns())) return 0;
    return is_angular(metric) ? 1 : kBeyondAll;
  }

  static double least_new_key(const TopK& best, Range rows) {
    const bool ties_lose = best.floor_row() < static_cast<std::int64_t>(rows.begin);
    return ties_lose ? std::nextafter(best.floor(), kBeyondAll) : best.floor();
  }

  /// Invalid values are refused even where they cannot change the answer.
  void check(Range rows) {
    keys_.grow(items_.padded_columns());
    for (std::size_t row = rows.begin; row < rows.end; ++row)
      prepare_row(scoring_.items, Metric::dot, row, keys_.data());
  }

  void score(std::span<const Open> some, Range rows) {
    RowNumber numbers[Scorer::kMostRows];
    std::iota(numbers, numbers + rows.size(), static_cast<RowNumber>(rows.begin));
    queries_.resize(some.size());
    std::ranges::transform(some, queries_.begin(), [](const Open& open) { return open.seeker->query; });
    scorer_.score(queries_, {numbers, rows.size()}, keys_.data());
    for (std::size_t q = 0; q < some.size(); ++q) select(*some[q].seeker, &keys_[q * Scorer::kMostRows], rows);
  }

  void select(Seeker& seeker, double* keys, Range rows) {
    std::fill(keys + rows.size(), keys + round_up(rows.size(), kSelectPadding), -kBeyondAll);
    const std::size_t wanted = search_.result.k + (search_.queries.stored ? 1 : 0);
    const std::size_t many = 2 * wanted + 8;
    std::uint32_t places[Scorer::kMostRows];
    const double least = least_new_key(seeker.best, rows);
    std::size_t found =
        least == TopK::kNoFloor && rows.size() > many ? rows.size() : find_at_least(keys, rows.size(), least, places);
    if (found > many) {
      // Keys that overflowed to minus infinity reach no level, and matter only if there are too few others.
      found = find_at_least(keys, rows.size(), std::max(least, level_of_best(keys, rows.size(), wanted)), places);
      if (found < wanted) found = find_at_least(keys, rows.size(), least, places);
    }
    for (std::size_t i = 0; i < found; ++i) {
      keys[i] = keys[places[i]];
      places[i] += static_cast<RowNumber>(rows.begin);
    }
    if (!offers_.empty()) {
      seeker.gather(offers_[&seeker - group_.data()], {places, found}, keys);
    } else if (found > 0) {
      seeker.best.offer_all(keys, {places, found}, seeker.own_row);
    }
  }

  Search& search_;
  const Rows& items_;
  Gatherer gatherer_;
  Scoring scoring_;  // With the items as gathered.
  Scorer scorer_{scoring_};
  std::span<Seeker> group_;
  std::vector<Offers> offers_;  // For each seeker, if k is large.
  std::vector<Open> open_;
  std::vector<PreparedRow> queries_;
  Buffer<double> keys_;
  std::size_t scored_ = 0;
};

}  // namespace

void scan_directly(Search& search, std::span<const RowNumber> queries) {
  constexpr std::size_t kBlockValues = std::size_t{1} << 18;
  const Rows& items = search.scoring.items;
  const std::size_t k = search.result.k;
  const ScanPlan plan{
      .make_scanner = [&] { return std::make_unique<DirectScanner>(search); },
      .nanoseconds = time_of(Route::direct, shape_of(search, queries.size())),
      .block_rows = kBlockValues / items.columns,
      // A group's offers should stay in the cache.
      .least_group = k < 1024 ? Scorer::kMostQueries : 6,
      .bytes_per_query = k < Offers::kLeastK ? 0 : 2 * Offers::worth_gathering(k) * Offers::kBytesEach,
  };
  scan(search, plan, queries, {0, items.rows});
}

}  // namespace nearwise
