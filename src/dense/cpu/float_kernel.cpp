#include "dense/cpu/float_kernel.hpp"

#include <algorithm>

#include "core/rows.hpp"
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

/// Leaves each row's sum of squares in `row_scales`, but for Euclidean.
void sum_pairs(std::span<const float* const> queries, FloatBlock& block) {
  const Rows rows{block.rows};
  const std::size_t row_bytes = rows.columns * sizeof(float);
  const std::size_t rows_per_line = std::max<std::size_t>(1, kCacheLine / row_bytes);
  const std::size_t rows_ahead = std::max(kRowGroup, 8192 / row_bytes);
  for (std::size_t first = 0; first < rows.rows; first += kRowGroup) {
    for (std::size_t r = first + rows_ahead; r < std::min(first + rows_ahead + kRowGroup, rows.rows);
         r += rows_per_line) {
      rows.prefetch(r);
    }
    RowGroup<float> group;
    group.count = kRowGroup;
    group.columns = rows.columns;
    HWY_UNROLL(8)
    for (std::size_t r = 0; r < kRowGroup; ++r) {
      group.rows[r] = reinterpret_cast<const float*>(rows.row(std::min(first + r, rows.rows - 1)));
    }
    float* sums = &block.estimates[first];
    float* squares = &block.row_scales[first];
    if (block.measure == Metric::euclidean) {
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

void round_row(const double* values, std::size_t padded_columns, double factor, float* out) {
  for (std::size_t i = 0; i < padded_columns; ++i) out[i] = static_cast<float>(values[i] * factor);
}

void estimate(std::span<const float* const> queries, FloatBlock& block) {
  const std::size_t count = block.rows.rows;
  const std::size_t padded = round_up(count, kStripRows);
  sum_pairs(queries, block);
  std::fill(&block.row_scales[count], &block.row_scales[padded], 1.0F);
  scale_rows(block.measure, padded, block);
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
HWY_EXPORT(round_row);

void estimate_in_floats(std::span<const float* const> queries, FloatBlock& block) {
  HWY_DYNAMIC_DISPATCH(estimate)(queries, block);
}

void round_to_floats(const double* values, std::size_t padded_columns, double factor, float* out) {
  HWY_DYNAMIC_DISPATCH(round_row)(values, padded_columns, factor, out);
}

}  // namespace nearwise
#endif
