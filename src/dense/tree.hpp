// A k-d tree, for few dimensions and every metric but dot.
#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "dense/frame.hpp"
#include "dense/search.hpp"

namespace nearwise {

/// The tree is complete and splits at medians, so it stores no links; and its leaves list rows, so it copies none.
/// That makes 4.4 bytes an item at most.
class Tree {
 public:
  static constexpr std::size_t kMostColumns = 32;

  /// Throws an InputError if an item holds an invalid value.
  Tree(Frame frame, const Rows& items, Work& work);

  /// Answers the listed queries, but for those that it returns: they would have visited too much of the tree.
  QueryList search(Search& search, std::span<const RowNumber> queries) const;

  /// All rows, leaf by leaf. As queries in this order, each finds in the cache the leaves that the last one needed.
  [[nodiscard]] std::span<const RowNumber> order() const noexcept { return order_; }
  [[nodiscard]] std::size_t bytes() const noexcept;

 private:
  class Walk;

  Frame frame_;
  std::vector<RowNumber> order_;
  /// Node i has the children 2i + 1 and 2i + 2. On its axis, no row of the first is above its split, and no row of
  /// the second is below it. Nodes past the end of these are leaves.
  std::vector<float> splits_;
  std::vector<std::uint8_t> axes_;
};

}  // namespace nearwise
