// Consecutive rows, or places in a list.
#pragma once
#include <algorithm>
#include <cstddef>

namespace nearwise {

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;
  [[nodiscard]] std::size_t size() const noexcept { return end - begin; }

  /// The `index`-th piece of `length`; the last is shorter, and any beyond it are empty.
  [[nodiscard]] Range piece(std::size_t index, std::size_t length) const noexcept {
    return {std::min(end, begin + index * length), std::min(end, begin + (index + 1) * length)};
  }
};

}  // namespace nearwise
