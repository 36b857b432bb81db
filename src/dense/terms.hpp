// The numbers that rows and queries bring to the bound of bound.h.
#pragma once
#include <bit>
#include <cstdint>
#include <limits>

/// Marks what kernels call too.
#ifdef __CUDACC__
#define NEARWISE_ANYWHERE __host__ __device__
#else
#define NEARWISE_ANYWHERE
#endif

namespace nearwise {

/// Sizes below this, in the frame's units, are rounded up to it. It keeps every term of the bound a normal float32.
inline constexpr float kTiny = 0x1p-40F;
/// A row with a coordinate beyond this is *wild*: it has no codes, and passes every gate.
inline constexpr float kWild = 0x1p30F;
/// Widens a term by sixteen of float32's rounding errors; making and testing it take at most nine.
inline constexpr double kSlack = 0x1p-20;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kLargestFloat = std::numeric_limits<float>::max();

struct RowTerms {
  /// For dot, the length of the decoded row. Otherwise (error^2 - length^2) / 2. Infinite for a wild row.
  float offset = 0;
  /// The step in the low half and the error in the high half, each a bfloat16. Read whole as a float32, the word is
  /// the error rounded up a little further, which spares the kernels a mask.
  std::uint32_t scales = 0;

  /// A coordinate is this times its code.
  [[nodiscard]] NEARWISE_ANYWHERE float step() const noexcept { return std::bit_cast<float>(scales << 16U); }
  /// At least the distance from the row to its decoded self.
  [[nodiscard]] NEARWISE_ANYWHERE float error() const noexcept { return std::bit_cast<float>(scales); }
  [[nodiscard]] NEARWISE_ANYWHERE bool wild() const noexcept { return offset == kInfinity; }
};

struct QueryTerms : RowTerms {
  // For dot alone, where queries are not centred:
  int exponent = 0;           ///< The query was multiplied by 2^exponent.
  double centre_product = 0;  ///< At least its product with the scaled centre, and the score's rounding error on that.
};

/// The part of the bound that tightens as a query's floor rises. The cut is always finite, so that an estimate of
/// minus infinity (no row) never passes, and one of infinity (cannot tell) always does.
struct Gate {
  float slope = 0;
  float cut = -kLargestFloat;
};

inline constexpr Gate kClosedGate{0, kLargestFloat};

}  // namespace nearwise
