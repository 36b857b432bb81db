#include "core/select.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/select.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/mask_bits-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE std::size_t count_at_least(const T* values, std::size_t count, T level) {
  const hn::ScalableTag<T> d;
  std::size_t reached = 0;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    reached += hn::CountTrue(d, hn::Ge(hn::LoadU(d, values + i), hn::Set(d, level)));
  }
  return reached;
}

/// Halves the interval between the lowest and the highest finite value.
template <class T>
T bisect(const T* values, std::size_t count, std::size_t wanted) {
  constexpr int kMostHalvings = 24;  // Ties never come apart.
  constexpr T kLargest = std::numeric_limits<T>::max();
  const hn::ScalableTag<T> d;
  auto lows = hn::Set(d, kLargest);
  auto highs = hn::Set(d, -kLargest);
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto value = hn::LoadU(d, values + i);
    const auto finite = hn::IsFinite(value);
    lows = hn::IfThenElse(finite, hn::Min(lows, value), lows);
    highs = hn::IfThenElse(finite, hn::Max(highs, value), highs);
  }
  T low = hn::GetLane(hn::MinOfLanes(d, lows));
  T high = hn::GetLane(hn::MaxOfLanes(d, highs));
  if (count_at_least(values, count, low) < wanted) return -kLargest;

  for (int halving = 0; halving < kMostHalvings && low < high; ++halving) {
    const T middle = low / 2 + high / 2;
    const std::size_t reached = count_at_least(values, count, middle);
    if (reached - wanted <= wanted / 8 + 1) return middle;
    low = reached > wanted ? middle : low;
    high = reached > wanted ? high : middle;
  }
  return low;
}

template <class T>
T level(const T* values, std::size_t count, std::size_t wanted) {
  // With four buckets for each wanted value, few of those share one, and the buckets' maxima can stand for them all.
  constexpr std::size_t kMostBuckets = 1024;
  const std::size_t buckets = round_up(4 * wanted, kSelectPadding);
  if (buckets > kMostBuckets || 2 * buckets > count) return bisect(values, count, wanted);

  const hn::ScalableTag<T> d;
  HWY_ALIGN T maxima[kMostBuckets];
  for (std::size_t bucket = 0; bucket < buckets; bucket += hn::Lanes(d)) {
    auto most = hn::LoadU(d, values + bucket);
    for (std::size_t i = bucket + buckets; i < count; i += buckets) most = hn::Max(most, hn::LoadU(d, values + i));
    hn::Store(most, d, maxima + bucket);
  }
  return bisect(maxima, buckets, wanted);
}

template <class T>
std::size_t find(const T* values, std::size_t count, T level, std::uint32_t* positions) {
  const hn::ScalableTag<T> d;
  std::size_t found = 0;
  for (std::size_t first = 0; first < count; first += 64) {
    const std::size_t length = std::min<std::size_t>(64, count - first);
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < length; i += hn::Lanes(d)) {
      bits |= bits_of(d, hn::Ge(hn::LoadU(d, values + first + i), hn::Set(d, level))) << i;
    }
    for (bits &= ~std::uint64_t{0} >> (64 - length); bits != 0; bits &= bits - 1) {
      positions[found++] = static_cast<std::uint32_t>(first + std::countr_zero(bits));
    }
  }
  return found;
}

}  // namespace

bool rank(double* keys, std::size_t count, std::int64_t* ranks) {
  const hn::ScalableTag<double> d;
  const hn::RebindToSigned<decltype(d)> di;
  const std::size_t lanes = hn::Lanes(d);
  // No key is above the padding, so its ranks add nothing to the total.
  std::fill_n(keys + count, kSelectPadding, std::numeric_limits<double>::infinity());
  auto total = hn::Zero(di);
  for (std::size_t first = 0; first < count; first += 2 * lanes) {
    const auto low = hn::LoadU(d, keys + first);
    const auto high = hn::LoadU(d, keys + first + lanes);
    auto above_low = hn::Zero(di);
    auto above_high = hn::Zero(di);
    const auto count_if = [di](auto sum, auto mask) HWY_ATTR {
      return hn::IfThenElse(hn::RebindMask(di, mask), hn::Add(sum, hn::Set(di, 1)), sum);
    };
    for (std::size_t i = 0; i < count; ++i) {
      above_low = count_if(above_low, hn::Gt(hn::Set(d, keys[i]), low));
      above_high = count_if(above_high, hn::Gt(hn::Set(d, keys[i]), high));
    }
    hn::StoreU(above_low, di, ranks + first);
    hn::StoreU(above_high, di, ranks + first + lanes);
    total = hn::Add(total, hn::Add(above_low, above_high));
  }
  return static_cast<std::size_t>(hn::GetLane(hn::SumOfLanes(di, total))) == count * (count - 1) / 2;
}

float float_level(const float* values, std::size_t count, std::size_t wanted) { return level(values, count, wanted); }

double double_level(const double* values, std::size_t count, std::size_t wanted) {
  return level(values, count, wanted);
}

std::size_t find_floats(const float* values, std::size_t count, float level, std::uint32_t* positions) {
  return find(values, count, level, positions);
}

std::size_t find_doubles(const double* values, std::size_t count, double level, std::uint32_t* positions) {
  return find(values, count, level, positions);
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwise {

HWY_EXPORT(rank);
HWY_EXPORT(float_level);
HWY_EXPORT(double_level);
HWY_EXPORT(find_floats);
HWY_EXPORT(find_doubles);

float level_of_best(const float* values, std::size_t count, std::size_t wanted) {
  return HWY_DYNAMIC_DISPATCH(float_level)(values, count, wanted);
}

double level_of_best(const double* values, std::size_t count, std::size_t wanted) {
  return HWY_DYNAMIC_DISPATCH(double_level)(values, count, wanted);
}

std::size_t find_at_least(const float* values, std::size_t count, float level, std::uint32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(find_floats)(values, count, level, positions);
}

std::size_t find_at_least(const double* values, std::size_t count, double level, std::uint32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(find_doubles)(values, count, level, positions);
}

bool rank_distinct(double* keys, std::size_t count, std::int64_t* ranks) {
  return HWY_DYNAMIC_DISPATCH(rank)(keys, count, ranks);
}

}  // namespace nearwise
#endif
