#include "io/csv/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/text.hpp"

namespace nearwise::io {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kNone = std::string_view::npos;

std::string_view without_sign(std::string_view number) {
  return number.substr(number.starts_with('-') || number.starts_with('+') ? 1 : 0);
}

}  // namespace

bool parse_number(std::string_view text, char mark, double& value) noexcept {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  const auto result =
      fast_float::from_chars_advanced(text.data(), end, value, fast_float::parse_options(fast_float::general, mark));
  if (result.ec != std::errc::invalid_argument) return result.ptr == end;
  // As pandas, R, spreadsheets and JSON write them.
  value = text == "True" || text == "TRUE" || text == "true" ? 1 : 0;
  return value == 1 || text == "False" || text == "FALSE" || text == "false";
}

bool resembles_number(std::string_view cell) {
  double value = 0;
  if (parse_number(cell, '.', value) || parse_number(cell, ',', value)) return true;
  if (cell.find_first_of(kDigits) == kNone) {
    constexpr auto kMissing = std::to_array<std::string_view>({"n/a", "#n/a", "null", "none", "#div/0!", "#value!"});
    return std::ranges::find(kMissing, folded(cell)) != kMissing.end();
  }
  // A hyphen within the digits makes a date or a range, which is a name.
  if (cell.ends_with('-')) cell.remove_suffix(1);
  return without_sign(cell).find_first_not_of("0123456789.,'()%$ \u00a0\u202f\u2212\u20ac\u00a3") == kNone;
}

bool proves_decimal_comma(std::string_view number) noexcept {
  number = without_sign(number);
  const std::size_t comma = number.find(',');
  const bool groups = comma >= 1 && comma <= 3 && number.front() != '0' && number.size() == comma + 4;
  return !groups || number.find_first_not_of(kDigits, comma + 1) != kNone;
}

bool is_huge_integer(std::string_view number, double value) noexcept {
  constexpr std::size_t kLargestExact = std::size_t{1} << 53;
  if (std::abs(value) < static_cast<double>(kLargestExact)) return false;
  number = without_sign(number);
  return number.find_first_not_of(kDigits) == kNone && whole_number(number) != kLargestExact;
}

}  // namespace nearwise::io
