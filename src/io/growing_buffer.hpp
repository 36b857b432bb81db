// Memory for input whose size is not known ahead.
#pragma once
#include <cstddef>
#include <cstdlib>
#include <memory>

namespace nearwise::io {

/// The most that one input may expand to: half of the machine's memory, which leaves room to search it.
std::size_t memory_limit();

/// Unlike a vector, it neither clears nor copies as it grows: realloc() moves large blocks by remapping their pages.
class GrowingBuffer {
 public:
  /// Makes room for `bytes` in all, and returns the start, which may have moved. Throws std::bad_alloc.
  char* reserve(std::size_t bytes);

  [[nodiscard]] char* data() const noexcept { return memory_.get(); }
  [[nodiscard]] std::shared_ptr<const void> release() && { return std::move(memory_); }

 private:
  struct Free {
    void operator()(char* memory) const noexcept { std::free(memory); }
  };

  std::unique_ptr<char, Free> memory_;
  std::size_t capacity_ = 0;
};

}  // namespace nearwise::io
