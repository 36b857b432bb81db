#include "dense/tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <mutex>
#include <utility>

#include "dense/encode.hpp"
#include "dense/gate.hpp"
#include "dense/planner.hpp"

namespace nearwise {
namespace {

/// Leaves hold from half of this to all of it: two or three groups of rows for the scorer.
constexpr std::size_t kMostLeafRows = 24;

using Point = std::array<float, Tree::kMostColumns>;

/// Clamping keeps coordinates finite, and never moves two points further apart.
Point point_of(const Frame& frame, const PreparedRow& row) {
  constexpr float kEdge = 0x1p60F;
  Point point;
  embed_row(frame, row, point.data());
  for (std::size_t axis = 0; axis < frame.columns; ++axis) point[axis] = std::clamp(point[axis], -kEdge, kEdge);
  return point;
}

std::size_t middle_of(Range range) { return range.begin + range.size() / 2; }

/// The places in the tree's order that a node covers.
Range range_of(std::size_t node, std::size_t rows) {
  if (node == 0) return {0, rows};
  const Range parent = range_of((node - 1) / 2, rows);
  return node % 2 == 1 ? Range{parent.begin, middle_of(parent)} : Range{middle_of(parent), parent.end};
}

/// The items' coordinates, while they are being ordered.
class Points {
 public:
  Points(const Frame& frame, const Rows& items, Work& work, std::size_t threads)
      : columns_(items.columns), coordinates_(items.rows * items.columns), entries_(items.rows) {
    work.for_pieces(threads, {0, items.rows}, 4096, [&](std::size_t /*job*/, Range rows) {
      std::array<double, Tree::kMostColumns> values{};
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const Point point = point_of(frame, prepare_row(items, frame.metric, row, values.data()));
        std::copy_n(point.begin(), columns_, &coordinates_[row * columns_]);
        entries_[row].row = static_cast<RowNumber>(row);
      }
    });
  }

  /// The axis along which a sample of the range spreads most.
  [[nodiscard]] std::size_t widest_axis(Range range) const {
    Point low;
    Point high;
    low.fill(kInfinity);
    high.fill(-kInfinity);
    for (std::size_t place = range.begin; place < range.end; place += ceil_div(range.size(), 16)) {
      const float* point = &coordinates_[entries_[place].row * columns_];
      for (std::size_t axis = 0; axis < columns_; ++axis) {
        low[axis] = std::min(low[axis], point[axis]);
        high[axis] = std::max(high[axis], point[axis]);
      }
    }
    std::size_t widest = 0;
    for (std::size_t axis = 1; axis < columns_; ++axis) {
      if (high[axis] - low[axis] > high[widest] - low[widest]) widest = axis;
    }
    return widest;
  }

  /// Orders the range around its median on the axis, and returns that.
  float split(Range range, std::size_t axis) {
    for (std::size_t place = range.begin; place < range.end; ++place) {
      entries_[place].key = coordinates_[entries_[place].row * columns_ + axis];
    }
    const std::size_t middle = middle_of(range);
    // Partitions without branches while they keep shrinking; the standard algorithm takes the rest, ties included.
    for (bool shrinks = true; shrinks && range.size() > 8;) {
      const std::size_t before = range.size();
      const std::size_t cut = partition(range, pivot_of(range));
      (cut > middle ? range.end : range.begin) = cut;
      shrinks = range.size() < before - before / 16;
    }
    std::nth_element(&entries_[range.begin], &entries_[middle], &entries_[range.end],
                     [](const Entry& left, const Entry& right) { return left.key < right.key; });
    return entries_[middle].key;
  }

  [[nodiscard]] RowNumber row_at(std::size_t place) const noexcept { return entries_[place].row; }

 private:
  struct Entry {
    float key;
    RowNumber row;
  };

  [[nodiscard]] float pivot_of(Range range) const {
    const float first = entries_[range.begin].key;
    const float last = entries_[range.end - 1].key;
    return std::clamp(entries_[middle_of(range)].key, std::min(first, last), std::max(first, last));
  }

  /// Moves the keys below the pivot to the front, and returns where they end.
  std::size_t partition(Range range, float pivot) {
    std::size_t cut = range.begin;
    for (std::size_t place = range.begin; place < range.end; ++place) {
      const Entry entry = entries_[place];
      entries_[place] = entries_[cut];
      entries_[cut] = entry;
      cut += static_cast<std::size_t>(entry.key < pivot);
    }
    return cut;
  }

  std::size_t columns_;
  Buffer<float> coordinates_;
  Buffer<Entry> entries_;
};

}  // namespace

Tree::Tree(Frame frame, const Rows& items, Work& work) : frame_(std::move(frame)), order_(items.rows) {
  const std::size_t nodes = std::bit_ceil(ceil_div(items.rows, kMostLeafRows)) - 1;
  splits_.resize(nodes);
  axes_.resize(nodes);
  const std::size_t threads = work.threads_for(tree_building_time(items.rows));
  work.expect(items.rows * std::bit_width(nodes));

  Points points(frame_, items, work, threads);
  for (std::size_t width = 1; width <= nodes; width *= 2) {
    constexpr std::size_t kRowsPerStep = 4096;
    const std::size_t nodes_per_step = ceil_div(kRowsPerStep * width, items.rows);
    work.for_pieces(threads, {width - 1, 2 * width - 1}, nodes_per_step, [&](std::size_t /*job*/, Range some) {
      for (std::size_t node = some.begin; node < some.end; ++node) {
        const Range range = range_of(node, items.rows);
        axes_[node] = static_cast<std::uint8_t>(points.widest_axis(range));
        splits_[node] = points.split(range, axes_[node]);
      }
    });
    work.advance(items.rows);
  }
  for (std::size_t place = 0; place < items.rows; ++place) order_[place] = points.row_at(place);
}

std::size_t Tree::bytes() const noexcept {
  return order_.size() * sizeof(RowNumber) + splits_.size() * sizeof(float) + axes_.size();
}

/// One query's way through the tree: the nearer child first, and the other only if its cell is within reach.
class Tree::Walk {
 public:
  Walk(const Tree& tree, Seeker& seeker, Scorer& scorer, std::size_t most_rows)
      : tree_(tree),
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
    visit(0, {0, tree_.order_.size()}, 0);
    return refined_;
  }

 private:
  void set_reach() {
    const double reach = radius_of(tree_.frame_, seeker_.best.floor()) * (1 + kSlack) + rounding_;
    reach_squared_ = reach * reach;
  }

  /// The cell is `distance_squared` from the query, the sum of `gaps_squared_`.
  void visit(std::size_t node, Range range, double distance_squared) {
    if (node >= tree_.splits_.size()) {
      if (seeker_.refine(scorer_, tree_.order().subspan(range.begin, range.size()))) set_reach();
      refined_ += range.size();
      seeker_.gave_up = refined_ > most_rows_;
      return;
    }
    const std::size_t axis = tree_.axes_[node];
    const double gap = double{point_[axis]} - tree_.splits_[node];
    const auto near = static_cast<std::size_t>(gap >= 0);
    const std::size_t edges[] = {range.begin, middle_of(range), range.end};
    visit(2 * node + 1 + near, {edges[near], edges[near + 1]}, distance_squared);

    const double far_squared = distance_squared + (gap * gap - gaps_squared_[axis]);
    if (far_squared > reach_squared_ || seeker_.gave_up) return;
    const double before = std::exchange(gaps_squared_[axis], gap * gap);
    visit(2 * node + 2 - near, {edges[1 - near], edges[2 - near]}, far_squared);
    gaps_squared_[axis] = before;
  }

  const Tree& tree_;
  Seeker& seeker_;
  Scorer& scorer_;
  std::size_t most_rows_;
  Point point_;
  std::array<double, kMostColumns> gaps_squared_{};
  double rounding_ = 0;
  double reach_squared_ = 0;
  std::size_t refined_ = 0;
};

QueryList Tree::search(Search& search, std::span<const RowNumber> queries) const {
  const Rows& items = search.scoring.items;
  // A row costs some sixteen times as much here as in a scan of codes.
  const std::size_t most_rows = items.rows / 16 + 16 * search.result.k + 256;
  Shape shape = shape_of(search, queries.size());
  shape.has_tree = true;
  const std::size_t threads = search.work.threads_for(time_of(Route::tree, shape));
  constexpr std::size_t kMostRowsPerStep = std::size_t{1} << 23;
  const std::size_t per_step = std::min(ceil_div(kMostRowsPerStep, most_rows), ceil_div(queries.size(), 8 * threads));

  QueryList gave_up;
  std::mutex listing;
  search.work.for_pieces(threads, {0, queries.size()}, per_step, [&](std::size_t /*job*/, Range some) {
    Scorer scorer(search.scoring);
    std::array<double, kMostColumns> values{};
    std::size_t refined = 0;
    for (const RowNumber query : queries.subspan(some.begin, some.size())) {
      Seeker seeker = search.seeker(query, values.data());
      seeker.gave_up = seeker.ties_with_all(frame_.metric, items.padded_columns());
      if (!seeker.gave_up) refined += Walk(*this, seeker, scorer, most_rows).run();
      if (!seeker.gave_up) continue;
      const std::scoped_lock lock(listing);
      gave_up.push_back(query);
    }
    search.refined += refined;
    search.work.advance(some.size() * items.rows);
  });
  std::ranges::sort(gave_up);
  return gave_up;
}

}  // namespace nearwise
