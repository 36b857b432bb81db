// Vector masks as integers. Compiled once for each instruction set.
#if defined(NEARWISE_MASK_BITS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARWISE_MASK_BITS_INL
#undef NEARWISE_MASK_BITS_INL
#else
#define NEARWISE_MASK_BITS_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Bit i is lane i.
template <class D>
HWY_INLINE std::uint64_t bits_of(D d, hn::Mask<D> mask) {
  std::uint8_t bytes[8];
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, hn::StoreMaskBits(d, mask, bytes));
  return bits;
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
