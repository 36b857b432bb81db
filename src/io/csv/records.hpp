// Splits delimited text into records of cells.
#pragma once
#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/source.hpp"

namespace nearwise::io {

inline constexpr std::size_t kMaxLineBytes = std::size_t{64} << 20;
inline constexpr std::size_t kMaxCells = std::size_t{1} << 20;
inline constexpr std::size_t kMaxEmptyLines = std::size_t{1} << 22;  // In a row; a whole spreadsheet has 2^20.

/// Follows RFC 4180, with any line ending. A separator of ' ' stands for any run of spaces and tabs.
class Records {
 public:
  Records(Source& source, char separator) : source_(source), separator_(separator) {}

  /// Moves to the next record that is not empty; false at the end. Leaves the source where it was.
  bool next();
  /// Consumes the records so far, so that a stream need not keep them.
  void consume() noexcept;

  /// The text after the current record, as far as it has been read. It may stop within a line.
  [[nodiscard]] std::string_view ahead() const noexcept { return window_; }
  /// Moves past one line of ahead() that the caller has read itself.
  void pass_line(std::size_t length) noexcept;

  /// Trimmed and unquoted, without the empty cells at the end. Valid until next().
  [[nodiscard]] std::span<const std::string_view> cells() const noexcept { return cells_; }
  /// The line on which the record starts, counted from 1.
  [[nodiscard]] std::size_t line() const noexcept { return line_; }
  /// The bytes that have been passed, but not consumed.
  [[nodiscard]] std::size_t offset() const noexcept { return offset_; }

 private:
  bool read_record();
  std::size_t split(std::string_view text, bool last);
  std::size_t take_plain(std::string_view text, std::size_t start);
  std::size_t take_quoted(std::string_view text, std::size_t start);
  [[nodiscard]] bool opens_quote(std::string_view text, std::size_t start) const;
  [[nodiscard]] std::size_t skip_blanks(std::string_view text, std::size_t at) const;

  Source& source_;
  char separator_;
  std::string_view window_;  // What has been peeked at, from `offset_` on.
  std::size_t offset_ = 0;
  std::size_t line_ = 0;
  std::size_t quoted_breaks_ = 0;  // Line ends within the current record.
  std::vector<std::string_view> cells_;
  std::deque<std::string> unescaped_;  // Holds the cells that had doubled quotation marks.
};

}  // namespace nearwise::io
