// NumPy's npy, versions 1 to 3: a magic string, a version, a Python dict with the type and the shape, the values.
#include <algorithm>
#include <array>
#include <utility>

#include "io/array.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"

namespace nearwise::io {
namespace {

constexpr std::size_t kMaxHeaderBytes = std::size_t{1} << 20;
constexpr std::size_t kNone = std::string_view::npos;

constexpr auto kTypes = std::to_array<std::pair<std::string_view, Type>>({
    {"f8", Type::float64},
    {"f4", Type::float32},
    {"f2", Type::float16},
    {"i8", Type::int64},
    {"i4", Type::int32},
    {"i2", Type::int16},
    {"i1", Type::int8},
    {"u8", Type::uint64},
    {"u4", Type::uint32},
    {"u2", Type::uint16},
    {"u1", Type::uint8},
    {"b1", Type::boolean},
});

std::string_view describe_refused(std::string_view code) {
  switch (code.empty() ? '?' : code.front()) {
    case 'c': return "complex numbers";
    case 'f': return "floats wider than float64";
    case 'O': return "Python objects";
    case 'S':
    case 'U': return "strings";
    case 'M':
    case 'm': return "dates or durations";
    default: return "values of an unknown type";
  }
}

/// The dict, from the start of a key's value on. Never empty.
std::string_view value_of(const Source& source, std::string_view dict, std::string_view key) {
  const std::size_t colon = dict.find(':', dict.find(key));
  const std::string_view value = colon == kNone ? "" : trimmed(dict.substr(colon + 1));
  if (value.empty()) source.fail("the npy header is damaged: it gives no {}", key);
  return value;
}

void parse_type(const Source& source, std::string_view value, ArrayHeader& header) {
  if (value.front() == '[') source.fail("it holds a structured array; save a plain array of numbers");
  const std::string_view descriptor = value.substr(1, value.find(value.front(), 1) - 1);
  const std::string_view code = descriptor.substr(descriptor.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto* const known = std::ranges::find(kTypes, code, [](const auto& entry) { return entry.first; });
  if (known == kTypes.end()) {
    source.fail("it holds {} (dtype {}), which cannot be searched", describe_refused(code), cited(descriptor));
  }
  header.type = known->second;
  header.byte_order = descriptor.front() == '>' ? std::endian::big : std::endian::little;
}

std::vector<std::size_t> parse_shape(const Source& source, std::string_view value) {
  const std::size_t close = value.find(')');
  if (value.front() != '(' || close == kNone) source.fail("the npy header is damaged: its shape is not a tuple");
  std::vector<std::size_t> shape;
  for (std::string_view rest = trimmed(value.substr(1, close - 1)); !rest.empty();) {
    std::string_view digits = rest.substr(0, rest.find(','));
    rest = trimmed(rest.substr(std::min(digits.size() + 1, rest.size())));
    if (digits.ends_with('L')) digits.remove_suffix(1);  // A long integer of Python 2.
    const auto size = whole_number(trimmed(digits));
    if (!size) source.fail("the npy header is damaged: its shape holds {}", cited(digits));
    shape.push_back(*size);
  }
  if (shape.empty()) source.fail("it holds a scalar, not rows of numbers");
  if (shape.size() == 1) shape.insert(shape.begin(), 1);
  return shape;
}

}  // namespace

Dataset read_npy(Source& source) {
  if (take_header(source, kNpyMagic.size()) != kNpyMagic) source.fail("it does not start as an npy file does");
  const int version = static_cast<unsigned char>(take_header(source, 2).front());
  if (version < 1 || version > 3) source.fail("npy version {} is unknown; versions 1 to 3 are read", version);
  const std::size_t length = decode_unsigned(take_header(source, version == 1 ? 2 : 4), std::endian::little);
  if (length > kMaxHeaderBytes) source.fail("the npy header claims {} bytes; the limit is {}", length, kMaxHeaderBytes);
  const std::string_view dict = take_header(source, length);

  ArrayHeader header;
  parse_type(source, value_of(source, dict, "descr"), header);
  header.shape = parse_shape(source, value_of(source, dict, "shape"));
  const std::string_view order = value_of(source, dict, "fortran_order");
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False")) {
    source.fail("the npy header is damaged: its fortran_order is neither True nor False");
  }
  return read_array(source, header);
}

}  // namespace nearwise::io
