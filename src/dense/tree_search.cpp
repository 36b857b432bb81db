#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "dense/level.hpp"
#include "dense/planner.hpp"
#include "dense/tree.hpp"

namespace nearwise {

/// One query's way through the tree: the nearer child first, and the other only if its cell is within reach.
class Tree::Walk {
 public:
  /// `leaves` is null, or what pack_leaves() gave.
  Walk(const Tree& tree, const float* leaves, Seeker& seeker, Scorer& scorer, std::size_t most_rows)
      : tree_(tree),
        leaves_(leaves),
        seeker_(seeker),
        scorer_(scorer),
        most_rows_(most_rows),
        point_(point_of(tree.frame_, seeker.query)) {
    double squares = 0;
    for (std::size_t axis = 0; axis < tree.frame_.columns; ++axis) squares += double{point_[axis]} * point_[axis];
    // Rounding moves a point by 2^-24 of its length, and a row within reach is at most that much longer than the query.
    rounding_ = kSlack * std::sqrt(squares) + kTiny;
    set_reach();
  }

  /// Returns the number of rows refined.
  std::size_t run() {
    Cell later[kMostDepth];
    later[0] = {{}, 0, 0, 0, static_cast<RowNumber>(tree_.order_.size())};
    for (std::size_t waiting = 1; waiting > 0 && !seeker_.gave_up;) {
      if (later[--waiting].distance_squared > reach_squared_) continue;
      const Cell cell = later[waiting];
      std::size_t node = cell.node;
      Range range{cell.begin, cell.end};
      while (range.size() > kLeafRows) {
        const std::size_t axis = tree_.axes_[node];
        const float gap = point_[axis] - tree_.splits_[node];
        const bool second = gap >= 0;
        const std::size_t middle = middle_of(range);
        Cell& far = later[waiting];
        far.gaps_squared = cell.gaps_squared;
        far.gaps_squared[axis] = gap * gap;
        const float far_squared = cell.distance_squared + (gap * gap - cell.gaps_squared[axis]);
        far.distance_squared = far_squared;
        far.node = static_cast<std::uint32_t>(2 * node + (second ? 1 : 2));
        far.begin = static_cast<RowNumber>(second ? range.begin : middle);
        far.end = static_cast<RowNumber>(second ? middle : range.end);
        waiting += static_cast<std::size_t>(far_squared <= reach_squared_);
        node = 2 * node + (second ? 2 : 1);
        range = second ? Range{middle, range.end} : Range{range.begin, middle};
      }
      take_leaf(range);
    }
    return refined_;
  }

 private:
  static constexpr std::size_t kMostDepth = 32;

  struct Cell {
    Point gaps_squared;  // From the query, on each axis.
    float distance_squared;
    std::uint32_t node;
    RowNumber begin;
    RowNumber end;
  };

  void set_reach() {
    const double reach = radius_of(tree_.frame_, seeker_.best.floor()) * (1 + kSlack) + rounding_;
    // Distances are summed in float32, with at most four roundings for each level of the tree.
    reach_squared_ = static_cast<float>(reach * reach * (1 + 0x1p-16));
  }

  /// Writes the rows of a packed leaf that lie within reach, and returns how many there are.
  std::size_t within_reach(Range leaf, RowNumber* rows) const {
    const std::size_t columns = tree_.frame_.columns;
    std::array<float, kLeafRows> squares{};
    for (std::size_t axis = 0; axis < columns; ++axis) {
      const float* line = leaves_ + leaf.begin * columns + axis * kLeafRows;
      for (std::size_t i = 0; i < kLeafRows; ++i) squares[i] += (line[i] - point_[axis]) * (line[i] - point_[axis]);
    }
    const float limit = reach_squared_;
    int reached = 0;
    for (const float square : squares) reached += static_cast<int>(square <= limit);
    if (reached == 0) return 0;
    std::size_t count = 0;
    for (std::size_t i = 0; i < leaf.size(); ++i) {
      rows[count] = tree_.order_[leaf.begin + i];
      count += static_cast<std::size_t>(squares[i] <= limit);
    }
    return count;
  }

  void take_leaf(Range leaf) {
    RowNumber near[kLeafRows];
    const auto rows = leaves_ == nullptr ? tree_.order().subspan(leaf.begin, leaf.size())
                                         : std::span<const RowNumber>(near, within_reach(leaf, near));
    if (!rows.empty() && seeker_.refine(scorer_, rows)) set_reach();
    refined_ += rows.size();
    seeker_.gave_up = (visited_ += leaf.size()) > most_rows_;
  }

  const Tree& tree_;
  const float* leaves_;
  Seeker& seeker_;
  Scorer& scorer_;
  std::size_t most_rows_;
  Point point_;
  double rounding_ = 0;
  float reach_squared_ = 0;
  std::size_t visited_ = 0;
  std::size_t refined_ = 0;
};

/// Each leaf's points, axis by axis. With them most of a leaf's rows need no score, and none is fetched from afar.
Buffer<float> Tree::pack_leaves(Search& search, std::size_t threads) const {
  const Rows& items = search.scoring.items;
  Buffer<float> leaves(round_up(order_.size(), kLeafRows) * items.columns);
  search.work.for_pieces(
      threads, {0, round_up(order_.size(), kLeafRows)}, 4096, [&](std::size_t /*job*/, Range places) {
        std::array<double, kMostColumns> values{};
        for (std::size_t place = places.begin; place < places.end; ++place) {
          items.prefetch(order_[std::min(place + kLeafRows, order_.size() - 1)]);
          const RowNumber row = order_[std::min(place, order_.size() - 1)];
          const Point point = point_of(frame_, prepare_row(items, frame_.metric, row, values.data()));
          float* lane = &leaves[place / kLeafRows * kLeafRows * items.columns + place % kLeafRows];
          for (std::size_t axis = 0; axis < items.columns; ++axis) lane[axis * kLeafRows] = point[axis];
        }
      });
  return leaves;
}

QueryList Tree::search(Search& search, std::span<const RowNumber> queries) const {
  const Rows& items = search.scoring.items;
  // A row costs some sixteen times as much here as in a scan of codes.
  const std::size_t most_rows = order_.size() / 16 + 16 * search.result.k + 256;
  Shape shape = shape_of(search, queries.size());
  shape.has_tree = true;
  const std::size_t threads = search.work.threads_for(time_of(Route::tree, shape));
  constexpr std::size_t kMostRowsPerStep = std::size_t{1} << 23;
  const std::size_t per_step = std::min(ceil_div(kMostRowsPerStep, most_rows), ceil_div(queries.size(), 8 * threads));

  // Packing a row costs as much as scoring five, and a query visits a hundred or more.
  constexpr std::size_t kMostPackedValues = std::size_t{1} << 24;
  const bool packing_pays = queries.size() * 20 >= order_.size() && order_.size() * items.columns <= kMostPackedValues;
  const Buffer<float> leaves = packing_pays ? pack_leaves(search, threads) : Buffer<float>();

  QueryList gave_up;
  std::mutex listing;
  search.work.for_pieces(threads, {0, queries.size()}, per_step, [&](std::size_t /*job*/, Range some) {
    Scorer scorer(search.scoring);
    std::array<double, kMostColumns> values{};
    std::size_t refined = 0;
    for (std::size_t place = some.begin; place < some.end; ++place) {
      const RowNumber query = queries[place];
      search.best_of(queries[std::min(place + 2, some.end - 1)]).prefetch();
      Seeker seeker = search.seeker(query, values.data());
      seeker.gave_up = seeker.ties_with_all(frame_.metric, items.padded_columns());
      if (!seeker.gave_up) refined += Walk(*this, leaves.data(), seeker, scorer, most_rows).run();
      if (!seeker.gave_up) continue;
      const std::scoped_lock lock(listing);
      gave_up.push_back(query);
    }
    search.refined += refined;
    search.work.advance(some.size() * order_.size());
  });
  std::ranges::sort(gave_up);
  return gave_up;
}

}  // namespace nearwise
