#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "dense/cpu/float_kernel.hpp"
#include "dense/cpu/routes.hpp"
#include "dense/gate.hpp"
#include "dense/planner.hpp"
#include "dense/screen.hpp"

namespace nearwise {
namespace {

/// Their estimates for a block take 100 KB, which leaves most of the second-level cache to its rows.
constexpr std::size_t kQueriesAtOnce = 25;
constexpr std::size_t kBlockRows = 1024;

constexpr auto kEveryStrip = [] {
  std::array<std::uint32_t, kBlockRows / kStripRows> strips{};
  std::iota(strips.begin(), strips.end(), 0);
  return strips;
}();

class FloatScreen final : public Screen {
 public:
  explicit FloatScreen(Search& search)
      : Screen(search, search.scoring.items.rows), items_(search.scoring.items), metric_(search.scoring.metric) {}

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
        block_.prepared.grow(length);
        double* scaled = block_.prepared.data();
        std::copy_n(row.values, length, scaled);
        queries_[i].exponent = -rescale_row(scaled, length);
        row = {scaled, std::inner_product(scaled, scaled + length, scaled, 0.0)};
      }
      const double factor = normaliser(metric_, row.squares);
      std::transform(row.values, row.values + length, &values_[i * length],
                     [factor](double value) { return static_cast<float>(value * factor); });
      queries_[i].length = std::sqrt(row.squares);
    }
    block_.stride = round_up(std::min(kBlockRows, items_.rows), kStripRows);
    block_.estimates.grow(std::min(group().size(), kQueriesAtOnce) * block_.stride);
    block_.row_scales.grow(block_.stride);
    block_.errors.grow(block_.stride);
  }

  void screen(Range block) override {
    std::array<const float*, kQueriesAtOnce> values;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<std::size_t, kQueriesAtOnce> seekers;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t next = 0; next < group().size();) {
      std::size_t count = 0;
      for (; next < group().size() && count < kQueriesAtOnce; ++next) {
        if (group()[next].gave_up) continue;
        values[count] = &values_[next * items_.padded_columns()];
        seekers[count++] = next;
      }
      if (count > 0) estimate_in_floats(search().scoring, {values.data(), count}, block, block_);
      for (std::size_t q = 0; q < count; ++q) {
        admit(seekers[q], {&block_.estimates[q * block_.stride], kEveryStrip.data(), ceil_div(block.size(), kStripRows),
                           block.begin, block_.errors.data(), kStripRows});
      }
    }
  }

  /// docs/exactness.md derives these.
  [[nodiscard]] Gate gate_for(std::size_t seeker, double floor) const override {
    constexpr double kUnderflow = 0x1p-100;
    const double rounding = static_cast<double>(items_.columns + 16) * 0x1p-22;
    const Query& query = queries_[seeker];
    if (is_angular(metric_)) return make_gate(0, floor - rounding);
    if (metric_ == Metric::dot) {
      const double cut = least_product(floor, items_.columns, query.exponent);
      return make_gate(rounding * query.length, cut * (cut > 0 ? 1 - kSlack : 1 + kSlack) - kUnderflow);
    }
    const double reach = -floor + kSlack * (query.length - floor);
    return make_gate(0, -reach * reach * (1 + rounding) - kUnderflow);
  }

  const Rows& items_;
  Metric metric_;
  Buffer<float> values_;
  std::vector<Query> queries_;
  FloatBlock block_;
};

}  // namespace

QueryList scan_floats(Search& search, std::span<const RowNumber> queries) {
  constexpr std::size_t kBlockValues = std::size_t{1} << 17;
  const Rows& items = search.scoring.items;
  const ScanPlan plan{
      .make_scanner = [&] { return std::make_unique<FloatScreen>(search); },
      .nanoseconds = time_of(Route::floats, shape_of(search, queries.size())),
      .block_rows = std::min(kBlockRows, kBlockValues / items.columns),
      .least_group = 2 * kQueriesAtOnce,
      .rows_ready = items.holds<float>(),
      .bytes_per_query = Screen::bytes_per_query(search) + items.padded_columns() * sizeof(float),
      .scatter = true,
  };
  return scan(search, plan, queries, {0, items.rows});
}

}  // namespace nearwise
