// Uninitialised, cache-line aligned memory.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace nearwise {

inline constexpr std::size_t kCacheLine = 64;

constexpr std::size_t ceil_div(std::size_t value, std::size_t divisor) noexcept {
  return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) noexcept {
  return ceil_div(value, multiple) * multiple;
}

/// Asks for huge pages under a large allocation: they fault and miss the TLB 512 times less often.
void prefer_huge_pages(void* memory, std::size_t bytes) noexcept;

/// The machine's memory, in bytes.
std::size_t installed_memory();

/// Throws an InputError if the machine has less memory than this. Linux would grant it, and kill the process later.
void require_memory(double bytes, const char* purpose);

template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { grow(size); }

  /// Makes room for `size` values, discarding the present ones if it has to move.
  void grow(std::size_t size) {
    if (size <= size_) return;
    // Aligning by hand keeps the allocator's fast path, which matters to searches of a few microseconds.
    const std::size_t bytes = size * sizeof(T) + kCacheLine;
    memory_.reset(::operator new(bytes));
    prefer_huge_pages(memory_.get(), bytes);
    const std::size_t misalignment = reinterpret_cast<std::uintptr_t>(memory_.get()) % kCacheLine;
    data_ = reinterpret_cast<T*>(static_cast<std::byte*>(memory_.get()) + (kCacheLine - misalignment));
    size_ = size;
  }

  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return size_ * sizeof(T); }
  // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): it supposes rows of no columns, which are refused
  T& operator[](std::size_t index) const noexcept { return data_[index]; }

 private:
  struct Release {
    void operator()(void* memory) const noexcept { ::operator delete(memory); }
  };
  std::unique_ptr<void, Release> memory_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace nearwise
