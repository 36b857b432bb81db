#include "core/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "nearwise/errors.hpp"

namespace nearwise {
namespace {

template <std::size_t kSize>
void gather(const std::byte* from, std::ptrdiff_t stride, std::size_t count, bool swap, std::byte* out) {
  for (std::size_t i = 0; i < count; ++i, out += kSize) {
    std::memcpy(out, from + static_cast<std::ptrdiff_t>(i) * stride, kSize);
    if (swap) std::reverse(out, out + kSize);
  }
}

const char* fault_of(double value, Type type) {
  if (type == Type::int64 || type == Type::uint64) return "an integer beyond 2^53, which float64 cannot hold";
  return std::isnan(value) ? "NaN" : "infinity";
}

}  // namespace

Rows accept_rows(const MatrixView& matrix, const char* role) {
  if (matrix.rows > kMaxRows) {
    throw InputError(fmt::format("the {} have {} rows; the limit is {}", role, matrix.rows, kMaxRows));
  }
  if (matrix.columns > kMaxColumns) {
    throw InputError(fmt::format("the {} have {} columns; the limit is {}", role, matrix.columns, kMaxColumns));
  }
  if (matrix.rows > 0 && matrix.columns == 0) throw InputError(fmt::format("the {} have no columns", role));
  if (matrix.rows > 0 && matrix.data == nullptr) throw InputError(fmt::format("the {} are a null pointer", role));
  Rows rows{matrix, role};
  if (rows.columns == 1) rows.column_stride = static_cast<std::ptrdiff_t>(size_of(rows.type));
  return rows;
}

void copy_values(const MatrixView& matrix, std::size_t row, std::size_t first, std::size_t count, std::byte* out) {
  const std::ptrdiff_t stride = matrix.column_stride;
  const std::byte* from = matrix.row(row) + static_cast<std::ptrdiff_t>(first) * stride;
  const std::size_t size = size_of(matrix.type);
  const bool swap = matrix.byte_order != std::endian::native;
  if (!swap && stride == static_cast<std::ptrdiff_t>(size)) {
    std::memcpy(out, from, count * size);
    return;
  }
  switch (size) {
    case 1: return gather<1>(from, stride, count, swap, out);
    case 2: return gather<2>(from, stride, count, swap, out);
    case 4: return gather<4>(from, stride, count, swap, out);
    default: return gather<8>(from, stride, count, swap, out);
  }
}

void refuse_values(const Rows& rows) {
  if (rows.original != nullptr) refuse_values(*rows.original);
  std::vector<double> values(rows.padded_columns());
  for (std::size_t row = 0; row < rows.rows; ++row) {
    load_row(rows, row, values.data());
    const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
    if (bad == values.end()) continue;
    throw InputError(fmt::format("the {} hold {} at row {}, column {} (counted from 0)", rows.role,
                                 fault_of(*bad, rows.type), row, bad - values.begin()));
  }
  throw InputError(fmt::format("the {} changed while they were being read", rows.role));
}

}  // namespace nearwise
