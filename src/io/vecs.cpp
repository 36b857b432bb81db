// fvecs, bvecs and ivecs: each row is its width, as a little-endian int32, then its values.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "io/array.hpp"
#include "io/formats.hpp"

namespace nearwise::io {
namespace {

constexpr std::size_t kWordBytes = 4;

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  return static_cast<std::uint32_t>(decode_unsigned(bytes.substr(offset, kWordBytes), std::endian::little));
}

std::size_t row_bytes(std::size_t columns, Type type) { return kWordBytes + columns * size_of(type); }

/// Counts the whole rows at the start that have the right width.
std::size_t count_rows(std::string_view bytes, std::size_t columns, std::size_t stride) {
  std::size_t rows = 0;
  while ((rows + 1) * stride <= bytes.size() && word_at(bytes, rows * stride) == columns) ++rows;
  return rows;
}

/// Where the widths recur tells bytes from words. Among words, integers below 2^23 are no normal floats.
Type tell_type(Source& source, std::size_t columns) {
  constexpr std::size_t kSampleRows = 16;
  for (const Type type : {Type::uint8, Type::float32}) {
    const std::size_t stride = row_bytes(columns, type);
    const std::string_view sample = source.peek(kSampleRows * stride);
    if (count_rows(sample, columns, stride) * stride != sample.size()) continue;
    if (type == Type::uint8) return type;
    bool floats = false;
    bool integers = false;
    for (std::size_t offset = 0; offset < sample.size(); offset += kWordBytes) {
      const auto value = std::bit_cast<float>(word_at(sample, offset));
      if (offset % stride != 0 && value != 0) (std::isnormal(value) ? floats : integers) = true;
    }
    if (floats && integers) source.fail("it could be fvecs or ivecs; give it a name that ends in one of these");
    return integers ? Type::int32 : Type::float32;
  }
  source.fail("it is cut short, or its format is unknown; {}", kFormatAdvice);
}

}  // namespace

Dataset read_vecs(Source& source, std::optional<Type> type) {
  const std::string_view first = source.peek(kWordBytes);
  if (first.size() < kWordBytes) source.fail("the file is cut short within row 0");
  const std::size_t columns = word_at(first, 0);
  if (columns == 0 || columns > kMaxColumns) {
    source.fail("row 0 claims {} columns; a row has from 1 to {}", columns, kMaxColumns);
  }
  const Type value_type = type ? *type : tell_type(source, columns);
  const std::size_t stride = row_bytes(columns, value_type);

  // Checking block by block refuses a damaged stream before the rest of it is unpacked.
  const std::size_t block = stride * std::max<std::size_t>(1, (std::size_t{1} << 20) / stride);
  std::string_view bytes;
  std::size_t checked = 0;
  for (std::size_t sound = block; sound == block; checked += sound) {
    bytes = source.peek(checked + block);
    sound = count_rows(bytes.substr(checked), columns, stride) * stride;
  }

  const std::size_t rows = checked / stride;
  if (checked + kWordBytes <= bytes.size() && word_at(bytes, checked) != columns) {
    source.fail("row {} claims {} columns, but row 0 has {}", rows, word_at(bytes, checked), columns);
  }
  if (checked < bytes.size()) source.fail("the file is cut short within row {}, of {} columns", rows, columns);

  Dataset dataset;
  dataset.values = view(bytes.data() + kWordBytes, value_type, rows, columns);
  dataset.values.row_stride = static_cast<std::ptrdiff_t>(stride);
  dataset.values.byte_order = std::endian::little;
  dataset.storage = source.release();
  return dataset;
}

}  // namespace nearwise::io
