// Test data: seeded values, and matrices that store them in any type and layout.
#pragma once
#include <cstddef>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

#include "nearwise/matrix.hpp"
#include "reference.hpp"

namespace nearwise::testing {

using Random = std::mt19937_64;

enum class Layout : std::uint8_t { rows, columns, strided, reversed, swapped, misaligned };
inline constexpr int kLayouts = 6;
inline constexpr int kTypes = 13;

class Matrix {
 public:
  /// Rounds and clamps the values to the type. The memory ends with the last value, so a sanitizer sees any overrun.
  Matrix(Table values, Type type = Type::float64, Layout layout = Layout::rows);  // NOLINT(google-explicit-constructor)
  Matrix(std::initializer_list<Row> values) : Matrix(Table(values)) {}

  [[nodiscard]] MatrixView view() const;
  /// The values as stored.
  [[nodiscard]] const Table& table() const noexcept { return table_; }

 private:
  Table table_;
  std::vector<std::byte> bytes_;
  MatrixView view_;
  std::ptrdiff_t origin_ = 0;
};

Table gaussian(Random& random, std::size_t rows, std::size_t columns);

/// Ways in which data defeats a bound or float arithmetic. `apply` changes Gaussian rows.
struct Distortion {
  std::string_view name;
  void (*apply)(Table& rows, Random& random);
};

const std::vector<Distortion>& distortions();

/// Gaussian float32 rows, with the distortion of that name.
Matrix floats(std::uint64_t seed, std::size_t rows, std::size_t columns, std::string_view distortion = "none");

MatrixView first_rows(const Matrix& matrix, std::size_t rows);

}  // namespace nearwise::testing
