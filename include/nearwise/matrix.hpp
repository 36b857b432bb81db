// A borrowed view of dense numbers, in any layout.
#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace nearwise {

inline constexpr std::size_t kMaxRows = 4'000'000'000;
inline constexpr std::size_t kMaxColumns = std::size_t{1} << 24;

/// Values keep their type: none is rounded on the way to a score. A `boolean` is one byte, and 1 unless that is zero.
enum class Type : std::uint8_t {
  float64,
  float32,
  float16,
  bfloat16,
  int64,
  int32,
  int16,
  int8,
  uint64,
  uint32,
  uint16,
  uint8,
  boolean,
};

/// The bytes that one value takes.
constexpr std::size_t size_of(Type type) noexcept {
  switch (type) {
    case Type::float64:
    case Type::int64:
    case Type::uint64: return 8;
    case Type::float32:
    case Type::int32:
    case Type::uint32: return 4;
    case Type::float16:
    case Type::bfloat16:
    case Type::int16:
    case Type::uint16: return 2;
    default: return 1;
  }
}

/// The tag of a C++ arithmetic type.
template <class T>
constexpr Type type_of() noexcept {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "a matrix holds bool, integers, float or double");
  if constexpr (std::is_same_v<T, bool>) {
    return Type::boolean;
  } else {
    const Type widest = std::is_floating_point_v<T> ? Type::float64 : std::is_signed_v<T> ? Type::int64 : Type::uint64;
    return static_cast<Type>(static_cast<int>(widest) + 3 - std::countr_zero(sizeof(T)));
  }
}

/// Rows are items. The view owns nothing, and its values need no alignment.
struct MatrixView {
  const void* data = nullptr;
  Type type = Type::float32;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::ptrdiff_t row_stride = 0;     ///< In bytes; may be zero or negative.
  std::ptrdiff_t column_stride = 0;  ///< Likewise.
  std::endian byte_order = std::endian::native;
  /// The CUDA device that holds the values, or -1 for host memory. They are read on its legacy default stream.
  int cuda_device = -1;

  /// The first value of a row.
  [[nodiscard]] const std::byte* row(std::size_t index) const noexcept {
    return static_cast<const std::byte*>(data) + static_cast<std::ptrdiff_t>(index) * row_stride;
  }
};

/// Views rows that lie one after another, with no gaps.
constexpr MatrixView view(const void* data, Type type, std::size_t rows, std::size_t columns) noexcept {
  const std::size_t size = size_of(type);
  return {data, type, rows, columns, static_cast<std::ptrdiff_t>(columns * size), static_cast<std::ptrdiff_t>(size)};
}

template <class T>
constexpr MatrixView view(const T* data, std::size_t rows, std::size_t columns) noexcept {
  return view(data, type_of<T>(), rows, columns);
}

}  // namespace nearwise
