// Final selection, shared by every route and back end so that all rank alike.
#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

namespace nearwise {

/// The k best (key, row) seen so far, as a heap in borrowed arrays, with the worst on top.
/// A higher key is better and a tie goes to the lower row, so the order of arrival cannot alter the result.
/// The heap is always full: places not yet won hold a floor and `kNoRow`. Keys are never NaN.
class TopK {
 public:
  static constexpr std::int64_t kNoRow = std::numeric_limits<std::int64_t>::max();
  static constexpr double kNoFloor = -std::numeric_limits<double>::infinity();

  TopK() = default;
  TopK(double* keys, std::int64_t* rows, std::size_t k) noexcept : keys_(keys), rows_(rows), k_(k) {}

  /// Forgets all rows. From now on only keys of at least `floor` get in.
  void reset(double floor) noexcept {
    std::fill_n(keys_, k_, floor);
    std::fill_n(rows_, k_, kNoRow);
  }

  /// No key below this can get in.
  [[nodiscard]] double floor() const noexcept { return keys_[0]; }
  /// A key equal to the floor gets in only from a row before this.
  [[nodiscard]] std::int64_t floor_row() const noexcept { return rows_[0]; }

  void prefetch() const noexcept {
    for (const std::size_t place : {std::size_t{0}, k_ / 2, k_ - 1}) {
      __builtin_prefetch(keys_ + place);
      __builtin_prefetch(rows_ + place);
    }
  }

  [[nodiscard]] std::size_t k() const noexcept { return k_; }

  /// Returns whether the row got in. No row may be offered twice.
  bool offer(double key, std::int64_t row) noexcept {
    if (!worse(keys_[0], rows_[0], key, row)) return false;
    replace_worst(key, row, k_);
    return true;
  }

  /// offer() for each row but `except`, and quicker. Returns false only if none got in.
  bool offer_all(const double* keys, std::span<const std::uint32_t> rows, std::int64_t except) noexcept;

  /// Takes in the best of another shard's rows.
  void merge(const TopK& other);

  /// Leaves the arrays ordered best first, and no longer a heap.
  void sort();

 private:
  friend class Offers;

  void sort_worst_first();

  // Ties are rare or else the rule, so their branch predicts well; the order of keys does not, and stays a value.
  static bool worse(double key, std::int64_t row, double other_key, std::int64_t other_row) noexcept {
    if (key == other_key) [[unlikely]] {
      return row > other_row;
    }
    return key < other_key;
  }

  void replace_worst(double key, std::int64_t row, std::size_t size) noexcept {
    std::size_t hole = 0;
    for (std::size_t child = 1; child < size; child = 2 * hole + 1) {
      if (child + 1 < size) {
        child += static_cast<std::size_t>(worse(keys_[child + 1], rows_[child + 1], keys_[child], rows_[child]));
      }
      if (!worse(keys_[child], rows_[child], key, row)) break;
      keys_[hole] = keys_[child];
      rows_[hole] = rows_[child];
      hole = child;
    }
    keys_[hole] = key;
    rows_[hole] = row;
  }

  double* keys_ = nullptr;
  std::int64_t* rows_ = nullptr;
  std::size_t k_ = 0;
};

}  // namespace nearwise
