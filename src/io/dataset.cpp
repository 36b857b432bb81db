// Finding a dataset's rows and columns by name.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "io/growing_buffer.hpp"
#include "io/text.hpp"
#include "nearwise/errors.hpp"
#include "nearwise/io.hpp"

namespace nearwise {
namespace {

using Normalise = std::string (*)(std::string_view);

/// The position of each wanted name, in one pass over `names`. `noun` says what they name.
std::vector<std::int64_t> find_names(std::span<const std::string> wanted, std::span<const std::string> names,
                                     Normalise normalise, std::string_view source, std::string_view noun) {
  std::unordered_map<std::string, std::vector<std::int64_t>> matches;
  for (const std::string& name : wanted) matches.try_emplace(normalise(name));
  for (std::size_t position = 0; position < names.size(); ++position) {
    const auto match = matches.find(normalise(names[position]));
    if (match != matches.end()) match->second.push_back(static_cast<std::int64_t>(position));
  }
  std::vector<std::int64_t> positions;
  for (const std::string& name : wanted) {
    const std::vector<std::int64_t>& found = matches[normalise(name)];
    if (found.empty()) throw InputError(fmt::format("{} has no {} named {}", source, noun, io::cited(name)));
    if (found.size() > 1) {
      throw InputError(fmt::format("{} has {} {}s named {}", source, found.size(), noun, io::cited(name)));
    }
    positions.push_back(found.front());
  }
  return positions;
}

}  // namespace

std::vector<std::int64_t> Dataset::find_rows(std::span<const std::string> ids) const {
  if (!row_names.empty()) return find_names(ids, row_names, io::composed, source, "row");
  std::vector<std::int64_t> rows;
  for (const std::string& id : ids) {
    const std::size_t row = io::whole_number(id).value_or(values.rows);
    if (row >= values.rows) {
      throw InputError(fmt::format("{} has no row {}: its {} rows have no names, and are numbered from 0", source,
                                   io::cited(id), values.rows));
    }
    rows.push_back(static_cast<std::int64_t>(row));
  }
  return rows;
}

void Dataset::match_columns(const Dataset& items) {
  if (column_names.empty() || items.column_names.empty() || column_names == items.column_names) return;
  const std::vector<std::int64_t> order = find_names(items.column_names, column_names, io::folded, source, "column");

  std::vector<bool> used(values.columns);
  for (const std::int64_t position : order) {
    const auto column = static_cast<std::size_t>(position);
    if (used[column]) {
      throw InputError(fmt::format("{} has several columns named {}", items.source, io::cited(column_names[column])));
    }
    used[column] = true;
  }
  if (const auto unused = std::ranges::find(used, false); unused != used.end()) {
    notes.push_back(fmt::format("{}: left out what {} lacks: {} of {} columns, starting with {}", source, items.source,
                                used.size() - order.size(), used.size(),
                                io::cited(column_names[static_cast<std::size_t>(unused - used.begin())])));
  }

  const std::size_t size = size_of(values.type);
  io::GrowingBuffer buffer;
  char* next = buffer.reserve(values.rows * order.size() * size);
  for (std::size_t row = 0; row < values.rows; ++row) {
    for (const std::int64_t column : order) {
      std::memcpy(next, values.row(row) + column * values.column_stride, size);
      next += size;
    }
  }
  const std::endian byte_order = values.byte_order;
  values = view(buffer.data(), values.type, values.rows, order.size());
  values.byte_order = byte_order;
  storage = std::move(buffer).release();
  column_names = items.column_names;
}

}  // namespace nearwise
