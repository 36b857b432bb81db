#include "core/top_k.hpp"

#include <bit>

#include "core/offers.hpp"
#include "core/select.hpp"

namespace nearwise {
namespace {

/// A short list, ranked all at once by comparing every pair in vectors. Up to a few hundred that beats a heap, each of
/// whose steps waits for the last.
class Ranking {  // NOLINT(cppcoreguidelines-pro-type-member-init): the arrays are filled as far as they are read
 public:
  static constexpr std::size_t kMost = 256;

  void add_if(bool wanted, double key, std::int64_t row) noexcept {
    keys_[size_] = key;
    rows_[size_] = row;
    size_ += static_cast<std::size_t>(wanted);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// Calls `place(rank, key, row)` for each, unless two keys tie; returns whether it did.
  template <class Place>
  bool rank(const Place& place) noexcept {
    if (!rank_distinct(keys_, size_, ranks_)) return false;
    for (std::size_t i = 0; i < size_; ++i) place(static_cast<std::size_t>(ranks_[i]), keys_[i], rows_[i]);
    return true;
  }

 private:
  alignas(64) double keys_[kMost + kSelectPadding];
  std::int64_t rows_[kMost + 1];
  std::int64_t ranks_[kMost + kSelectPadding];
  std::size_t size_ = 0;
};

}  // namespace

bool TopK::offer_all(const double* keys, std::span<const std::uint32_t> rows, std::int64_t except) noexcept {
  const double least = floor();
  const std::size_t total = k_ + rows.size();
  if (k_ > 2 && rows.size() > 2 && total <= Ranking::kMost) {
    Ranking ranking;
    for (std::size_t i = 0; i < rows.size(); ++i)
      ranking.add_if((keys[i] >= least) & (rows[i] != except), keys[i], rows[i]);
    const std::size_t fresh = ranking.size();
    if (fresh == 0) return false;
    // In cycles: a comparison for each eight pairs, against some twelve for each level of the heap.
    if ((k_ + fresh) * (k_ + fresh + 32) / 8 < fresh * 12 * (std::bit_width(k_) + 2)) {
      for (std::size_t i = 0; i < k_; ++i) ranking.add_if(rows_[i] != kNoRow, keys_[i], rows_[i]);
      // A list with the worst first is a heap. Those who lose their place all go to one spare.
      double spare_key = 0;
      std::int64_t spare_row = 0;
      const bool ranked = ranking.rank([&](std::size_t rank, double key, std::int64_t row) {
        *(rank < k_ ? &keys_[k_ - 1 - rank] : &spare_key) = key;
        *(rank < k_ ? &rows_[k_ - 1 - rank] : &spare_row) = row;
      });
      if (ranked) {
        for (std::size_t i = 0; i + ranking.size() < k_; ++i) {
          keys_[i] = least;
          rows_[i] = kNoRow;
        }
        return true;
      }
    }
  }
  // For the best alone, finding the highest key first saves a mispredicted branch at each new leader.
  double needed = least;
  for (std::size_t i = 0; k_ == 1 && floor_row() == kNoRow && i < rows.size(); ++i) {
    needed = std::max(needed, rows[i] == except ? kNoFloor : keys[i]);
  }
  bool changed = false;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (keys[i] >= needed && rows[i] != except) changed |= offer(keys[i], rows[i]);
  }
  return changed;
}

void TopK::merge(const TopK& other) {
  Offers offers;
  for (std::size_t i = 0; i < other.k_; ++i) {
    if (other.rows_[i] == kNoRow || other.keys_[i] < floor()) continue;
    if (k_ < Offers::kLeastK) {
      offer(other.keys_[i], other.rows_[i]);
    } else {
      offers.add(other.keys_[i], static_cast<std::uint32_t>(other.rows_[i]));
    }
  }
  offers.hand_to(*this);
}

void TopK::sort_worst_first() {
  std::size_t sorted = 1;
  while (sorted < k_ && !worse(keys_[sorted], rows_[sorted], keys_[sorted - 1], rows_[sorted - 1])) ++sorted;
  if (sorted == k_) return;
  Offers hits;
  for (std::size_t i = 0; i < k_; ++i) {
    if (rows_[i] != kNoRow) hits.add(keys_[i], static_cast<std::uint32_t>(rows_[i]));
  }
  reset(floor());
  std::size_t place = k_ - hits.size();
  for (const std::uint64_t i : hits.order()) {
    keys_[place] = hits.keys_[i];
    rows_[place++] = hits.rows_[i];
  }
}

void TopK::sort() {
  if (k_ >= Offers::kLeastK) {
    sort_worst_first();
    std::reverse(keys_, keys_ + k_);
    std::reverse(rows_, rows_ + k_);
    return;
  }
  if (k_ > 2) {
    Ranking ranking;
    for (std::size_t i = 0; i < k_; ++i) ranking.add_if(true, keys_[i], rows_[i]);
    const bool ranked = ranking.rank([this](std::size_t rank, double key, std::int64_t row) {
      keys_[rank] = key;
      rows_[rank] = row;
    });
    if (ranked) return;
  }
  for (std::size_t last = k_ - 1; last > 0; --last) {
    const double key = keys_[last];
    const std::int64_t row = rows_[last];
    keys_[last] = keys_[0];
    rows_[last] = rows_[0];
    replace_worst(key, row, last);
  }
}

}  // namespace nearwise
