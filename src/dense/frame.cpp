#include "dense/frame.hpp"

#include <algorithm>
#include <cmath>

namespace nearwise {
namespace {

constexpr double kLargestCentre = 0x1p960;

/// The mean of 256 rows misses the true one by a sixteenth of the spread, which loosens the bound by 0.2%.
std::size_t sample_size(const Rows& items) {
  constexpr std::size_t kMostValues = std::size_t{1} << 21;
  const std::size_t wanted = std::clamp<std::size_t>(items.rows / 32, 16, 256);
  return std::min({wanted, items.rows, ceil_div(kMostValues, items.columns)});
}

/// Steps by the golden ratio, which no period in the rows can follow.
std::size_t sampled_row(std::size_t index, std::size_t rows) {
  const std::uint32_t fraction = static_cast<std::uint32_t>(index) * 0x9E3779B9U;
  return std::uint64_t{fraction} * rows >> 32U;
}

/// The median of the sizes that are not zero, or zero.
double typical(std::vector<double> sizes) {
  std::erase(sizes, 0.0);
  if (sizes.empty()) return 0;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

}  // namespace

Frame fit_frame(const Scoring& scoring) {
  const Rows& items = scoring.items;
  const std::size_t length = items.padded_columns();
  const std::size_t count = sample_size(items);
  Frame frame{scoring.metric, items.columns, std::vector<double>(length)};

  const Buffer<double> sample(count * length);
  std::vector<double> sizes(count);
  std::vector<double> factors(count);
  for (std::size_t i = 0; i < count; ++i) {
    const PreparedRow row = prepare_row(items, frame.metric, sampled_row(i, items.rows), &sample[i * length]);
    factors[i] = normaliser(frame.metric, row.squares);
    sizes[i] = largest_size(row.values, length) * factors[i];
  }

  // One huge row would drag the mean far from all the others.
  const double usual_size = typical(sizes);
  const auto ordinary = [usual_size](double size) { return size / 1024 <= usual_size; };
  const auto kept = static_cast<double>(std::ranges::count_if(sizes, ordinary));
  for (std::size_t i = 0; i < count; ++i) {
    const double weight = ordinary(sizes[i]) ? factors[i] / kept : 0;
    for (std::size_t column = 0; column < length; ++column)
      frame.centre[column] += weight * sample[i * length + column];
  }
  if (is_angular(frame.metric)) return frame;

  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t column = 0; column < length; ++column) sample[i * length + column] -= frame.centre[column];
    sizes[i] = largest_size(&sample[i * length], length);
  }
  const double spread = typical(sizes);
  // For dot, a small centre gains little, and without one a self-join can visit each pair once. A huge one could make
  // a difference overflow.
  const double centre_size = largest_size(frame.centre.data(), length);
  if ((frame.metric == Metric::dot && centre_size < spread / 2) || centre_size > kLargestCentre) {
    std::ranges::fill(frame.centre, 0.0);
    frame.centred = false;
  }
  const double unit = spread > 0 && centre_size <= kLargestCentre ? spread : usual_size;
  if (unit > 0) frame.exponent = -std::clamp(std::ilogb(unit), -1000, 1000);
  frame.scale = std::ldexp(1.0, frame.exponent);
  return frame;
}

}  // namespace nearwise
