// Checking, comparing and showing UTF-8 text.
#pragma once
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "nearwise/io.hpp"

namespace nearwise::io {

bool is_utf8(std::string_view text);

/// The text in normal form C, so that an accent compares equal however it was typed.
std::string composed(std::string_view text);

/// Likewise, and with letter case folded.
std::string folded(std::string_view text);

/// The terminal cells that printable text takes.
std::size_t display_width(std::string_view text);

/// A value from the user, fit for a message: printable, shortened, and in quotation marks.
std::string cited(std::string_view text);

constexpr std::string_view trimmed(std::string_view text) noexcept {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

/// The value of text that is nothing but digits, if it fits.
inline std::optional<std::size_t> whole_number(std::string_view text) noexcept {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace nearwise::io
