// A k-d tree, for few dimensions and every metric but dot.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dense/frame.hpp"
#include "dense/search.hpp"

namespace nearwise {

/// The tree splits each range in the middle, so it stores no links; and its leaves list rows, so it copies none.
/// That makes 4.7 bytes an item at most.
class Tree {
 public:
  static constexpr std::size_t kMostColumns = 16;
  /// All leaves but the last hold this many rows.
  static constexpr std::size_t kLeafRows = 16;

  using Point = std::array<float, kMostColumns>;

  /// A row's coordinates in the frame, clamped: that keeps them finite, and never moves two points further apart.
  static Point point_of(const Frame& frame, const PreparedRow& row);

  /// Where a node's range of places in order() is split.
  static std::size_t middle_of(Range range) noexcept { return range.begin + round_up(range.size() / 2, kLeafRows); }

  /// The memory that building takes for each row.
  static constexpr std::size_t building_bytes(std::size_t columns) noexcept { return 4 * columns + 13; }

  /// Holds a slab of the items. Throws an InputError if one holds an invalid value.
  Tree(Frame frame, const Rows& items, Range slab, Work& work);

  /// Answers the listed queries, but for those that it returns: they would have visited too much of the tree.
  QueryList search(Search& search, std::span<const RowNumber> queries) const;

  /// All rows, leaf by leaf. As queries in this order, each finds in the cache the leaves that the last one needed.
  [[nodiscard]] std::span<const RowNumber> order() const noexcept { return order_; }
  [[nodiscard]] std::size_t bytes() const noexcept;

 private:
  class Walk;

  [[nodiscard]] Buffer<float> pack_leaves(Search& search, std::size_t threads) const;

  Frame frame_;
  std::vector<RowNumber> order_;
  /// Node i has the children 2i + 1 and 2i + 2. On its axis, no row of the first is above its split, and no row of
  /// the second is below it.
  std::vector<float> splits_;
  std::vector<std::uint8_t> axes_;
};

}  // namespace nearwise
