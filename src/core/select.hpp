// Finding the high values of an array with vector compares, where a heap would mispredict at every value.
#pragma once
#include <cstddef>
#include <cstdint>

namespace nearwise {

/// Arrays here hold no NaN, and are padded with minus infinity to a multiple of this.
inline constexpr std::size_t kSelectPadding = 16;

/// A finite level that the best `wanted` values reach and few others do. Minus infinity does not count as a value.
float level_of_best(const float* values, std::size_t count, std::size_t wanted);
double level_of_best(const double* values, std::size_t count, std::size_t wanted);

/// Writes the positions of the values that are at least `level`, in order, and returns how many there are.
std::size_t find_at_least(const float* values, std::size_t count, float level, std::uint32_t* positions);
std::size_t find_at_least(const double* values, std::size_t count, double level, std::uint32_t* positions);

/// Writes how many keys are above each, and returns whether no two are equal. Both arrays need room for padding.
bool rank_distinct(double* keys, std::size_t count, std::int64_t* ranks);

}  // namespace nearwise
