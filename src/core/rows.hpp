// Reading rows of any type and layout. Nothing else looks at the type tag.
#pragma once
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/buffer.hpp"
#include "nearwise/matrix.hpp"

namespace nearwise {

/// Rows are counted in 32 bits wherever many are listed; kMaxRows allows that.
using RowNumber = std::uint32_t;

/// A user's matrix.
struct Rows : MatrixView {
  const char* role = "items";  ///< What error messages call it.
  bool checked = false;        ///< Whether every value is known to be valid.
  // For a copy of some of the rows, which may not all be there yet:
  std::size_t first_row = 0;       ///< The one at `data`.
  const Rows* original = nullptr;  ///< Where an invalid value is looked up.

  [[nodiscard]] const std::byte* row(std::size_t index) const noexcept { return MatrixView::row(index - first_row); }

  /// Rows in scratch memory are this long, and end in zeros, so that kernels read whole vectors.
  [[nodiscard]] std::size_t padded_columns() const noexcept { return round_up(columns, 16); }

  /// Whether each row can be read where it lies, as an array of T.
  template <class T>
  [[nodiscard]] bool holds() const noexcept {
    return type == type_of<T>() && column_stride == sizeof(T) && byte_order == std::endian::native &&
           (reinterpret_cast<std::uintptr_t>(data) | static_cast<std::uintptr_t>(row_stride)) % sizeof(T) == 0;
  }

  static constexpr std::ptrdiff_t kWholeRow = 8192;

  /// Starts a row on its way from memory. Where several rows are read at once, the hardware takes over after 1 KB.
  void prefetch(std::size_t index, std::ptrdiff_t most_bytes = 1024) const noexcept {
    const std::ptrdiff_t bytes = std::min(static_cast<std::ptrdiff_t>(columns) * column_stride, most_bytes);
    const std::byte* first = row(index);
    __builtin_prefetch(first);
    for (std::ptrdiff_t at = kCacheLine; at < bytes; at += kCacheLine) __builtin_prefetch(first + at);
  }
};

/// Throws an InputError if the shape is past the limits.
Rows accept_rows(const MatrixView& matrix, const char* role);

/// Copies `count` values of a row, from column `first`, side by side and in this machine's byte order.
void copy_values(const MatrixView& matrix, std::size_t row, std::size_t first, std::size_t count, std::byte* out);

/// Writes `padded_columns()` values, exactly for double and rounded for float. An integer beyond 2^53 becomes NaN.
void load_row(const Rows& rows, std::size_t row, double* out);
void load_row(const Rows& rows, std::size_t row, float* out);

/// Throws an InputError that names the first invalid value, wherever a thread happened to meet one.
[[noreturn]] void refuse_values(const Rows& rows);

}  // namespace nearwise
