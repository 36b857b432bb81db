#include "core/prepare.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/prepare.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/pair_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace {

using Doubles = Lanes<double>;

/// Subtracts `amount` from the columns, leaving the padding zero, and returns their sum in the canonical order.
HWY_INLINE double subtract(double* values, std::size_t columns, double amount) {
  const Doubles::Tag d;
  hn::Vec<Doubles::Tag> totals[Doubles::kPasses];
  for (std::size_t pass = 0; pass < Doubles::kPasses; ++pass) {
    auto sum = hn::Zero(d);
    for (std::size_t column = pass * Doubles::kCount; column < columns; column += Doubles::kCount * Doubles::kPasses) {
      auto shifted = hn::Sub(hn::LoadU(d, values + column), hn::Set(d, amount));
      if (columns - column < Doubles::kCount) shifted = hn::IfThenElseZero(hn::FirstN(d, columns - column), shifted);
      hn::StoreU(shifted, d, values + column);
      sum = hn::Add(sum, shifted);
    }
    totals[pass] = fold_lanes<1, Doubles::kCount>(d, &sum);
  }
  return hn::GetLane(fold_passes<Doubles::kPasses>(totals));
}

HWY_INLINE PreparedRow finish_row(const Rows& rows, Metric metric, double* values) {
  if (metric == Metric::pearson) {
    // The first value goes first, or rounding in the mean would keep a constant row from centring to zero.
    const double sum = subtract(values, rows.columns, values[0]);
    subtract(values, rows.columns, sum / static_cast<double>(rows.columns));
  }
  return {values, dot_product(values, values, rows.padded_columns())};
}

bool all_finite(const double* values, std::size_t padded_columns) {
  const Doubles::Tag d;
  for (std::size_t column = 0; column < padded_columns; column += Doubles::kCount) {
    if (!hn::AllTrue(d, hn::IsFinite(hn::LoadU(d, values + column)))) return false;
  }
  return true;
}

}  // namespace

double squares(const double* values, std::size_t padded_columns) { return dot_product(values, values, padded_columns); }

double largest(const double* values, std::size_t padded_columns) {
  const Doubles::Tag d;
  auto most = hn::Zero(d);
  for (std::size_t column = 0; column < padded_columns; column += Doubles::kCount) {
    most = hn::Max(most, hn::Abs(hn::LoadU(d, values + column)));
  }
  return hn::GetLane(hn::MaxOfLanes(d, most));
}

int rescale(double* values, std::size_t padded_columns) {
  const double most = largest(values, padded_columns);
  if (most == 0) return 0;
  // Lifting a subnormal number takes a factor that float64 cannot hold, so that goes in two exact steps.
  const int exponent = std::ilogb(most);
  const int first_step = exponent < -1000 ? 100 : 0;
  const double first = std::ldexp(1.0, first_step);
  const double second = std::ldexp(1.0, -exponent - first_step);
  for (std::size_t column = 0; column < padded_columns; ++column) values[column] = values[column] * first * second;
  return exponent;
}

PreparedRow prepare(const Rows& rows, Metric metric, std::size_t row, double* out) {
  load_row(rows, row, out);
  const PreparedRow plain = finish_row(rows, metric, out);
  if (plain.squares <= kMostSquares && (plain.squares >= kLeastSquares || !is_angular(metric))) return plain;

  if (metric == Metric::pearson) load_row(rows, row, out);
  if (!all_finite(out, rows.padded_columns())) refuse_values(rows);
  if (!is_angular(metric)) return plain;
  rescale(out, rows.padded_columns());
  return finish_row(rows, metric, out);
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwise {

HWY_EXPORT(prepare);
HWY_EXPORT(squares);
HWY_EXPORT(largest);
HWY_EXPORT(rescale);

PreparedRow prepare_row(const Rows& rows, Metric metric, std::size_t row, double* out) {
  return HWY_DYNAMIC_DISPATCH(prepare)(rows, metric, row, out);
}

double squares_of_row(const double* values, std::size_t padded_columns) {
  return HWY_DYNAMIC_DISPATCH(squares)(values, padded_columns);
}

double largest_size(const double* values, std::size_t padded_columns) {
  return HWY_DYNAMIC_DISPATCH(largest)(values, padded_columns);
}

int rescale_row(double* values, std::size_t padded_columns) {
  return HWY_DYNAMIC_DISPATCH(rescale)(values, padded_columns);
}

}  // namespace nearwise
#endif
