// Results as text: CSV for programs and spreadsheets, a table for people.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/csv/numbers.hpp"
#include "io/text.hpp"
#include "nearwise/io.hpp"

namespace nearwise {
namespace {

using Text = fmt::memory_buffer;

struct Hit {
  std::size_t query;
  std::size_t rank;
  std::size_t item;
  double score;
};

template <class Visit>
void for_each_hit(const Neighbours& neighbours, const Labels& labels, Visit visit) {
  for (std::size_t query = 0, hit = 0; query < neighbours.queries; ++query) {
    const std::size_t row = labels.query_rows.empty() ? query : static_cast<std::size_t>(labels.query_rows[query]);
    for (std::size_t rank = 1; rank <= neighbours.k; ++rank, ++hit) {
      visit(Hit{row, rank, static_cast<std::size_t>(neighbours.ids[hit]), neighbours.scores[hit]});
    }
  }
}

void flush(Output& output, Text& text) {
  output.write({text.data(), text.size()});
  text.clear();
}

void end_line(Output& output, Text& text) {
  constexpr std::size_t kPipeBytes = std::size_t{1} << 16;
  text.push_back('\n');
  if (text.size() >= kPipeBytes) flush(output, text);
}

void append_csv_label(Text& text, std::span<const std::string> names, std::size_t row) {
  if (names.empty()) return text.append(fmt::format_int(row).str());
  const std::string_view name = names[row];
  double number = 0;
  const bool formula =
      name.find_first_of("=+-@\t\r") == 0 && !(io::parse_number(name, '.', number) && std::isfinite(number));
  // Semicolons and tabs too: many spreadsheets split at them, and could then find a formula inside a name.
  const bool quote = std::ranges::any_of(
      name, [](char c) { return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t'; });
  if (quote) text.push_back('"');
  if (formula) text.push_back('\'');
  for (const char c : name) {
    if (c == '"') text.push_back('"');
    text.push_back(c);
  }
  if (quote) text.push_back('"');
}

std::string table_label(std::span<const std::string> names, std::size_t row) {
  return names.empty() ? fmt::to_string(row) : printable(names[row]);
}

/// One format for all scores, so that their points line up, with at least six digits for the largest.
std::string score_format(std::span<const double> scores) {
  double largest = 0;
  for (const double score : scores) largest = std::max(largest, std::abs(score));
  if (largest >= 1e12 || (largest > 0 && largest < 1e-3)) return "{:.5e}";
  const int magnitude = largest > 0 ? static_cast<int>(std::ceil(std::log10(largest))) : 0;
  return fmt::format("{{:.{}f}}", std::max(6 - magnitude, 2));
}

}  // namespace

void write_csv(Output& output, const Neighbours& neighbours, const Labels& labels) {
  Text text;
  text.append(std::string_view("query,rank,id,score\n"));
  for_each_hit(neighbours, labels, [&](const Hit& hit) {
    std::array<char, 32> digits;  // A double takes at most 24 characters, and a rank 20.
    append_csv_label(text, labels.query_names, hit.query);
    text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE(",{},"), hit.rank));
    append_csv_label(text, labels.item_names, hit.item);
    text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE(",{}"), hit.score));
    end_line(output, text);
  });
  flush(output, text);
}

void write_table(Output& output, const Neighbours& neighbours, const Labels& labels) {
  using Line = std::array<std::string, 4>;
  const std::string format = score_format(neighbours.scores);
  const auto for_each_line = [&](auto visit) {
    visit(Line{"query", "rank", "id", "score"});
    for_each_hit(neighbours, labels, [&](const Hit& hit) {
      visit(Line{table_label(labels.query_names, hit.query), fmt::to_string(hit.rank),
                 table_label(labels.item_names, hit.item), fmt::format(fmt::runtime(format), hit.score)});
    });
  };

  constexpr std::size_t kWidestColumn = 60;  // A longer name pushes its own line out, not every line.
  std::array<std::size_t, 4> widths{};
  for_each_line([&](const Line& line) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      widths[i] = std::clamp(io::display_width(line[i]), widths[i], kWidestColumn);
    }
  });

  const std::array<bool, 4> numeric{labels.query_names.empty(), true, labels.item_names.empty(), true};
  Text text;
  for_each_line([&](const Line& line) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], io::display_width(line[i])), ' ');
      text.append((i > 0 ? "  " : "") + (numeric[i] ? padding + line[i] : line[i] + padding));
    }
    end_line(output, text);
  });
  flush(output, text);
}

}  // namespace nearwise
