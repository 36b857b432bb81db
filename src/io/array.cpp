#include "io/array.hpp"

#include <cstring>
#include <span>
#include <utility>

namespace nearwise::io {
namespace {

/// In Fortran order the first of several flattened dimensions runs fastest. No stride can undo that, so the columns
/// are copied into the order that the same array has in a C file.
void flatten_as_c(Dataset& dataset, std::span<const std::size_t> dimensions) {
  MatrixView& values = dataset.values;
  const auto column_bytes = static_cast<std::size_t>(values.column_stride);
  GrowingBuffer buffer;
  char* const copy = buffer.reserve(values.columns * column_bytes);
  for (std::size_t stored = 0; stored < values.columns; ++stored) {
    std::size_t column = 0;
    std::size_t rest = stored;
    for (const std::size_t dimension : dimensions) {
      column = column * dimension + rest % dimension;
      rest /= dimension;
    }
    std::memcpy(copy + column * column_bytes, values.row(0) + stored * column_bytes, column_bytes);
  }
  values.data = copy;
  dataset.storage = std::move(buffer).release();
}

}  // namespace

std::string_view take_header(Source& source, std::size_t count) {
  const std::string_view bytes = source.peek(count);
  if (bytes.size() < count) source.fail("the file is cut short within its header");
  source.skip(count);
  return bytes;
}

std::size_t decode_unsigned(std::string_view bytes, std::endian order) noexcept {
  std::size_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[order == std::endian::big ? i : bytes.size() - 1 - i]);
  }
  return value;
}

Dataset read_array(Source& source, const ArrayHeader& header) {
  const std::size_t rows = header.shape.front();
  if (rows > kMaxRows) source.fail("the header claims {} rows; the limit is {}", rows, kMaxRows);
  const auto dimensions = std::span(header.shape).subspan(1);
  std::size_t columns = 1;
  for (const std::size_t dimension : dimensions) {
    if (dimension == 0) source.fail("the rows have no columns");
    if (dimension > kMaxColumns / columns)
      source.fail("the header claims more than {} columns, the limit", kMaxColumns);
    columns *= dimension;
  }

  const std::size_t size = rows * columns * size_of(header.type);  // Within the limits, below 2^59.
  source.check_room(size);
  const std::string_view bytes = source.peek(size + 1);
  if (bytes.size() < size) {
    source.fail("the file is cut short: its header claims {} x {} values in {} bytes, but {} follow", rows, columns,
                size, bytes.size());
  }
  if (bytes.size() > size) source.fail("more bytes follow the {} x {} values that the header claims", rows, columns);

  Dataset dataset;
  dataset.values = view(bytes.data(), header.type, rows, columns);
  dataset.values.byte_order = header.byte_order;
  dataset.storage = source.release();
  if (header.fortran_order && rows > 0) {
    dataset.values.row_stride = dataset.values.column_stride;
    dataset.values.column_stride *= static_cast<std::ptrdiff_t>(rows);
    if (dimensions.size() > 1) flatten_as_c(dataset, dimensions);
  }
  return dataset;
}

}  // namespace nearwise::io
