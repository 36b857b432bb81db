// The bytes of an input. A plain file is mapped; gzip and pipes are read only as far as a reader asks.
#pragma once
#include <fmt/core.h>

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "io/growing_buffer.hpp"
#include "nearwise/errors.hpp"
#include "nearwise/options.hpp"

struct gzFile_s;

namespace nearwise::io {

class Source {
 public:
  Source(const std::filesystem::path& path, Progress progress);

  /// The next `count` bytes, or fewer at the end, without consuming them. Valid until the next peek().
  std::string_view peek(std::size_t count);
  /// Consumes bytes that peek() has shown.
  void skip(std::size_t count) noexcept { unread_.remove_prefix(count); }
  /// Refuses, before any is read, a number of bytes that could not be held.
  void check_room(std::size_t count) const;
  /// Hands over the memory that the last peek() points into. Nothing can be read after that.
  [[nodiscard]] std::shared_ptr<const void> release();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> cause, Args&&... args) const {
    throw FileError(name_ + ": " + fmt::format(cause, std::forward<Args>(args)...));
  }

 private:
  struct Close {
    void operator()(gzFile_s* stream) const noexcept;
  };

  bool map(int descriptor);
  void read_block();
  void report(std::size_t position);

  std::string name_;
  std::size_t file_size_ = 0;  // Zero for a pipe.
  std::string_view unread_;

  std::shared_ptr<const void> mapping_;

  std::unique_ptr<gzFile_s, Close> stream_;  // Null once it has ended.
  GrowingBuffer buffer_;
  std::size_t streamed_ = 0;

  Progress progress_;
  std::chrono::steady_clock::time_point reported_ = std::chrono::steady_clock::now();
};

}  // namespace nearwise::io
