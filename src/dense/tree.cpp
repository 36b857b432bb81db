#include "dense/tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "dense/encode.hpp"
#include "dense/planner.hpp"

namespace nearwise {
namespace {

using Point = Tree::Point;

/// The places in the tree's order that a node covers.
Range range_of(std::size_t node, std::size_t rows) {
  if (node == 0) return {0, rows};
  const Range parent = range_of((node - 1) / 2, rows);
  if (parent.size() <= Tree::kLeafRows) return {};
  return node % 2 == 1 ? Range{parent.begin, Tree::middle_of(parent)} : Range{Tree::middle_of(parent), parent.end};
}

/// The items' coordinates, while they are being ordered.
class Points {
 public:
  Points(const Frame& frame, const Rows& items, Range slab, Work& work, std::size_t threads)
      : columns_(items.columns), coordinates_(slab.size() * items.columns), entries_(slab.size()) {
    work.for_pieces(threads, {0, slab.size()}, 4096, [&](std::size_t /*job*/, Range rows) {
      std::array<double, Tree::kMostColumns> values{};
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const Point point = Tree::point_of(frame, prepare_row(items, frame.metric, slab.begin + row, values.data()));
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

  /// Orders the range around its middle on the axis, and returns the coordinate there.
  float split(Range range, std::size_t axis) {
    for (std::size_t place = range.begin; place < range.end; ++place) {
      entries_[place].key = coordinates_[entries_[place].row * columns_ + axis];
    }
    const std::size_t middle = Tree::middle_of(range);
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
    return std::clamp(entries_[range.begin + range.size() / 2].key, std::min(first, last), std::max(first, last));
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

Tree::Point Tree::point_of(const Frame& frame, const PreparedRow& row) {
  constexpr float kEdge = 0x1p60F;
  Point point;
  embed_row(frame, row, point.data());
  for (float& coordinate : point) coordinate = std::clamp(coordinate, -kEdge, kEdge);
  return point;
}

Tree::Tree(Frame frame, const Rows& items, Range slab, Work& work) : frame_(std::move(frame)), order_(slab.size()) {
  const std::size_t nodes = std::bit_ceil(ceil_div(slab.size(), kLeafRows)) - 1;
  splits_.resize(nodes);
  axes_.resize(nodes);
  const std::size_t threads = work.threads_for(tree_building_time(slab.size()));
  work.expect(slab.size() * std::bit_width(nodes));

  Points points(frame_, items, slab, work, threads);
  for (std::size_t width = 1; width <= nodes; width *= 2) {
    constexpr std::size_t kRowsPerStep = 4096;
    const std::size_t nodes_per_step = ceil_div(kRowsPerStep * width, slab.size());
    work.for_pieces(threads, {width - 1, 2 * width - 1}, nodes_per_step, [&](std::size_t /*job*/, Range some) {
      for (std::size_t node = some.begin; node < some.end; ++node) {
        const Range range = range_of(node, slab.size());
        if (range.size() <= kLeafRows) continue;
        axes_[node] = static_cast<std::uint8_t>(points.widest_axis(range));
        splits_[node] = points.split(range, axes_[node]);
      }
    });
    work.advance(slab.size());
  }
  for (std::size_t place = 0; place < slab.size(); ++place)
    order_[place] = static_cast<RowNumber>(slab.begin + points.row_at(place));
}

std::size_t Tree::bytes() const noexcept {
  return order_.size() * sizeof(RowNumber) + splits_.size() * sizeof(float) + axes_.size();
}

}  // namespace nearwise
