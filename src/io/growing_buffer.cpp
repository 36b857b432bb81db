#include "io/growing_buffer.hpp"

#include <new>

#include "core/buffer.hpp"

namespace nearwise::io {

std::size_t memory_limit() { return installed_memory() / 2; }

char* GrowingBuffer::reserve(std::size_t bytes) {
  if (bytes > capacity_) {
    const std::size_t capacity = bytes + capacity_ / 2;
    char* const old = memory_.release();
    char* const grown = static_cast<char*>(std::realloc(old, capacity));
    memory_.reset(grown != nullptr ? grown : old);
    if (grown == nullptr) throw std::bad_alloc();
    capacity_ = capacity;
  }
  return data();
}

}  // namespace nearwise::io
