// Reads the rows of a table in one pass, holding every cell to the layout.
#include <algorithm>
#include <cmath>
#include <utility>

#include "io/csv/layout.hpp"
#include "io/csv/numbers.hpp"
#include "io/csv/plain_row.hpp"
#include "io/csv/records.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"

namespace nearwise::io {
namespace {

class TableReader {
 public:
  explicit TableReader(Source& source)
      : source_(source),
        layout_(find_layout(source)),
        records_(source, layout_.separator),
        columns_(static_cast<std::size_t>(std::ranges::count(layout_.roles, Role::value))) {}

  Dataset read() && {
    for (; records_.next(); records_.consume()) {
      if (records_.line() < layout_.first_line) continue;
      read_row();
      if (doubt_.empty()) read_plain_rows();
    }
    check_ending();

    for (std::size_t column = 0; column < layout_.headings.size(); ++column) {
      if (layout_.roles[column] == Role::value) dataset_.column_names.push_back(layout_.headings[column]);
    }
    for (const std::string& note : layout_.notes) dataset_.notes.push_back(source_.name() + ": " + note);
    dataset_.values = view(values_.data(), Type::float64, rows_, columns_);
    dataset_.storage = std::move(values_).release();
    return std::move(dataset_);
  }

 private:
  double* room_for_row() {
    const std::size_t bytes = (rows_ + 1) * columns_ * sizeof(double);
    if (bytes > memory_limit()) {
      source_.fail("its numbers need more than {} MiB (half of memory); save them as npy", memory_limit() >> 20);
    }
    return reinterpret_cast<double*>(values_.reserve(bytes)) + rows_ * columns_;
  }

  void read_plain_rows() {
    for (;; ++rows_) {
      const PlainRow row = read_plain_row(records_.ahead(), layout_, mark_, room_for_row());
      if (row.length == 0) return;
      records_.pass_line(row.length);
      if (!row.name.empty()) add_name(row.name);
    }
  }

  void read_row() {
    const auto cells = records_.cells();
    const std::size_t width = layout_.roles.size();
    if (cells.size() > width) {
      source_.fail("line {} has {} cells, but the {} has {}", records_.line(), cells.size(),
                   layout_.headings.empty() ? "usual row" : "header", width);
    }
    double* next = room_for_row();
    for (std::size_t column = 0; column < cells.size(); ++column) {
      switch (layout_.roles[column]) {
        case Role::value: *next++ = read_value(column); break;
        case Role::name:
          if (cells[column].empty()) source_.fail("{}: the row has no name", place(column));
          add_name(cells[column]);
          break;
        case Role::index: break;
        case Role::blank:
          if (!cells[column].empty()) refuse(column, "is in a column that is empty above");
      }
    }
    if (cells.size() < width) {
      source_.fail("{}: the cell is empty or missing; nothing follows {}", place(cells.size()), cited(cells.back()));
    }
    ++rows_;
  }

  void add_name(std::string_view name) {
    check_utf8(source_, records_.line(), name);
    dataset_.row_names.emplace_back(name);
  }

  double read_value(std::size_t column) {
    const std::string_view cell = records_.cells()[column];
    double value = 0;
    if (!parse_number(cell, mark_ == ',' ? ',' : '.', value)) value = read_with_other_mark(column);
    if (mark_ == 0 && cell.find('.') != std::string_view::npos) mark_ = '.';
    if (mark_ == ',' && !doubt_.empty() && cell.find(',') != std::string_view::npos && proves_decimal_comma(cell)) {
      doubt_.clear();
    }
    if (is_huge_integer(cell, value)) refuse(column, "is an integer beyond 2^53, which float64 would round");
    if (!std::isfinite(value)) refuse(column, "is not a finite number");
    return value;
  }

  /// Allows the first decimal comma of a file that has had no decimal point, and refuses all else.
  double read_with_other_mark(std::size_t column) {
    const std::string_view cell = records_.cells()[column];
    if (cell.empty()) source_.fail("{}: the cell is empty", place(column));
    check_utf8(source_, records_.line(), cell);
    double value = 0;
    if (!parse_number(cell, mark_ == ',' ? '.' : ',', value)) {
      if (resembles_number(cell)) refuse(column, "is not a plain number, such as -1234.5");
      refuse(column, rows_ == 0 ? "is not a number (one column at most may hold text)" : "is not a number");
    }
    if (mark_ != 0) refuse(column, "mixes points and commas with the numbers before it; use one decimal mark");
    mark_ = ',';
    doubt_ = fmt::format("{}: {}", place(column), cited(cell));
    return value;
  }

  void check_ending() {
    if (!doubt_.empty()) {
      source_.fail("{} could have a decimal comma or a thousands comma; use decimal points, and no grouping", doubt_);
    }
    if (layout_.claimed_rows && *layout_.claimed_rows != rows_) {
      source_.fail("the first line claims {} rows, but {} follow", *layout_.claimed_rows, rows_);
    }
    if (!dataset_.row_names.empty() && folded(dataset_.row_names.back()).starts_with("total")) {
      layout_.notes.push_back(
          fmt::format("the last row, {}, is searched like any other", cited(dataset_.row_names.back())));
    }
  }

  [[nodiscard]] std::string place(std::size_t column) const {
    const std::string heading = layout_.headings.empty() ? "" : fmt::format(" ({})", cited(layout_.headings[column]));
    return fmt::format("line {}, column {}{}", records_.line(), column + 1, heading);
  }

  [[noreturn]] void refuse(std::size_t column, std::string_view fault) const {
    source_.fail("{}: {} {}", place(column), cited(records_.cells()[column]), fault);
  }

  Source& source_;
  Layout layout_;
  Records records_;
  std::size_t columns_;
  std::size_t rows_ = 0;
  GrowingBuffer values_;
  Dataset dataset_;
  char mark_ = 0;      // The decimal mark, once a cell has shown it.
  std::string doubt_;  // The first cell with a comma, until some cell proves that it is a decimal one.
};

}  // namespace

Dataset read_csv(Source& source) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (source.peek(kByteOrderMark.size()) == kByteOrderMark) source.skip(kByteOrderMark.size());
  return TableReader(source).read();
}

}  // namespace nearwise::io
