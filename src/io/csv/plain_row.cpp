#include "io/csv/plain_row.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "io/text.hpp"

namespace nearwise::io {

[[gnu::flatten]] PlainRow read_plain_row(std::string_view text, const Layout& layout, char mark,
                                         double* values) noexcept {
  const char separator = layout.separator;
  if (mark == separator) return {};
  // fast_float wants some mark, and never meets a digit where it looks for one.
  const fast_float::parse_options options(fast_float::general, mark != 0 ? mark : '0');
  const auto ends_text = [=](char c) { return c == separator || c == '"' || c == '\t' || c == '\r' || c == '\n'; };

  const char* at = text.data();
  const char* const end = at + text.size();
  PlainRow row;
  std::size_t left = layout.roles.size();
  for (const Role role : layout.roles) {
    if (role == Role::value) {
      const auto [stop, error] = fast_float::from_chars_advanced(at, end, *values, options);
      if (error != std::errc{} || !(std::abs(*values++) < 0x1p53)) return {};
      at = stop;
    } else {
      const char* const stop = std::find_if(at, end, ends_text);
      const std::string_view cell = trimmed({at, stop});
      if (cell.empty() != (role == Role::blank)) return {};
      if (role == Role::name) row.name = cell;
      at = stop;
    }
    if (at != end && *at == separator) {
      ++at;
    } else if (left > 1) {
      return {};
    }
    --left;
  }

  if (at != end && *at == '\r') ++at;
  if (at == end || *at != '\n') return {};
  row.length = static_cast<std::size_t>(at + 1 - text.data());
  return row;
}

}  // namespace nearwise::io
