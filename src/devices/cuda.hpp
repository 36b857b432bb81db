// The CUDA runtime: finding cards, reporting its failures, and owning its memory.
#pragma once
#include <cuda_runtime_api.h>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace nearwise::cuda {

/// Throws a DeviceError that names the cause, unless the call succeeded.
void check(cudaError_t status);

/// One description for each card, in CUDA's order. None without a driver.
std::vector<std::string> describe_cards();

/// Whether this process has already made a card ready.
bool started();

/// Throws a DeviceError if CUDA was started by a process that this one was forked from.
void require_usable();

/// Makes a card current for this thread, and puts back the one that the caller's own CUDA code was using.
class OnCard {
 public:
  explicit OnCard(int card);
  OnCard(const OnCard&) = delete;
  OnCard& operator=(const OnCard&) = delete;
  ~OnCard();

 private:
  void* context_before_ = nullptr;
};

enum class Side { card, host };

void* allocate(Side side, std::size_t bytes);
void release(Side side, void* memory) noexcept;

/// Memory on the current card, or host memory that kernels can reach at the same address.
template <class T, Side kSide>
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { release(kSide, data_); }

  /// Makes room for `size` values, discarding the present ones if it has to move.
  T* grow(std::size_t size) {
    if (size > size_) {
      size_ = 0;
      release(kSide, std::exchange(data_, nullptr));
      data_ = static_cast<T*>(allocate(kSide, size * sizeof(T)));
      size_ = size;
    }
    return data_;
  }

  [[nodiscard]] T* data() const noexcept { return data_; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

template <class T>
using CardMemory = Memory<T, Side::card>;
template <class T>
using HostMemory = Memory<T, Side::host>;

}  // namespace nearwise::cuda
