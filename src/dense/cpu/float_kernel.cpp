#include "dense/cpu/float_kernel.hpp"

#include <algorithm>

#include "dense/strip.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dense/cpu/float_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/pair_sums-inl.hpp"
#include "dense/cpu/terms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace {

/// Below this, a sum of squares may have lost terms to underflow.
constexpr float kLeastFloatSquares = 0x1p-80F;

HWY_NOINLINE const float* convert_row(const Scoring& scoring, std::size_t row, std::size_t slot, FloatBlock& block) {
  const std::size_t length = scoring.items.padded_columns();
  float* out = &block.converted[slot * length];
  if (scoring.metric == Metric::pearson) {
    std::copy_n(prepare_row(scoring.items, scoring.metric, row, block.prepared.data()).values, length, out);
  } else {
    load_row(scoring.items, row, out);
  }
  return out;
}

/// Leaves each row's sum of squares in `row_scales`, but for Euclidean.
void sum_pairs(const Scoring& scoring, std::span<const float* const> queries, Range rows, FloatBlock& block) {
  const Rows& items = scoring.items;
  const bool in_place = items.holds<float>() && scoring.metric != Metric::pearson;
  if (!in_place) {
    block.converted.grow(kRowGroup * items.padded_columns());
    block.prepared.grow(items.padded_columns());
  }
  const std::size_t row_bytes = items.columns * size_of(items.type);
  const std::size_t rows_per_line = std::max<std::size_t>(1, kCacheLine / row_bytes);
  const std::size_t rows_ahead = std::max(kRowGroup, 8192 / row_bytes);
  for (std::size_t first = 0; first < rows.size(); first += kRowGroup) {
    RowGroup<float> group;
    group.count = kRowGroup;
    group.columns = items.columns;
    for (std::size_t r = 0; r < kRowGroup; r += rows_per_line) {
      items.prefetch(std::min(rows.begin + first + r + rows_ahead, items.rows - 1));
    }
    HWY_UNROLL(8)
    for (std::size_t r = 0; r < kRowGroup; ++r) {
      const std::size_t row = std::min(rows.begin + first + r, rows.end - 1);
      group.rows[r] = in_place ? reinterpret_cast<const float*>(items.row(row)) : convert_row(scoring, row, r, block);
    }
    float* sums = &block.estimates[first];
    float* squares = &block.row_scales[first];
    if (scoring.metric == Metric::euclidean) {
      sum_row_group<Term::squared_difference>(queries.data(), queries.size(), group, sums, block.stride, squares);
    } else {
      sum_row_group<Term::product>(queries.data(), queries.size(), group, sums, block.stride, squares);
    }
  }
}

/// Sets the errors, and turns `row_scales` into what a row's sums are multiplied by: NaN if they cannot be trusted.
void scale_rows(Metric metric, std::size_t count, FloatBlock& block) {
  const FloatTag d;
  const hn::RebindToUnsigned<FloatTag> bits;
  const Floats untrusted = splat(std::numeric_limits<float>::quiet_NaN());
  for (std::size_t i = 0; i < count; i += kFloats) {
    Floats scale = splat(-1);
    Floats error = hn::Zero(d);
    if (metric != Metric::euclidean) {
      const Floats squares = load_floats(&block.row_scales[i]);
      const auto finite = hn::IsFinite(squares);
      if (metric == Metric::dot) {
        scale = hn::IfThenElse(finite, splat(1), untrusted);
        error = hn::IfThenElseZero(finite, hn::Sqrt(hn::Add(squares, splat(kLeastFloatSquares))));
      } else {
        const auto trusted = hn::And(finite, hn::Ge(squares, splat(kLeastFloatSquares)));
        scale = hn::IfThenElse(trusted, hn::Div(splat(1), hn::Sqrt(squares)), untrusted);
      }
    }
    hn::Store(scale, d, &block.row_scales[i]);
    hn::Store(hn::BitCast(bits, error), bits, &block.errors[i]);
  }
}

}  // namespace

void estimate(const Scoring& scoring, std::span<const float* const> queries, Range rows, FloatBlock& block) {
  const std::size_t count = rows.size();
  const std::size_t padded = round_up(count, kStripRows);
  sum_pairs(scoring, queries, rows, block);
  std::fill(&block.row_scales[count], &block.row_scales[padded], 1.0F);
  scale_rows(scoring.metric, padded, block);
  for (std::size_t q = 0; q < queries.size(); ++q) {
    float* estimates = &block.estimates[q * block.stride];
    for (std::size_t i = 0; i < count; i += kFloats) {
      const Floats scaled = hn::Mul(load_floats(estimates + i), load_floats(&block.row_scales[i]));
      hn::Store(hn::IfThenElse(hn::IsFinite(scaled), scaled, splat(kInfinity)), FloatTag(), estimates + i);
    }
    std::fill(estimates + count, estimates + padded, -kInfinity);
  }
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwise {

HWY_EXPORT(estimate);

void estimate_in_floats(const Scoring& scoring, std::span<const float* const> queries, Range rows, FloatBlock& block) {
  HWY_DYNAMIC_DISPATCH(estimate)(scoring, queries, rows, block);
}

}  // namespace nearwise
#endif
