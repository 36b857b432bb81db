#include "io/text.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace nearwise {
namespace {

constexpr utf8proc_int32_t kNotUtf8 = -1;

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// Calls visit(code point, its bytes) for each character, and visit(kNotUtf8, byte) for each stray byte.
template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    utf8proc_int32_t code = kNotUtf8;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes_of(text), std::ssize(text), &code);
    const std::string_view bytes = text.substr(0, length > 0 ? static_cast<std::size_t>(length) : 1);
    visit(code, bytes);
    text.remove_prefix(bytes.size());
  }
}

/// Besides the controls proper, line separators and direction overrides would rearrange what a terminal shows.
bool is_control(utf8proc_int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(bytes_of(text), std::ssize(text), &result, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, decltype(&std::free)> owner(result, &std::free);
  return length < 0 ? std::string(text) : std::string(result, result + length);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for_each_character(text, [&](utf8proc_int32_t code, std::string_view bytes) {
    if (code != kNotUtf8 && !is_control(code)) {
      result += bytes;
    } else if (bytes.size() == 1) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    } else {
      result += fmt::format("\\u{:04x}", code);
    }
  });
  return result;
}

namespace io {

bool is_utf8(std::string_view text) {
  bool valid = true;
  for_each_character(text, [&](utf8proc_int32_t code, std::string_view) { valid = valid && code != kNotUtf8; });
  return valid;
}

std::string composed(std::string_view text) {
  const bool ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  return ascii ? std::string(text) : mapped(text, UTF8PROC_COMPOSE);
}

std::string folded(std::string_view text) { return mapped(text, UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD); }

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for_each_character(text, [&](utf8proc_int32_t code, std::string_view) {
    width += static_cast<std::size_t>(utf8proc_charwidth(code));
  });
  return width;
}

std::string cited(std::string_view text) {
  constexpr std::size_t kMostBytes = 60;
  std::string start;
  for_each_character(text.substr(0, 2 * kMostBytes), [&](utf8proc_int32_t, std::string_view bytes) {
    if (start.size() < kMostBytes) start += bytes;
  });
  return fmt::format("\"{}{}\"", printable(start), start.size() < text.size() ? "..." : "");
}

}  // namespace io
}  // namespace nearwise
