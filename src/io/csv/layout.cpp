#include "io/csv/layout.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <span>

#include "io/csv/numbers.hpp"
#include "io/csv/records.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"

namespace nearwise::io {
namespace {

constexpr std::size_t kSampleRows = 200;
constexpr std::size_t kSampleBytes = std::size_t{1} << 18;
constexpr std::size_t kFewestSampleRows = 4;  // However long they are: a title, a header, and data that outvotes them.

struct Row {
  std::size_t line = 0;
  std::vector<std::string> cells;
  std::size_t numbers = 0;  // The cells that resemble one.

  [[nodiscard]] std::size_t width() const { return cells.size(); }
  [[nodiscard]] bool is_comment() const { return cells.front().starts_with('#'); }
  [[nodiscard]] std::size_t words() const {
    return width() - numbers -
           static_cast<std::size_t>(std::ranges::count(cells, "NA") + std::ranges::count(cells, ""));
  }
  /// R writes missing numbers as NA, so a name followed by these is still data.
  [[nodiscard]] bool is_text() const { return numbers == 0 && (words() > 1 || cells.back() != "NA"); }
};
using Rows = std::span<const Row>;

/// Stops at the first malformed record, which may only show that the separator is wrong, unless `strict`.
std::vector<Row> sample_rows(Source& source, char separator, bool strict) {
  std::vector<Row> rows;
  try {
    Records records(source, separator);
    while (rows.size() < kSampleRows && (records.offset() < kSampleBytes || rows.size() < kFewestSampleRows) &&
           records.next()) {
      const auto cells = records.cells();
      const auto numbers = static_cast<std::size_t>(std::ranges::count_if(cells, resembles_number));
      rows.push_back({records.line(), {cells.begin(), cells.end()}, numbers});
    }
  } catch (const FileError&) {
    if (strict) throw;
  }
  return rows;
}

bool sets_a_number_apart(const Row& row) {
  return row.width() > 1 && std::ranges::any_of(row.cells, [](const std::string& cell) {
           return cell.find(' ') == std::string::npos && resembles_number(cell);
         });
}

/// The right separator sets numbers apart on most lines. Those first in the list are rarer within a cell (1,5;2,5 or
/// "Room 1",2), so a later one must do more than twice as well.
char find_separator(Source& source) {
  char best = ',';
  std::ptrdiff_t best_rows = 0;
  for (const char separator : {'\t', ';', ',', ' '}) {
    const auto rows = std::ranges::count_if(sample_rows(source, separator, false), sets_a_number_apart);
    if (rows > 2 * best_rows) {
      best = separator;
      best_rows = rows;
    }
  }
  return best;
}

/// The most common width among rows with numbers, the wider on a tie; 0 if there are none.
std::size_t usual_width(Rows rows) {
  std::map<std::size_t, std::size_t, std::greater<>> counts;
  for (const Row& row : rows) {
    if (row.numbers > 0) ++counts[row.width()];
  }
  return counts.empty() ? 0 : std::ranges::max_element(counts, {}, [](auto count) { return count.second; })->first;
}

bool is_name_heading(std::string_view heading) {
  const std::string key = folded(heading);
  return key == "id" || key == "name";
}

/// Such as book_id, Book ID or bookId, but not lipid.
bool is_id_heading(std::string_view heading) {
  if (is_name_heading(heading)) return true;
  if (heading.size() < 3 || !folded(heading).ends_with("id")) return false;
  const auto before = static_cast<unsigned char>(heading[heading.size() - 3]);
  return before == '_' || before == ' ' || (std::islower(before) != 0 && heading[heading.size() - 2] == 'I');
}

/// A row's numbers if they are whole and rising, as numbered headings are; otherwise none.
std::vector<std::size_t> rising_numbers(const Row& row) {
  std::vector<std::size_t> numbers;
  for (const std::string& cell : row.cells) {
    if (const auto number = whole_number(cell)) numbers.push_back(*number);
  }
  if (numbers.size() < 2 || numbers.size() != row.numbers) return {};
  if (std::ranges::adjacent_find(numbers, std::greater_equal{}) != numbers.end()) return {};
  return numbers;
}

/// Whether rising numbers are 0, 1, 2 and so on, or years.
bool are_usual_headings(const std::vector<std::size_t>& numbers) {
  return numbers.back() == numbers.size() - 1 || (numbers.front() >= 1800 && numbers.back() <= 2200);
}

/// Whether every number is written as programs write floats, with more than digits.
bool holds_only_floats(Rows rows) {
  const auto is_integer = [](const std::string& cell) { return whole_number(cell).has_value(); };
  return !rows.empty() &&
         std::ranges::none_of(rows, [&](const Row& row) { return std::ranges::any_of(row.cells, is_integer); });
}

/// Judges the first row of the table. Where numbers could be headings or data, a note says which they were taken for.
bool is_header(const Row& row, Rows below, Layout& layout) {
  if (row.is_text()) return true;
  // Between spaces, "id" and "name" may be the first words of a file of word vectors.
  if (layout.separator != ' ' && (is_id_heading(row.cells.front()) || is_name_heading(row.cells.back()))) return true;
  const bool mostly_words = row.words() > 2 * row.numbers + 1;
  const std::vector<std::size_t> numbers = rising_numbers(row);
  if (!mostly_words && numbers.empty()) return false;
  if (row.cells.front().empty()) return true;
  const bool header = mostly_words || holds_only_floats(below);
  if (!header && !are_usual_headings(numbers)) return false;
  layout.notes.push_back(
      fmt::format("line {} could be a header or data, and was read as {}; a header of words would "
                  "leave no doubt",
                  row.line, header ? "a header" : "data"));
  return header;
}

/// What most of a column's cells are: names, values or blank.
Role role_by_contents(Rows data, std::size_t column) {
  std::size_t words = 0;
  std::size_t numbers = 0;
  std::size_t undecided = 0;  // NA is a missing number among numbers, and Namibia among words.
  for (const Row& row : data) {
    if (column >= row.width() || row.cells[column].empty()) continue;
    const std::string& cell = row.cells[column];
    ++(cell == "NA" ? undecided : resembles_number(cell) ? numbers : words);
  }
  if (words + numbers + undecided == 0) return Role::blank;
  return words > numbers || (column == 0 && undecided == 1 && data.size() == 1) ? Role::name : Role::value;
}

/// Reads the lines above a table that has no header of its own width. They may still hold one: in a comment, as NumPy
/// writes it; without a heading for the names, as R does; or one that does not fit, which the reader then reports.
/// Returns those that are left to skip.
Rows read_lines_above(Rows above, Rows data, Layout& layout) {
  if (above.empty()) return above;
  const Row& last = above.back();
  const std::size_t width = data.front().width();
  std::vector<std::string> cells = last.cells;
  if (last.is_comment()) {
    cells.front() = std::string(trimmed(std::string_view(cells.front()).substr(1)));
    if (cells.front().empty() && layout.separator == ' ') cells.erase(cells.begin());
    if (cells.size() != width) return above;
  } else if (cells.size() + 1 == width && role_by_contents(data, 0) == Role::name) {
    cells.insert(cells.begin(), "");
  } else if (cells.size() + 1 != width && (cells.size() == 1 || layout.separator == ' ')) {
    return above;
  }
  layout.headings = std::move(cells);
  return above.first(above.size() - 1);
}

/// Sets the headings, and returns the rows of data.
Rows find_data(Rows rows, std::size_t width, Layout& layout) {
  const std::vector<std::string>& first = rows.front().cells;
  if (layout.separator == ' ' && width > 2 && first.size() == 2 && whole_number(first[1]) == width - 1) {
    layout.claimed_rows = whole_number(first[0]);
    if (layout.claimed_rows) return rows.subspan(1);
  }

  const auto top = std::ranges::find_if(rows, [&](const Row& row) {
    return row.width() == width && !(row.is_comment() && row.numbers + 1 < std::max<std::size_t>(width, 2));
  });
  Rows skipped(rows.begin(), top);
  Rows data(top, rows.end());
  if (!data.empty() && is_header(data.front(), data.subspan(1), layout)) {
    layout.headings = data.front().cells;
    data = data.subspan(1);
  } else {
    // With no header to mark the start, a line with a number is data even if its width is wrong.
    const auto start =
        std::find_if(rows.begin(), top, [](const Row& row) { return !row.is_text() && !row.is_comment(); });
    data = {start, rows.end()};
    if (!data.empty()) skipped = read_lines_above({rows.begin(), start}, data, layout);
  }
  if (!skipped.empty()) {
    layout.notes.push_back(fmt::format("skipped the text above the table, from line {} ({}) to line {}",
                                       skipped.front().line, cited(skipped.front().cells.front()),
                                       skipped.back().line));
  }
  return data;
}

void assign_roles(Rows data, std::size_t width, Layout& layout) {
  const std::vector<std::string>& headings = layout.headings;
  std::vector<Role>& roles = layout.roles;
  roles.assign(headings.empty() ? width : headings.size(), Role::value);

  std::size_t first = 0;
  while (first + 1 < roles.size() && (headings.empty() ? data.size() > 1 : headings[first].empty()) &&
         role_by_contents(data, first) == Role::blank) {
    roles[first++] = Role::blank;
  }
  std::optional<std::size_t> index;
  if (!headings.empty() && first + 1 < roles.size() && (headings[first].empty() || headings[first] == "Unnamed: 0")) {
    index = first++;
    roles[*index] = Role::index;
  }

  std::optional<std::size_t> name;
  if (index && role_by_contents(data, *index) == Role::name) name = index;
  for (std::size_t column = first; column < headings.size() && !name; ++column) {
    if (column == first ? is_id_heading(headings[column]) : is_name_heading(headings[column])) name = column;
  }
  for (std::size_t column = first; column < roles.size() && !name; ++column) {
    const bool at_edge = column == first || column + 1 == roles.size();
    if ((headings.empty() && !at_edge) || role_by_contents(data, column) != Role::name) continue;
    name = column;
    if (column != first) layout.notes.push_back(fmt::format("column {} holds text, so it names the rows", column + 1));
  }
  if (!name) name = index;
  if (name) roles[*name] = Role::name;
}

}  // namespace

void check_utf8(const Source& source, std::size_t line, std::string_view cell) {
  if (!is_utf8(cell)) source.fail("line {} is not UTF-8 text; {}", line, kFormatAdvice);
}

Layout find_layout(Source& source) {
  Layout layout;
  layout.separator = find_separator(source);
  const std::vector<Row> rows = sample_rows(source, layout.separator, true);
  for (const Row& row : rows) {
    for (const std::string& cell : row.cells) check_utf8(source, row.line, cell);
  }

  const std::size_t width = usual_width(rows);
  const Rows data = width > 0 ? find_data(rows, width, layout) : Rows{};
  if (!data.empty()) assign_roles(data, width, layout);
  if (std::ranges::count(layout.roles, Role::value) == 0) {
    source.fail("found no rows of numbers, separated by commas, semicolons, tabs or spaces");
  }
  layout.first_line = data.front().line;
  return layout;
}

}  // namespace nearwise::io
