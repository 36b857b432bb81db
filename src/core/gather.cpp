#include "core/gather.hpp"

#include <algorithm>
#include <cstring>

namespace nearwise {
namespace {

/// Takes eight columns at a time: more could share a cache set with too few ways for them.
template <std::size_t kSize>
void transpose(const MatrixView& matrix, Range rows, std::byte* out) {
  constexpr std::size_t kColumns = 8;
  const std::ptrdiff_t across = matrix.column_stride;
  const std::size_t row_bytes = matrix.columns * kSize;
  for (std::size_t first = 0; first < matrix.columns; first += kColumns) {
    const std::size_t count = std::min(kColumns, matrix.columns - first);
    const std::byte* from = matrix.row(rows.begin) + static_cast<std::ptrdiff_t>(first) * across;
    std::byte* to = out + first * kSize;
    for (std::size_t row = 0; row < rows.size(); ++row, from += matrix.row_stride, to += row_bytes) {
      __builtin_prefetch(from + static_cast<std::ptrdiff_t>(kColumns + row % kColumns) * across);
      if (count == kColumns) {
        for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{kColumns}; ++i)
          std::memcpy(to + i * kSize, from + i * across, kSize);
      } else {
        for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(count); ++i)
          std::memcpy(to + i * kSize, from + i * across, kSize);
      }
    }
  }
}

bool by_columns(const MatrixView& matrix) {
  return std::abs(matrix.row_stride) < std::abs(matrix.column_stride) && matrix.columns > 1 &&
         matrix.byte_order == std::endian::native;
}

}  // namespace

void copy_rows(const MatrixView& matrix, Range rows, std::byte* out) {
  const std::size_t size = size_of(matrix.type);
  const std::size_t row_bytes = matrix.columns * size;
  if (by_columns(matrix)) {
    const auto turn = size == 1 ? transpose<1> : size == 2 ? transpose<2> : size == 4 ? transpose<4> : transpose<8>;
    const std::size_t length = Gatherer::block_rows({matrix});
    for (std::size_t i = 0; i * length < rows.size(); ++i)
      turn(matrix, rows.piece(i, length), out + i * length * row_bytes);
    return;
  }
  const bool one_piece = matrix.row_stride == static_cast<std::ptrdiff_t>(matrix.columns) * matrix.column_stride;
  const std::size_t rows_at_once = one_piece ? rows.size() : 1;
  for (std::size_t row = rows.begin; row < rows.end; row += rows_at_once) {
    copy_values(matrix, row, 0, rows_at_once * matrix.columns, out + (row - rows.begin) * row_bytes);
  }
}

Rows Gatherer::gather(const Rows& rows, Range block) {
  constexpr std::size_t kMostValues = std::size_t{1} << 21;
  if (!by_columns(rows) || block.size() * rows.columns > kMostValues) return rows;
  copy_.grow(block.size() * rows.columns * size_of(rows.type));
  copy_rows(rows, block, copy_.data());
  return {view(copy_.data(), rows.type, rows.rows, rows.columns), rows.role, rows.checked, block.begin, &rows};
}

}  // namespace nearwise
