#include "dense/cpu/pick.hpp"

#include <bit>

#include "dense/bound.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dense/cpu/pick.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/mask_bits-inl.hpp"
#include "dense/cpu/terms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace {

HWY_INLINE std::uint64_t passing(Floats estimate, Floats error, Floats slope, Floats cut) {
  return bits_of(FloatTag(), hn::Ge(NEARWISE_REACH(hn::MulAdd, estimate, error, slope), cut));
}

}  // namespace

std::size_t candidates(const MarkedStrips& marked, Gate gate, Candidate* out) {
  std::size_t found = 0;
  for (std::size_t mark = 0; mark < marked.count; ++mark) {
    const float* estimates = marked.estimates + mark * kStripRows;
    const std::uint32_t* errors = marked.errors + marked.strips[mark] * marked.error_stride;
    std::uint64_t bits = 0;
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < kStripRows; i += kFloats) {
      bits |= passing(load_floats(estimates + i), errors_of(errors + i), splat(gate.slope), splat(gate.cut)) << i;
    }
    for (const RowNumber first = marked.row_at(mark * kStripRows); bits != 0; bits &= bits - 1) {
      const auto i = static_cast<RowNumber>(std::countr_zero(bits));
      out[found++] = {estimates[i], std::bit_cast<float>(errors[i]), first + i};
    }
  }
  return found;
}

std::size_t partners(const MarkedStrips& marked, const RowTerms& query, float weight, Gate gate,
                     const RowGates& row_gates, RowNumber* out) {
  std::size_t found = 0;
  for (std::size_t mark = 0; mark < marked.count; ++mark) {
    const std::uint32_t* scales = marked.errors + marked.strips[mark] * marked.error_stride;
    std::uint64_t bits = 0;
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < kStripRows; i += kFloats) {
      const std::size_t row = marked.strips[mark] * kStripRows + i;
      const Floats product = load_floats(marked.estimates + mark * kStripRows + i);
      const Floats of_row =
          NEARWISE_ESTIMATE(hn::MulAdd, product, steps_of(scales + i), offsets_of(scales + i), splat(weight));
      const Floats of_query = NEARWISE_ESTIMATE(hn::MulAdd, product, splat(query.step()), splat(query.offset),
                                                load_floats(row_gates.weights + row));
      bits |= passing(of_row, errors_of(scales + i), splat(gate.slope), splat(gate.cut)) << i;
      bits |= passing(of_query, splat(query.error()), load_floats(row_gates.slopes + row),
                      load_floats(row_gates.cuts + row))
              << i;
    }
    for (const RowNumber first = marked.row_at(mark * kStripRows); bits != 0; bits &= bits - 1) {
      out[found++] = first + static_cast<RowNumber>(std::countr_zero(bits));
    }
  }
  return found;
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwise {

HWY_EXPORT(candidates);
HWY_EXPORT(partners);

std::size_t pick_candidates(const MarkedStrips& marked, Gate gate, Candidate* out) {
  return HWY_DYNAMIC_DISPATCH(candidates)(marked, gate, out);
}

std::size_t pick_partners(const MarkedStrips& marked, const RowTerms& query, float weight, Gate gate,
                          const RowGates& row_gates, RowNumber* out) {
  return HWY_DYNAMIC_DISPATCH(partners)(marked, query, weight, gate, row_gates, out);
}

}  // namespace nearwise
#endif
