#include "sample.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace nearwise::testing {
namespace {

template <class T>
void store_as(double& value, std::byte* out) {
  if (std::isfinite(value)) {
    constexpr double kEdge = std::is_integral_v<T> ? 0x1p53 : std::numeric_limits<double>::max();
    value = std::clamp(std::is_integral_v<T> ? std::round(value) : value,
                       std::max<double>(std::numeric_limits<T>::lowest(), -kEdge),
                       std::min(static_cast<double>(std::numeric_limits<T>::max()), kEdge));
  }
  const auto stored = static_cast<T>(value);
  value = static_cast<double>(stored);
  std::memcpy(out, &stored, sizeof stored);
}

/// A 16-bit float with so many bits after the point, rounded towards zero.
void store_short(double& value, int fraction_bits, std::byte* out) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int infinity = (2 * bias + 1) << fraction_bits;
  int bits = std::isnan(value) ? infinity + 1 : infinity;
  if (std::isfinite(value)) {
    const double size = std::min(std::abs(value), std::ldexp(2 - std::ldexp(1, -fraction_bits), bias));
    const int exponent = size == 0 ? 1 - bias : std::max(std::ilogb(size), 1 - bias);
    const int digits = static_cast<int>(std::ldexp(size, fraction_bits - exponent));
    bits = ((exponent + bias - 1) << fraction_bits) + digits;
    value = std::copysign(std::ldexp(digits, exponent - fraction_bits), value);
  }
  const auto stored = static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
  std::memcpy(out, &stored, sizeof stored);
}

void store(double& value, Type type, std::byte* out) {
  switch (type) {
    case Type::float64: return store_as<double>(value, out);
    case Type::float32: return store_as<float>(value, out);
    case Type::float16: return store_short(value, 10, out);
    case Type::bfloat16: return store_short(value, 7, out);
    case Type::int64: return store_as<std::int64_t>(value, out);
    case Type::int32: return store_as<std::int32_t>(value, out);
    case Type::int16: return store_as<std::int16_t>(value, out);
    case Type::int8: return store_as<std::int8_t>(value, out);
    case Type::uint64: return store_as<std::uint64_t>(value, out);
    case Type::uint32: return store_as<std::uint32_t>(value, out);
    case Type::uint16: return store_as<std::uint16_t>(value, out);
    case Type::uint8: return store_as<std::uint8_t>(value, out);
    case Type::boolean:
      *out = std::byte{value > 1 ? std::uint8_t{200} : value > 0 ? std::uint8_t{1} : std::uint8_t{0}};
      value = value > 0 ? 1 : 0;
  }
}

template <class Change>
void each_value(Table& rows, const Change& change) {
  for (Row& row : rows) std::ranges::transform(row, row.begin(), change);
}

void shift(Table& rows, double amount) {
  each_value(rows, [=](double value) { return value + amount; });
}

void scale(Table& rows, double factor) {
  each_value(rows, [=](double value) { return value * factor; });
}

void scale(Row& row, double factor) {
  for (double& value : row) value *= factor;
}

/// Calls `change` on about one row in `period`.
template <class Change>
void some_rows(Table& rows, Random& random, std::uint64_t period, const Change& change) {
  for (Row& row : rows) {
    if (random() % period == 0) change(row);
  }
}

void cluster(Table& rows, Random& random, double tightness) {
  const Table centres = gaussian(random, 10, rows[0].size());
  for (Row& row : rows) {
    const Row& centre = centres[random() % centres.size()];
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = 100 * (centre[i] + row[i] * tightness);
  }
}

}  // namespace

Matrix::Matrix(Table values, Type type, Layout layout) : table_(std::move(values)) {
  const auto rows = std::ssize(table_);
  const auto columns = table_.empty() ? 0 : std::ssize(table_[0]);
  const auto size = static_cast<std::ptrdiff_t>(size_of(type));
  view_ = nearwise::view(nullptr, type, rows, columns);
  switch (layout) {
    case Layout::rows: break;
    case Layout::columns: view_.row_stride = size, view_.column_stride = rows * size; break;
    case Layout::strided: view_.row_stride = (2 * columns + 1) * size, view_.column_stride = 2 * size; break;
    case Layout::reversed: origin_ = (rows - 1) * view_.row_stride, view_.row_stride *= -1; break;
    case Layout::swapped: view_.byte_order = std::endian::big; break;
    case Layout::misaligned: origin_ = 1; break;
  }
  if (rows == 0) return;
  bytes_.resize(origin_ + std::max<std::ptrdiff_t>(0, (rows - 1) * view_.row_stride) +
                (columns - 1) * view_.column_stride + size);
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    for (std::ptrdiff_t column = 0; column < columns; ++column) {
      std::byte* out = &bytes_[origin_ + row * view_.row_stride + column * view_.column_stride];
      store(table_[row][column], type, out);
      if (layout == Layout::swapped) std::reverse(out, out + size);
    }
  }
}

MatrixView Matrix::view() const {
  MatrixView placed = view_;
  placed.data = bytes_.empty() ? nullptr : &bytes_[origin_];
  return placed;
}

Table gaussian(Random& random, std::size_t rows, std::size_t columns) {
  std::normal_distribution<double> normal;
  Table table(rows, Row(columns));
  each_value(table, [&](double) { return normal(random); });
  return table;
}

const std::vector<Distortion>& distortions() {
  static const std::vector<Distortion> all = {
      {"none", [](Table&, Random&) {}},
      {"times 40", [](Table& rows, Random&) { scale(rows, 40); }},
      {"plus 1000", [](Table& rows, Random&) { shift(rows, 1000); }},
      {"plus 1e8", [](Table& rows, Random&) { shift(rows, 1e8); }},
      {"plus 1e15", [](Table& rows, Random&) { shift(rows, 1e15); }},
      {"times 1e-5", [](Table& rows, Random&) { scale(rows, 1e-5); }},
      {"times 1e-25", [](Table& rows, Random&) { scale(rows, 1e-25); }},
      {"times 1e-42", [](Table& rows, Random&) { scale(rows, 1e-42); }},
      {"times 1e-161", [](Table& rows, Random&) { scale(rows, 1e-161); }},
      {"times 1e-320", [](Table& rows, Random&) { scale(rows, 1e-320); }},
      {"times 1e19", [](Table& rows, Random&) { scale(rows, 1e19); }},
      {"times 1e153", [](Table& rows, Random&) { scale(rows, 1e153); }},
      {"times 1e307", [](Table& rows, Random&) { scale(rows, 1e307); }},
      {"one dominant column",
       [](Table& rows, Random& random) { some_rows(rows, random, 1, [](Row& row) { row[0] *= 1e4; }); }},
      {"tight clusters", [](Table& rows, Random& random) { cluster(rows, random, 1e-4); }},
      {"clusters within rounding", [](Table& rows, Random& random) { cluster(rows, random, 1e-15); }},
      {"half identical",
       [](Table& rows, Random& random) { some_rows(rows, random, 2, [&](Row& row) { row = rows[0]; }); }},
      {"all identical", [](Table& rows, Random&) { std::ranges::fill(rows, Row(rows[0])); }},
      {"0 or 0.1", [](Table& rows, Random&) { each_value(rows, [](double value) { return value > 0 ? 0.1 : 0; }); }},
      {"small integers",
       [](Table& rows, Random&) { each_value(rows, [](double value) { return std::round(value); }); }},
      {"exact codes",
       [](Table& rows, Random&) { each_value(rows, [](double value) { return std::copysign(127, value); }); }},
      {"zero rows", [](Table& rows, Random& random) { some_rows(rows, random, 5, [](Row& row) { scale(row, 0); }); }},
      {"constant rows",
       [](Table& rows, Random& random) {
         some_rows(rows, random, 5, [](Row& row) { row.assign(row.size(), row[0]); });
       }},
      {"outliers",
       [](Table& rows, Random& random) { some_rows(rows, random, 40, [](Row& row) { scale(row, 1e30); }); }},
      {"mixed scales",
       [](Table& rows, Random& random) {
         some_rows(rows, random, 1,
                   [&](Row& row) { scale(row, std::ldexp(1, static_cast<int>(random() % 120) - 60)); });
       }},
      {"sorted",
       [](Table& rows, Random&) {
         for (std::size_t i = 0; i < rows.size(); ++i) rows[i][0] += 0.1 * static_cast<double>(i);
       }},
  };
  return all;
}

Matrix floats(std::uint64_t seed, std::size_t rows, std::size_t columns, std::string_view distortion) {
  Random random(seed);
  Table values = gaussian(random, rows, columns);
  std::ranges::find(distortions(), distortion, &Distortion::name)->apply(values, random);
  return {values, Type::float32};
}

MatrixView first_rows(const Matrix& matrix, std::size_t rows) {
  MatrixView some = matrix.view();
  some.rows = rows;
  return some;
}

}  // namespace nearwise::testing
