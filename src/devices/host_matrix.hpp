// A user's matrix where the CPU can read it.
#pragma once
#include <cstddef>

#include "core/buffer.hpp"
#include "core/rows.hpp"

namespace nearwise {

/// Borrows a matrix in host memory, and copies one from a GPU: exact scores are made on the host.
struct HostMatrix {
  /// Throws an InputError if the shape is past the limits.
  HostMatrix(const MatrixView& matrix, const char* role);

  Rows rows;
  Buffer<std::byte> copy;  ///< Empty if borrowed.
};

}  // namespace nearwise
