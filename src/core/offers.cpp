#include "core/offers.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>

#include "core/select.hpp"

namespace nearwise {
namespace {

/// Integers in the order of the keys. Adding zero makes -0 equal to 0.
std::uint64_t ordered_bits(double key) {
  const auto bits = std::bit_cast<std::int64_t>(key + 0.0);
  return static_cast<std::uint64_t>(bits ^ ((bits >> 63) | std::numeric_limits<std::int64_t>::min()));
}

}  // namespace

void Offers::keep_best(std::size_t k) {
  const std::size_t count = size();
  if (count < k + k / 4) return;
  keys_.resize(count + kSelectPadding, TopK::kNoFloor);
  const double level = level_of_best(keys_.data(), count, k);
  std::size_t kept = count;
  // The lowest level means that keys of minus infinity are needed too.
  if (level > std::numeric_limits<double>::lowest()) {
    kept = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double key = keys_[kept] = keys_[i];
      rows_[kept] = rows_[i];
      kept += static_cast<std::size_t>(key >= level);
    }
  }
  keys_.resize(kept);
  rows_.resize(kept);
}

std::vector<std::uint64_t> Offers::order() const {
  // A key's low bits make way for its place, so that one sort of plain integers does nearly everything.
  const std::uint64_t low = std::bit_ceil(size()) - 1;
  std::vector<std::uint64_t> order(size());
  for (std::size_t i = 0; i < size(); ++i) order[i] = (ordered_bits(keys_[i]) & ~low) | (low - i);
  hwy::Sorter()(order.data(), order.size(), hwy::SortAscending());

  const auto worse = [this](std::uint64_t left, std::uint64_t right) {
    return TopK::worse(keys_[left], rows_[left], keys_[right], rows_[right]);
  };
  for (auto run = order.begin(); run != order.end();) {
    const std::uint64_t high = *run | low;
    const auto first = run;
    for (; run != order.end() && *run <= high; ++run) *run = high - *run;
    if (run - first > 1 && !std::is_sorted(first, run, worse)) std::sort(first, run, worse);
  }
  return order;
}

void Offers::hand_to(TopK& best) {
  constexpr std::size_t kHeapCost = 24;  // One offer to a heap, in steps of a merge.
  if (size() * kHeapCost < best.k_) {
    for (std::size_t i = 0; i < size(); ++i) best.offer(keys_[i], rows_[i]);
  } else {
    keep_best(best.k_);
    best.sort_worst_first();
    const std::vector<std::uint64_t> places = order();
    // As many fall out at the bottom as are offered, so no write overtakes the reading.
    std::size_t old = 0;
    for (std::size_t fresh = 0, merged = 0; fresh < places.size(); ++merged) {
      const std::uint64_t later = places[std::min(fresh + 24, places.size() - 1)];
      __builtin_prefetch(&keys_[later]);
      __builtin_prefetch(&rows_[later]);
      const double key = keys_[places[fresh]];
      const std::int64_t row = rows_[places[fresh]];
      const std::size_t at = std::min(old, best.k_ - 1);
      const bool take_old = (old < best.k_) & TopK::worse(best.keys_[at], best.rows_[at], key, row);
      if (merged >= places.size()) {
        best.keys_[merged - places.size()] = take_old ? best.keys_[at] : key;
        best.rows_[merged - places.size()] = take_old ? best.rows_[at] : row;
      }
      old += static_cast<std::size_t>(take_old);
      fresh += static_cast<std::size_t>(!take_old);
    }
  }
  keys_.clear();
  rows_.clear();
}

}  // namespace nearwise
