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
  static HWY_NOINLINE void run(const QueryTile& tile, const StripBlock& given, TileMarks& marks) {
    // Local copies, because the compiler must assume that storing a vector changes whatever it can reach.
    const TileScreen screen(tile, given);
    const StripBlock block = given;
    std::size_t counts[kQueries] = {};
    for (std::size_t place = 0; place < block.count; ++place) {
      const std::uint32_t* strip = block.strips + place * block.layout.words();
      bool hits[kQueries] = {};
      for (std::size_t first = 0; first < kStripRows; first += kPassRows) {
        Ints sums[kQueries][kVectors];
        screen.multiply(strip + first, block.layout.quads, sums);
        float* outs[kQueries];
        HWY_UNROLL(6)
        for (std::size_t q = 0; q < kQueries; ++q) outs[q] = &marks.estimates[q][counts[q] * kStripRows + first];
        screen.test(sums, strip + block.layout.scales_at() + first, place * kStripRows + first, outs, hits);
      }
      HWY_UNROLL(6)
      for (std::size_t q = 0; q < kQueries; ++q) {
        marks.strips[q][counts[q]] = static_cast<std::uint32_t>(place);
        counts[q] += static_cast<std::size_t>(hits[q]);
      }
    }
    HWY_UNROLL(6)
    for (std::size_t q = 0; q < kQueries; ++q) marks.counts[q] = counts[q];
  }

 private:
  struct Query {
    std::int32_t start;  // Summing from here takes the rows' bias out again.
    float weight;
    Gate gate;
    float step;
    float offset;
  };

  HWY_INLINE TileScreen(const QueryTile& tile, const StripBlock& block)
      : codes_(tile.codes), row_gates_(kJoin ? *block.row_gates : RowGates()) {
    for (std::size_t q = 0; q < kQueries; ++q) {
      const QueryTerms& terms = tile.terms[q];
      queries_[q] = {-kRowBias * tile.code_sums[q], tile.weights[q], tile.gates[q], terms.step(), terms.offset};
      largest_error_ = std::max(largest_error_, terms.error());
    }
  }

  HWY_INLINE void multiply(const std::uint32_t* rows, std::size_t quads, Ints (&sums)[kQueries][kVectors]) const {
    const IntTag d;
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kQueries * kVectors; ++i)
      sums[i / kVectors][i % kVectors] = hn::Set(d, queries_[i / kVectors].start);
    const std::uint32_t* codes = codes_;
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
  HWY_INLINE void test(const Ints (&sums)[kQueries][kVectors], const std::uint32_t* scales, std::size_t row,
                       float* const (&outs)[kQueries], bool (&hits)[kQueries]) const {
    const FloatTag d;
    prefetch_ahead<kPassRows>(scales - kStripRows);
    prefetch_ahead<kPassRows>(scales);
    Floats best[kQueries];
    Floats margin[kQueries];  // In a join, by how much the query passes the rows' gates.
    Floats error;
    HWY_UNROLL(4)
    for (std::size_t v = 0, i = 0; v < kVectors; ++v, i += kFloats) {
      const Floats step = steps_of(scales + i);
      const Floats offset = offsets_of(scales + i);
      error = v == 0 ? errors_of(scales) : hn::Max(error, errors_of(scales + i));
      Floats row_weight;
      Floats headroom;
      if constexpr (kJoin) {
        // The roles are swapped: the rows ask, and the tile's queries answer with their largest error.
        row_weight = load_floats(row_gates_.weights + row + i);
        headroom = NEARWISE_REACH(hn::MulAdd, hn::Neg(load_floats(row_gates_.cuts + row + i)), splat(largest_error_),
                                  load_floats(row_gates_.slopes + row + i));
      }
      HWY_UNROLL(6)
      for (std::size_t q = 0; q < kQueries; ++q) {
        const Query& query = queries_[q];
        const Floats product = hn::ConvertTo(d, sums[q][v]);
        const Floats estimate = NEARWISE_ESTIMATE(hn::MulAdd, product, step, offset, splat(query.weight));
        hn::Store(kJoin ? product : estimate, d, outs[q] + i);
        best[q] = v == 0 ? estimate : hn::Max(best[q], estimate);
        if constexpr (kJoin) {
          const Floats over =
              NEARWISE_MARGIN(hn::MulAdd, product, splat(query.step), splat(query.offset), row_weight, headroom);
          margin[q] = v == 0 ? over : hn::Max(margin[q], over);
        }
      }
    }
    HWY_UNROLL(6)
    for (std::size_t q = 0; q < kQueries; ++q) {
      const Gate& gate = queries_[q].gate;
      const Floats reach = NEARWISE_REACH(hn::MulAdd, best[q], error, splat(gate.slope));
      if constexpr (kJoin) {
        hits[q] |= !hn::AllFalse(d, hn::Ge(hn::Max(margin[q], hn::Sub(reach, splat(gate.cut))), hn::Zero(d)));
      } else {
        hits[q] |= !hn::AllFalse(d, hn::Ge(reach, splat(gate.cut)));
      }
    }
  }

  const std::uint32_t* codes_;
  RowGates row_gates_;
  Query queries_[kQueries] = {};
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
