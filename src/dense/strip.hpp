// How coded rows lie in memory.
#pragma once
#include <cstddef>
#include <cstdint>

#include "core/buffer.hpp"
#include "dense/terms.hpp"

namespace nearwise {

/// Four columns, whose codes one 32-bit lane multiplies at once.
inline constexpr std::size_t kQuadColumns = 4;
inline constexpr std::size_t kStripRows = 64;
/// Codes run from -127 to 127. Rows store them plus 128, as x86 multiplies unsigned by signed bytes.
inline constexpr int kLargestCode = 127;
inline constexpr int kRowBias = 128;
inline constexpr std::uint32_t kQuadBias = 0x80808080U;
/// Up to here, 127 * 127 * columns fits an int32.
inline constexpr std::size_t kMostCodedColumns = std::size_t{1} << 17;

/// A strip is 64 rows as lines of 64 words, one word for each row: a line for each quad of codes, then the offsets,
/// then the scales. So a scan reads one stream, and a vector holds the same columns of neighbouring rows.
/// Past the last row the offset is minus infinity.
struct StripLayout {
  std::size_t quads = 0;

  explicit constexpr StripLayout(std::size_t columns) noexcept : quads(ceil_div(columns, kQuadColumns)) {}

  [[nodiscard]] constexpr std::size_t offsets_at() const noexcept { return quads * kStripRows; }
  [[nodiscard]] constexpr std::size_t scales_at() const noexcept { return (quads + 1) * kStripRows; }
  [[nodiscard]] constexpr std::size_t words() const noexcept { return (quads + 2) * kStripRows; }
  [[nodiscard]] constexpr std::size_t row_bytes() const noexcept { return (quads + 2) * sizeof(std::uint32_t); }

  [[nodiscard]] NEARWISE_ANYWHERE RowTerms terms(const std::uint32_t* strips, std::size_t row) const noexcept {
    const std::uint32_t* word = strips + row / kStripRows * words() + row % kStripRows;
    return {std::bit_cast<float>(word[offsets_at()]), word[scales_at()]};
  }
};

}  // namespace nearwise
