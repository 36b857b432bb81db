#include "io/csv/records.hpp"

#include <algorithm>
#include <utility>

#include "io/text.hpp"

namespace nearwise::io {
namespace {

constexpr std::size_t kWindowBytes = std::size_t{1} << 18;
constexpr std::size_t kNone = std::string_view::npos;

constexpr bool ends_line(char c) { return c == '\n' || c == '\r'; }

}  // namespace

bool Records::next() {
  for (std::size_t empty = 0; read_record(); ++empty) {
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
    if (!cells_.empty()) return true;
    if (empty == kMaxEmptyLines) source_.fail("line {}: more than {} empty lines in a row", line_, kMaxEmptyLines);
  }
  return false;
}

void Records::consume() noexcept {
  source_.skip(offset_);
  offset_ = 0;
}

void Records::pass_line(std::size_t length) noexcept {
  line_ += 1 + std::exchange(quoted_breaks_, 0);
  window_.remove_prefix(length);
  offset_ += length;
}

bool Records::read_record() {
  line_ += 1 + quoted_breaks_;
  std::size_t length = split(window_, false);
  while (length == kNone) {
    if (window_.size() > kMaxLineBytes) {
      source_.fail("line {} is longer than the limit of {} MiB, or leaves a quotation mark open", line_,
                   kMaxLineBytes >> 20);
    }
    const std::size_t wanted = std::clamp(4 * window_.size(), kWindowBytes, kMaxLineBytes + 2);
    window_ = source_.peek(offset_ + wanted).substr(offset_);
    if (window_.empty()) return false;
    length = split(window_, window_.size() < wanted);
  }
  window_.remove_prefix(length);
  offset_ += length;
  return true;
}

/// Splits the first record of `text` and returns its length, or kNone if text that is still to come could change it.
std::size_t Records::split(std::string_view text, bool last) {
  cells_.clear();
  unescaped_.clear();
  quoted_breaks_ = 0;
  for (std::size_t at = 0;;) {
    at = skip_blanks(text, at);
    at = opens_quote(text, at) ? take_quoted(text, at) : take_plain(text, at);
    if (at == kNone && last) source_.fail("line {}: a quotation mark is never closed", line_);
    if (at == kNone || (at + 1 >= text.size() && !last)) return kNone;
    if (at == text.size()) return at;
    if (ends_line(text[at])) return at + (text.substr(at, 2) == "\r\n" ? 2 : 1);
    if (cells_.size() == kMaxCells) source_.fail("line {} has more than {} cells, the limit", line_, kMaxCells);
    if (separator_ == ' ') continue;
    if (text[at++] != separator_) {
      source_.fail("line {}, column {}: text follows the closing quotation mark", line_, cells_.size());
    }
  }
}

std::size_t Records::skip_blanks(std::string_view text, std::size_t at) const {
  while (at < text.size() && (text[at] == ' ' || (text[at] == '\t' && separator_ != '\t'))) ++at;
  return at;
}

bool Records::opens_quote(std::string_view text, std::size_t start) const {
  if (start == text.size() || text[start] != '"') return false;
  if (separator_ != ' ') return true;
  // Word vectors escape nothing, and a quotation mark is one of their words.
  const std::size_t close = text.find_first_of("\"\r\n", start + 1);
  if (close == kNone || text[close] != '"' || close == start + 1) return false;
  return close + 1 == text.size() || ends_line(text[close + 1]) || skip_blanks(text, close + 1) > close + 1;
}

std::size_t Records::take_plain(std::string_view text, std::size_t start) {
  const char separator = separator_;
  const char other = separator == ' ' ? '\t' : separator;
  const auto* const end = std::find_if(text.begin() + start, text.end(),
                                       [=](char c) { return c == separator || c == other || ends_line(c); });
  cells_.push_back(trimmed({text.begin() + start, end}));
  return static_cast<std::size_t>(end - text.begin());
}

std::size_t Records::take_quoted(std::string_view text, std::size_t start) {
  std::size_t close = text.find('"', start + 1);
  while (close != kNone && text.substr(close, 2) == "\"\"") close = text.find('"', close + 2);
  if (close == kNone) return kNone;

  std::string_view cell = text.substr(start + 1, close - start - 1);
  quoted_breaks_ += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
  if (cell.find('"') != kNone) {
    std::string& plain = unescaped_.emplace_back();
    for (std::size_t i = 0; i < cell.size(); i += cell[i] == '"' ? 2 : 1) plain += cell[i];
    cell = plain;
  }
  cells_.push_back(trimmed(cell));
  return skip_blanks(text, close + 1);
}

}  // namespace nearwise::io
