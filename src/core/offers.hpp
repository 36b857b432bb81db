// Scored rows on their way into a long list.
#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/top_k.hpp"

namespace nearwise {

/// A heap takes a mispredicted step for each of its levels. For a large k it is several times quicker to gather many
/// offers, sort them in vectors, and merge them in: a list with the worst first is a heap too.
class Offers {
 public:
  /// Below this k, offer rows to the TopK itself.
  static constexpr std::size_t kLeastK = 128;
  static constexpr std::size_t kBytesEach = sizeof(double) + sizeof(std::uint32_t);

  /// How many to gather before handing them over.
  static constexpr std::size_t worth_gathering(std::size_t k) noexcept { return std::min(4 * k, std::size_t{1} << 20); }

  void add(double key, std::uint32_t row) {
    keys_.push_back(key);
    rows_.push_back(row);
  }

  [[nodiscard]] std::size_t size() const noexcept { return rows_.size(); }

  /// Offers all, and forgets them.
  void hand_to(TopK& best);

 private:
  friend class TopK;

  void keep_best(std::size_t k);
  /// The places of the offers, worst first.
  [[nodiscard]] std::vector<std::uint64_t> order() const;

  std::vector<double> keys_;
  std::vector<std::uint32_t> rows_;
};

}  // namespace nearwise
