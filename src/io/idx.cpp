// IDX, the format of MNIST: two zero bytes, a type, a count of dimensions, their sizes, the values; all big-endian.
#include <optional>

#include "io/array.hpp"
#include "io/formats.hpp"

namespace nearwise::io {
namespace {

std::optional<Type> type_for(char code) {
  switch (code) {
    case 0x08: return Type::uint8;
    case 0x09: return Type::int8;
    case 0x0b: return Type::int16;
    case 0x0c: return Type::int32;
    case 0x0d: return Type::float32;
    case 0x0e: return Type::float64;
    default: return std::nullopt;
  }
}

}  // namespace

bool is_idx(std::string_view start) { return start.size() >= 4 && start[0] == 0 && start[1] == 0 && start[3] != 0; }

Dataset read_idx(Source& source) {
  const std::string_view magic = take_header(source, 4);
  const std::optional<Type> type = type_for(magic[2]);
  if (!type) source.fail("the format is unknown; {}", kFormatAdvice);

  ArrayHeader header{.type = *type, .byte_order = std::endian::big, .shape = {}};
  header.shape.resize(static_cast<unsigned char>(magic[3]));
  for (std::size_t& size : header.shape) size = decode_unsigned(take_header(source, 4), std::endian::big);
  if (header.shape.size() == 1) header.shape.push_back(1);  // The first dimension always counts items.
  return read_array(source, header);
}

}  // namespace nearwise::io
