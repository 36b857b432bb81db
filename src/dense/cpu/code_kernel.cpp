#include "dense/cpu/code_kernel.hpp"

#include <algorithm>

#include "core/instruction_set.hpp"
#include "dense/bound.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dense/cpu/code_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "dense/cpu/quad_product-inl.hpp"
#include "dense/cpu/terms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace {

/// Asks for the words that the scan reaches 4 KB later: enough to cover the latency of memory at full bandwidth.
template <std::size_t kWords>
HWY_INLINE void prefetch_ahead(const std::uint32_t* words) {
  constexpr std::size_t kAhead = 4096;
  HWY_UNROLL(8)
  for (std::size_t byte = 0; byte < kWords * sizeof(std::uint32_t); byte += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const char*>(words) + kAhead + byte);
  }
}

/// Nothing here branches on the data: a mispredicted branch would cost a tenth of a tile, and most tiles hold a hit.
template <class Product, std::size_t kQueries, bool kJoin>
class TileScreen {
  static constexpr std::size_t kVectors = Product::kVectors;
  static constexpr std::size_t kPassRows = kVectors * kFloats;

 public:
  static HWY_NOINLINE void run(const QueryTile& tile, const StripBlock& block, TileMarks& marks) {
    TileScreen screen(tile);
    const StripLayout layout = block.layout;
    std::size_t counts[kQueries] = {};
    for (std::size_t place = 0; place < block.count; ++place) {
      const std::uint32_t* strip = block.strips + place * layout.words();
      prefetch_ahead<2 * kStripRows>(strip + layout.offsets_at());
      bool hits[kQueries] = {};
      for (std::size_t first = 0; first < kStripRows; first += kPassRows) {
        Ints sums[kQueries][kVectors];
        screen.multiply(strip + first, layout.quads, sums);
        HWY_UNROLL(6)
        for (std::size_t q = 0; q < kQueries; ++q) {
          float* out = &marks.estimates[q][counts[q] * kStripRows + first];
          hits[q] |= screen.test(q, sums[q], strip + layout.scales_at() + first, block.row_gates,
                                 place * kStripRows + first, out);
        }
      }
      HWY_UNROLL(6)
      for (std::size_t q = 0; q < kQueries; ++q) {
        marks.strips[q][counts[q]] = static_cast<std::uint32_t>(place);
        counts[q] += static_cast<std::size_t>(hits[q]);
      }
    }
    std::copy_n(counts, kQueries, marks.counts);
  }

 private:
  explicit TileScreen(const QueryTile& tile) : tile_(tile) {
    for (std::size_t q = 0; q < kQueries; ++q) {
      // Starting from here takes the rows' bias out again.
      starts_[q] = -kRowBias * tile.terms[q].code_sum;
      steps_[q] = tile.terms[q].step();
      largest_error_ = std::max(largest_error_, tile.terms[q].error());
    }
  }

  HWY_INLINE void multiply(const std::uint32_t* rows, std::size_t quads, Ints (&sums)[kQueries][kVectors]) const {
    const IntTag d;
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kQueries * kVectors; ++i)
      sums[i / kVectors][i % kVectors] = hn::Set(d, starts_[i / kVectors]);
    const std::uint32_t* codes = tile_.codes;
    const std::uint32_t* end = rows + quads * kStripRows;
    do {
      prefetch_ahead<kPassRows>(rows);
      Ints row[kVectors];
      HWY_UNROLL(4)
      for (std::size_t v = 0; v < kVectors; ++v) {
        row[v] = hn::Load(d, reinterpret_cast<const std::int32_t*>(rows) + v * kFloats);
      }
      HWY_UNROLL(6)
      for (std::size_t q = 0; q < kQueries; ++q) {
        const Ints query = hn::Set(d, static_cast<std::int32_t>(codes[q]));
        HWY_UNROLL(4)
        for (std::size_t v = 0; v < kVectors; ++v) sums[q][v] = Product::add(sums[q][v], row[v], query);
      }
      codes += Product::kQueries;
      rows += kStripRows;
    } while (rows != end);
  }

  /// Each lane's best estimate is tested with its largest error: one test for all the vectors, and nearly as sharp.
  HWY_INLINE bool test(std::size_t q, const Ints (&sums)[kVectors], const std::uint32_t* scales,
                       const RowGates* row_gates, std::size_t row, float* out) const {
    const FloatTag d;
    Floats best;
    Floats error;
    Floats margin;
    HWY_UNROLL(4)
    for (std::size_t v = 0, i = 0; v < kVectors; ++v, i += kFloats) {
      const Floats product = hn::ConvertTo(d, sums[v]);
      const Floats estimate =
          NEARWISE_ESTIMATE(hn::MulAdd, product, steps_of(scales + i), offsets_of(scales + i), splat(tile_.weights[q]));
      hn::Store(kJoin ? product : estimate, d, out + i);
      best = v == 0 ? estimate : hn::Max(best, estimate);
      error = v == 0 ? errors_of(scales) : hn::Max(error, errors_of(scales + i));
      if constexpr (kJoin) {
        const Floats turned = NEARWISE_ESTIMATE(hn::MulAdd, product, splat(steps_[q]), splat(tile_.terms[q].offset),
                                                load_floats(row_gates->weights + row + i));
        const Floats reach =
            NEARWISE_REACH(hn::MulAdd, turned, splat(largest_error_), load_floats(row_gates->slopes + row + i));
        const Floats over = hn::Sub(reach, load_floats(row_gates->cuts + row + i));
        margin = v == 0 ? over : hn::Max(margin, over);
      }
    }
    const Gate& gate = tile_.gates[q];
    const Floats reach = NEARWISE_REACH(hn::MulAdd, best, error, splat(gate.slope));
    if constexpr (kJoin) {
      return !hn::AllFalse(d, hn::Ge(hn::Max(margin, hn::Sub(reach, splat(gate.cut))), hn::Zero(d)));
    } else {
      return !hn::AllFalse(d, hn::Ge(reach, splat(gate.cut)));
    }
  }

  const QueryTile& tile_;
  std::int32_t starts_[kQueries] = {};
  float steps_[kQueries] = {};
  float largest_error_ = 0;
};

template <class Product, std::size_t kQueries = Product::kQueries>
void screen(const QueryTile& tile, const StripBlock& block, TileMarks& marks) {
  if constexpr (kQueries > 1) {
    if (tile.count < kQueries) return screen<Product, kQueries - 1>(tile, block, marks);
  }
  const auto run =
      block.row_gates != nullptr ? TileScreen<Product, kQueries, true>::run : TileScreen<Product, kQueries, false>::run;
  run(tile, block, marks);
}

template <class Product>
constexpr CodeKernel kKernel{Product::kQueries, Product::kLargestQueryCode, screen<Product>};

}  // namespace

const CodeKernel* choose_kernel() {
#if HWY_TARGET == HWY_AVX3
  if (instruction_set().vnni) return &kKernel<VnniProduct>;
#endif
  return &kKernel<QuadProduct>;
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwise {

HWY_EXPORT(choose_kernel);

const CodeKernel& code_kernel() { return *HWY_DYNAMIC_DISPATCH(choose_kernel)(); }

}  // namespace nearwise
#endif
