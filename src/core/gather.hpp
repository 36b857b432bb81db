// Brings blocks of rows of any layout side by side.
#pragma once
#include <cstddef>

#include "core/range.hpp"
#include "core/rows.hpp"

namespace nearwise {

/// Copies rows, packed and in this machine's byte order.
void copy_rows(const MatrixView& matrix, Range rows, std::byte* out);

/// Data frames and Fortran keep columns together. One such row takes a cache line for each value, but a block of them
/// can be turned over at nearly the speed of memory.
class Gatherer {
 public:
  /// The same rows, of which only `block` may be read, and only until the next call.
  Rows gather(const Rows& rows, Range block);

  /// Enough rows that each column is read in long runs, unless they are very wide.
  static std::size_t block_rows(const Rows& rows) noexcept { return rows.columns <= 4096 ? 256 : 64; }

 private:
  Buffer<std::byte> copy_;
};

}  // namespace nearwise
