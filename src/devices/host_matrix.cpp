#include "devices/host_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "nearwise/errors.hpp"

#ifdef NEARWISE_CUDA
#include "devices/cuda.hpp"
#endif

namespace nearwise {
namespace {

#ifdef NEARWISE_CUDA

/// Copies on the legacy default stream, which is where MatrixView says that the values are ready.
void download(Rows& rows, Buffer<std::byte>& copy) {
  const cuda::OnCard current(rows.cuda_device);
  const auto make_room = [&](double bytes) {
    require_memory(bytes, "a copy of the values on the GPU");
    copy.grow(static_cast<std::size_t>(bytes));
  };
  const auto size = static_cast<std::ptrdiff_t>(size_of(rows.type));
  const auto row_bytes = static_cast<std::ptrdiff_t>(rows.columns) * size;
  if (rows.column_stride == size && rows.row_stride > row_bytes && rows.row_stride < std::ptrdiff_t{1} << 30) {
    make_room(static_cast<double>(rows.rows) * static_cast<double>(row_bytes));
    cuda::check(
        cudaMemcpy2D(copy.data(), row_bytes, rows.data, rows.row_stride, row_bytes, rows.rows, cudaMemcpyDeviceToHost));
    rows.data = copy.data();
    rows.row_stride = row_bytes;
    return;
  }
  // Any other layout is copied as it lies, from its lowest address to its highest.
  const std::ptrdiff_t down = static_cast<std::ptrdiff_t>(rows.rows - 1) * rows.row_stride;
  const std::ptrdiff_t across = static_cast<std::ptrdiff_t>(rows.columns - 1) * rows.column_stride;
  const std::ptrdiff_t lowest = std::min<std::ptrdiff_t>(down, 0) + std::min<std::ptrdiff_t>(across, 0);
  const auto bytes = static_cast<std::size_t>(std::abs(down) + std::abs(across) + size);
  make_room(static_cast<double>(bytes));
  cuda::check(cudaMemcpy(copy.data(), rows.row(0) + lowest, bytes, cudaMemcpyDeviceToHost));
  rows.data = copy.data() - lowest;
}

#else

void download(const Rows& rows, Buffer<std::byte>& /*copy*/) {
  throw InputError(fmt::format("the {} are on a GPU, but this nearwise was built without CUDA", rows.role));
}

#endif

}  // namespace

HostMatrix::HostMatrix(const MatrixView& matrix, const char* role) : rows(accept_rows(matrix, role)) {
  if (rows.cuda_device >= 0 && rows.rows > 0) download(rows, copy);
  rows.cuda_device = -1;
}

}  // namespace nearwise
