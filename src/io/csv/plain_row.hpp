// The fast path for a row as programs write it. Parsing a number finds its end, so the line is never split first.
#pragma once
#include <cstddef>
#include <string_view>

#include "io/csv/layout.hpp"

namespace nearwise::io {

struct PlainRow {
  std::size_t length = 0;  ///< With its line end; 0 if the row is not plain.
  std::string_view name;
};

/// Reads the line that starts `text` into `values`, if it is whole and has no quotes, no stray blanks and no faults.
/// A `mark` of 0 allows no decimal mark. It never refuses a row: Records and the reader judge all the others.
PlainRow read_plain_row(std::string_view text, const Layout& layout, char mark, double* values) noexcept;

}  // namespace nearwise::io
