// RowTerms for a vector of rows. Compiled once for each instruction set.
#if defined(NEARWISE_TERMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARWISE_TERMS_INL
#undef NEARWISE_TERMS_INL
#else
#define NEARWISE_TERMS_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "dense/strip.hpp"

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
inline constexpr std::size_t kFloats = hn::MaxLanes(FloatTag());

HWY_INLINE Floats splat(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Floats load_floats(const float* from) { return hn::Load(FloatTag(), from); }

/// Each takes the address of the rows' scales.
HWY_INLINE Floats errors_of(const std::uint32_t* scales) {
  return hn::BitCast(FloatTag(), hn::Load(hn::RebindToUnsigned<FloatTag>(), scales));
}

HWY_INLINE Floats steps_of(const std::uint32_t* scales) {
  return hn::BitCast(FloatTag(), hn::ShiftLeft<16>(hn::Load(hn::RebindToUnsigned<FloatTag>(), scales)));
}

HWY_INLINE Floats offsets_of(const std::uint32_t* scales) { return errors_of(scales - kStripRows); }

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
