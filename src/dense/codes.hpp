// The 8-bit codes of all items.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>

#include "core/work.hpp"
#include "dense/frame.hpp"
#include "dense/strip.hpp"

namespace nearwise {

class Codes {
 public:
  /// `before(range)` runs just before those items are read, on the same thread, so it can bring them into its cache.
  Codes(Frame frame, const Rows& items, Work& work, const std::function<void(Range)>& before = {});

  [[nodiscard]] const Frame& frame() const noexcept { return frame_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return words_.bytes() + frame_.centre.size() * sizeof(double); }

  /// The strips from `first_row` on, which must be the first row of one.
  [[nodiscard]] const std::uint32_t* strips(std::size_t first_row) const noexcept {
    return &words_[first_row / kStripRows * StripLayout(frame_.columns).words()];
  }

 private:
  Frame frame_;
  Buffer<std::uint32_t> words_;
};

}  // namespace nearwise
