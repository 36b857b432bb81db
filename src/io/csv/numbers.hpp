// The numbers in a table's cells.
#pragma once
#include <string_view>

namespace nearwise::io {

/// Parses the whole of `text`, correctly rounded, with the given decimal mark. NaN and infinity count as numbers.
bool parse_number(std::string_view text, char mark, double& value) noexcept;

/// Whether a cell was meant as a number, even one that will be refused: 1.5, 1,5, (3), $4, NaN, n/a.
bool resembles_number(std::string_view cell);

/// Whether a number with a decimal comma cannot also be read as grouped thousands, as 1,234 can.
bool proves_decimal_comma(std::string_view number) noexcept;

/// Whether `number`, which was parsed as `value`, is an integer beyond 2^53, where float64 starts to round them.
bool is_huge_integer(std::string_view number, double value) noexcept;

}  // namespace nearwise::io
