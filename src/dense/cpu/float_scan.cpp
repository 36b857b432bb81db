#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "core/gather.hpp"
#include "dense/cpu/float_kernel.hpp"
#include "dense/cpu/routes.hpp"
#include "dense/level.hpp"
#include "dense/planner.hpp"
#include "dense/screen.hpp"

namespace nearwise {
namespace {

/// Their estimates for a block take 100 KB, which leaves most of the second-level cache to its rows.
constexpr std::size_t kQueriesAtOnce = 24;
constexpr std::size_t kBlockRows = 1024;

/// Refining a pair takes six times as long as scoring it in the direct route's tiles.
constexpr std::size_t kRefiningCost = 6;

constexpr auto kEveryStrip = [] {
  std::array<std::uint32_t, kBlockRows / kStripRows> strips{};
  std::iota(strips.begin(), strips.end(), 0);
  return strips;
}();

class FloatScreen final : public Screen {
 public:
  /// With `unit_rows`, an angular metric is screened by the distance between unit vectors, which tells apart rows
  /// whose cosines float32 cannot.
  FloatScreen(Search& search, bool unit_rows)
      : Screen(search, search.scoring.items.rows, kRefiningCost),
        items_(search.scoring.items),
        metric_(search.scoring.metric),
        unit_rows_(unit_rows) {
    block_.measure = unit_rows ? Metric::euclidean : metric_;
  }

 private:
  struct Query {
    double length = 0;
    int exponent = 0;  // For dot, the query was multiplied by 2^exponent.
  };

  void prepare_group() override {
    const std::size_t length = items_.padded_columns();
    values_.grow(group().size() * length);
    queries_.resize(group().size());
    for (std::size_t i = 0; i < group().size(); ++i) {
      PreparedRow row = group()[i].query;
      if (metric_ == Metric::dot) {
        prepared_.grow(length);
        double* scaled = prepared_.data();
        std::copy_n(row.values, length, scaled);
        queries_[i].exponent = -rescale_row(scaled, length);
        row = {scaled, squares_of_row(scaled, length)};
      }
      round_to_floats(row.values, length, normaliser(metric_, row.squares), &values_[i * length]);
      queries_[i].length = std::sqrt(row.squares);
    }
    block_.stride = round_up(std::min(kBlockRows, items_.rows), kStripRows);
    block_.estimates.grow(std::min(group().size(), kQueriesAtOnce) * block_.stride);
    block_.row_scales.grow(block_.stride);
    block_.errors.grow(block_.stride);
  }

  MatrixView floats_of(Range block) {
    const Rows items = gatherer_.gather(items_, block);
    if (items.holds<float>() && !unit_rows_) {
      return {items.row(block.begin), items.type, block.size(), items.columns, items.row_stride, items.column_stride};
    }

    const std::size_t length = items.padded_columns();
    converted_.grow(block.size() * length);
    prepared_.grow(length);
    for (std::size_t i = 0, row = block.begin; row < block.end; ++i, ++row) {
      items.prefetch(std::min(row + 8, block.end - 1), Rows::kWholeRow);
      if (unit_rows_) {
        const PreparedRow item = prepare_row(items, metric_, row, prepared_.data());
        round_to_floats(item.values, length, normaliser(metric_, item.squares), &converted_[i * length]);
      } else {
        load_row(items, row, &converted_[i * length]);
      }
    }
    return view(converted_.data(), block.size(), length);
  }

  void screen(Range block) override {
    block_.rows = floats_of(block);
    std::array<const float*, kQueriesAtOnce> values;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<std::size_t, kQueriesAtOnce> seekers;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t next = 0; next < group().size();) {
      std::size_t count = 0;
      for (; next < group().size() && count < kQueriesAtOnce; ++next) {
        if (group()[next].gave_up) continue;
        values[count] = &values_[next * items_.padded_columns()];
        seekers[count++] = next;
      }
      if (count > 0) estimate_in_floats({values.data(), count}, block_);
      for (std::size_t q = 0; q < count; ++q) {
        admit(seekers[q], {&block_.estimates[q * block_.stride], kEveryStrip.data(), ceil_div(block.size(), kStripRows),
                           block.begin, block_.errors.data(), kStripRows});
      }
    }
  }

  /// docs/exactness.md derives these.
  [[nodiscard]] Gate gate_for(std::size_t seeker, double floor) const override {
    const std::size_t columns = items_.columns;
    const Query& query = queries_[seeker];
    if (block_.measure == Metric::cosine) return make_gate(0, floor - float_error(columns));
    if (unit_rows_) return float_gate(false, 1, columns, -unit_radius(floor, columns));
    const bool dot = metric_ == Metric::dot;
    return float_gate(dot, query.length, columns, dot ? least_product(floor, columns, query.exponent) : floor);
  }

  const Rows& items_;
  Metric metric_;
  bool unit_rows_;
  Gatherer gatherer_;
  Buffer<float> values_;
  Buffer<float> converted_;
  Buffer<double> prepared_;
  std::vector<Query> queries_;
  FloatBlock block_;
};

}  // namespace

QueryList scan_floats(Search& search, std::span<const RowNumber> queries) {
  constexpr std::size_t kBlockValues = std::size_t{1} << 17;
  const Rows& items = search.scoring.items;
  // Normalising a row costs as much as screening it for some twenty queries. A batch far larger than that, on many
  // rows, comes here only because codes could not separate them.
  const Metric metric = search.scoring.metric;
  const bool unit_rows =
      metric == Metric::pearson || (metric == Metric::cosine && queries.size() >= 64 && items.rows > kBlockRows);
  const bool in_place = items.holds<float>() && !unit_rows;
  const ScanPlan plan{
      .make_scanner = [&] { return std::make_unique<FloatScreen>(search, unit_rows); },
      .nanoseconds = time_of(Route::floats, shape_of(search, queries.size())),
      .block_rows = std::min(kBlockRows, kBlockValues / items.columns),
      .least_group = (in_place ? 2 : 8) * kQueriesAtOnce,
      .rows_ready = in_place,
      .bytes_per_query = Screen::bytes_per_query(search) + items.padded_columns() * sizeof(float),
      .scatter = true,
  };
  return scan(search, plan, queries, {0, items.rows});
}

}  // namespace nearwise
