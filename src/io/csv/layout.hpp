// Works out from the first lines of a table how it is laid out: its separator, its header, and what each column is.
#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/source.hpp"

namespace nearwise::io {

enum class Role : std::uint8_t {
  value,
  name,
  index,  ///< The row numbers that pandas writes, where another column has the names.
  blank,  ///< No heading and no contents, as left of a table that starts in column B.
};

struct Layout {
  char separator = ',';
  std::size_t first_line = 1;               ///< Where the data starts.
  std::vector<Role> roles;                  ///< One for each column; at least one value, at most one name.
  std::vector<std::string> headings;        ///< One for each column, or none.
  std::optional<std::size_t> claimed_rows;  ///< From the first line of a word2vec file.
  std::vector<std::string> notes;
};

/// Consumes nothing.
Layout find_layout(Source& source);

/// Throws unless the cell, on this line, is UTF-8.
void check_utf8(const Source& source, std::size_t line, std::string_view cell);

}  // namespace nearwise::io
