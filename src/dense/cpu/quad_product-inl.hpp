// The one step of the coded screen that differs between instruction sets. Compiled once for each.
//
// `add(sums, rows, query)` multiplies the four unsigned bytes in each lane of `rows` by the four signed bytes in each
// lane of `query`, and adds the products to that lane of `sums`, exactly, wrapping on overflow. The query's codes are
// at most `kLargestQueryCode`. A tile of `kVectors` of rows by `kQueries` keeps its sums in registers.
#if defined(NEARWISE_QUAD_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARWISE_QUAD_PRODUCT_INL
#undef NEARWISE_QUAD_PRODUCT_INL
#else
#define NEARWISE_QUAD_PRODUCT_INL
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using IntTag = hn::ScalableTag<std::int32_t>;
using Ints = hn::Vec<IntTag>;

// The x86 steps are assembly because GCC 12 copies each sum to another register and back around their intrinsics.
#if HWY_TARGET == HWY_AVX3

/// 24 sums, 4 vectors of rows and a query leave 3 of the 32 registers, and take 10 loads for 24 multiplications.
struct VnniProduct {
  static constexpr std::size_t kVectors = 4;
  static constexpr std::size_t kQueries = 6;
  static constexpr int kLargestQueryCode = 127;

  static HWY_INLINE Ints add(Ints sums, Ints rows, Ints query) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(rows.raw), "v"(query.raw));
    return sums;
  }
};

#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

/// vpmaddubsw saturates a pair of products at 32,767, so queries get 7 bits: 2 * 255 * 63 is less. Beside the sums,
/// the rows and a query, it needs a register for its products and one for the ones that widen them.
struct QuadProduct {
  static constexpr std::size_t kVectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;
  static constexpr std::size_t kQueries = HWY_TARGET == HWY_AVX3 ? 6 : 5;
  static constexpr int kLargestQueryCode = 63;

  static HWY_INLINE Ints add(Ints sums, Ints rows, Ints query) {
    Ints products;
    asm("vpmaddubsw %3, %2, %1\n\t"
        "vpmaddwd %4, %1, %1\n\t"
        "vpaddd %1, %0, %0"
        : "+v"(sums.raw), "=&v"(products.raw)
        : "v"(rows.raw), "v"(query.raw), "v"(hn::Set(IntTag(), 0x00010001).raw));
    return sums;
  }
};

#else

/// Any other machine: even and odd bytes are widened to 16 bits, once for each load, and multiplied in pairs.
struct QuadProduct {
  static constexpr std::size_t kVectors = 2;
  static constexpr std::size_t kQueries = 4;
  static constexpr int kLargestQueryCode = 127;

  static HWY_INLINE Ints add(Ints sums, Ints rows, Ints query) {
#if HWY_TARGET == HWY_SCALAR
    for (int shift = 0; shift < 32; shift += 8) {
      const int product = static_cast<std::uint8_t>(rows.raw >> shift) * static_cast<std::int8_t>(query.raw >> shift);
      sums = hn::Add(sums, Ints(product));
    }
    return sums;
#else
    const IntTag d;
    const hn::Repartition<std::int16_t, IntTag> signed16;
    const hn::Repartition<std::uint16_t, IntTag> unsigned16;
    const auto even_rows = hn::And(hn::BitCast(signed16, rows), hn::Set(signed16, 0xFF));
    const auto odd_rows = hn::BitCast(signed16, hn::ShiftRight<8>(hn::BitCast(unsigned16, rows)));
    const auto even_query = hn::ShiftRight<8>(hn::ShiftLeft<8>(hn::BitCast(signed16, query)));
    const auto odd_query = hn::ShiftRight<8>(hn::BitCast(signed16, query));
    Ints high = hn::Zero(d);
    Ints low = hn::ReorderWidenMulAccumulate(d, even_rows, even_query, hn::Zero(d), high);
    low = hn::ReorderWidenMulAccumulate(d, odd_rows, odd_query, low, high);
    return hn::Add(sums, hn::RearrangeToOddPlusEven(low, high));
#endif
  }
};

#endif

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
