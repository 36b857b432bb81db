// What npy and IDX share: a header that gives a type and a shape, then the values.
#pragma once
#include <bit>
#include <cstddef>
#include <string_view>
#include <vector>

#include "io/source.hpp"
#include "nearwise/io.hpp"

namespace nearwise::io {

struct ArrayHeader {
  Type type = Type::uint8;
  std::endian byte_order = std::endian::little;
  std::vector<std::size_t> shape;  ///< At least two dimensions. The first counts rows; the others are flattened.
  bool fortran_order = false;
};

/// Consumes `count` bytes of a header, which must be there. Valid until the source is next read.
std::string_view take_header(Source& source, std::size_t count);

/// The unsigned integer that some bytes spell.
std::size_t decode_unsigned(std::string_view bytes, std::endian order) noexcept;

/// Views the rest of the source, which must be exactly what the header describes.
Dataset read_array(Source& source, const ArrayHeader& header);

}  // namespace nearwise::io
