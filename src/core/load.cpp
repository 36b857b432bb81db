// Converts rows of each input type. The loops are plain, and the compiler vectorises them for each instruction set.
#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "core/rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/load.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace {

struct Float16 {
  std::uint16_t bits;
};
struct Bfloat16 {
  std::uint16_t bits;
};
struct Boolean {
  std::uint8_t byte;
};

template <class T>
HWY_INLINE T value_of(T stored) {
  return stored;
}

HWY_INLINE float value_of(Float16 stored) {
  // Moved into a float32's fields, a normal number lacks only 127 - 15 in its exponent. A subnormal gets the smallest
  // normal exponent, and loses again the leading 1 that this implies.
  const std::uint32_t exponent = stored.bits & 0x7C00U;
  const std::uint32_t rebias = exponent == 0x7C00U ? 224U : exponent == 0 ? 113U : 112U;
  const float implied = exponent == 0 ? 0x1p-14F : 0.0F;
  const float size = std::bit_cast<float>(((stored.bits & 0x7FFFU) << 13U) + (rebias << 23U)) - implied;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(size) | (stored.bits & 0x8000U) << 16U);
}

HWY_INLINE float value_of(Bfloat16 stored) { return std::bit_cast<float>(std::uint32_t{stored.bits} << 16U); }
HWY_INLINE int value_of(Boolean stored) { return stored.byte != 0 ? 1 : 0; }

constexpr std::int64_t kLargestExact = std::int64_t{1} << 53;
constexpr double kRefused = std::numeric_limits<double>::quiet_NaN();

HWY_INLINE double value_of(std::int64_t stored) {
  return stored > kLargestExact || stored < -kLargestExact ? kRefused : static_cast<double>(stored);
}

HWY_INLINE double value_of(std::uint64_t stored) {
  return stored > std::uint64_t{kLargestExact} ? kRefused : static_cast<double>(stored);
}

template <class Stored, class Out>
void convert(const std::byte* HWY_RESTRICT from, std::size_t count, Out* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, from + i * sizeof stored, sizeof stored);
    out[i] = static_cast<Out>(value_of(stored));
  }
}

template <class Out>
void convert(Type type, const std::byte* from, std::size_t count, Out* out) {
  switch (type) {
    case Type::float64: return convert<double>(from, count, out);
    case Type::float32: return convert<float>(from, count, out);
    case Type::float16: return convert<Float16>(from, count, out);
    case Type::bfloat16: return convert<Bfloat16>(from, count, out);
    case Type::int64: return convert<std::int64_t>(from, count, out);
    case Type::int32: return convert<std::int32_t>(from, count, out);
    case Type::int16: return convert<std::int16_t>(from, count, out);
    case Type::int8: return convert<std::int8_t>(from, count, out);
    case Type::uint64: return convert<std::uint64_t>(from, count, out);
    case Type::uint32: return convert<std::uint32_t>(from, count, out);
    case Type::uint16: return convert<std::uint16_t>(from, count, out);
    case Type::uint8: return convert<std::uint8_t>(from, count, out);
    case Type::boolean: return convert<Boolean>(from, count, out);
  }
}

template <class Out>
HWY_INLINE void load(const Rows& rows, std::size_t row, Out* out) {
  constexpr std::size_t kLongestPadding = 16;
  std::memset(out + rows.padded_columns() - kLongestPadding, 0, kLongestPadding * sizeof(Out));
  if (rows.byte_order == std::endian::native && rows.column_stride == static_cast<std::ptrdiff_t>(size_of(rows.type))) {
    convert(rows.type, rows.row(row), rows.columns, out);
    return;
  }
  constexpr std::size_t kGathered = 256;
  std::byte gathered[kGathered * sizeof(double)];
  for (std::size_t first = 0; first < rows.columns; first += kGathered) {
    const std::size_t count = std::min(kGathered, rows.columns - first);
    copy_values(rows, row, first, count, gathered);
    convert(rows.type, gathered, count, out + first);
  }
}

}  // namespace

void load_doubles(const Rows& rows, std::size_t row, double* out) { load(rows, row, out); }
void load_floats(const Rows& rows, std::size_t row, float* out) { load(rows, row, out); }

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwise {

HWY_EXPORT(load_doubles);
HWY_EXPORT(load_floats);

void load_row(const Rows& rows, std::size_t row, double* out) { HWY_DYNAMIC_DISPATCH(load_doubles)(rows, row, out); }
void load_row(const Rows& rows, std::size_t row, float* out) { HWY_DYNAMIC_DISPATCH(load_floats)(rows, row, out); }

}  // namespace nearwise
#endif
