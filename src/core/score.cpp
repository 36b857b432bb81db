#include "core/score.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/score.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/mask_bits-inl.hpp"
#include "core/pair_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace {

using Doubles = Lanes<double>;
using Vector = hn::Vec<Doubles::Tag>;
constexpr std::size_t kStride = Scorer::kMostRows;

/// Below this, a sum of squared differences may have lost terms to underflow.
constexpr double kLeastDistanceSquared = 0x1p-900;

HWY_INLINE Vector cosine_of(Vector product, Vector query_squares, Vector row_squares) {
  const Doubles::Tag d;
  const Vector squares = hn::Mul(query_squares, row_squares);
  const Vector cosine = hn::Div(product, hn::Sqrt(squares));
  return hn::IfThenZeroElse(hn::Eq(squares, hn::Zero(d)), hn::Min(hn::Max(cosine, hn::Set(d, -1)), hn::Set(d, 1)));
}

/// The dot or Euclidean key of a pair whose plain sums overflowed, underflowed or met an invalid value.
HWY_NOINLINE double careful_key(const Scoring& scoring, PreparedRow query, std::size_t row, Buffer<double>& scratch) {
  const std::size_t length = scoring.items.padded_columns();
  scratch.grow(2 * length);
  double* values = scratch.data();
  prepare_row(scoring.items, scoring.metric, row, values);
  if (scoring.metric == Metric::dot) {
    double* scaled_query = values + length;
    std::copy_n(query.values, length, scaled_query);
    const int exponent = rescale_row(values, length) + rescale_row(scaled_query, length);
    return std::ldexp(dot_product(scaled_query, values, length), exponent);
  }
  for (std::size_t column = 0; column < length; ++column) values[column] -= query.values[column];
  const double largest = largest_size(values, length);
  if (largest == 0 || std::isinf(largest)) return -largest;
  const int exponent = rescale_row(values, length);
  return -std::ldexp(std::sqrt(dot_product(values, values, length)), exponent);
}

/// One call of Scorer::score.
class Block {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `squares_` is written before it is read
  Block(const Scoring& scoring, std::span<const PreparedRow> queries, std::span<const RowNumber> rows, double* keys,
        Buffer<double>& scratch)
      : scoring_(scoring), items_(scoring.items), queries_(queries), rows_(rows), keys_(keys), scratch_(scratch) {
    for (std::size_t q = 0; q < queries.size(); ++q) query_values_[q] = queries[q].values;
  }

  void run() {
    // For more than a few tiles of queries, converting float32 once beats converting it in each.
    const bool in_place = scoring_.metric != Metric::pearson;
    if (in_place && items_.holds<float>() && queries_.size() <= 4 * Doubles::kTileQueries) {
      sum<float, true>();
    } else if (in_place && items_.holds<double>()) {
      sum<double, true>();
    } else {
      sum<double, false>();
    }
    for (std::size_t q = 0; q < queries_.size(); ++q) {
      switch (scoring_.metric) {
        case Metric::dot: finish<Metric::dot>(q); break;
        case Metric::euclidean: finish<Metric::euclidean>(q); break;
        default: finish<Metric::cosine>(q);
      }
    }
  }

 private:
  template <class Stored, bool kInPlace>
  void sum() {
    constexpr std::size_t kAhead = 2 * kRowGroup;
    const std::size_t count = rows_.size();
    // The loads of short rows overlap by themselves.
    const std::size_t to_fetch = items_.columns > 8 ? count : 0;
    for (std::size_t i = 0; i < std::min(kAhead, to_fetch); ++i) items_.prefetch(rows_[i]);

    bool in_place = kInPlace;
    for (std::size_t first = 0; first < count; first += kRowGroup) {
      for (std::size_t at = first + kAhead; at < std::min(first + kAhead + kRowGroup, to_fetch); ++at) {
        items_.prefetch(rows_[at]);
      }
      const std::size_t size = std::min(kRowGroup, count - first);
      // Rows that need rescaling seldom come alone, so after the first the others are prepared without a try.
      if (in_place) in_place = sum_in_place<Stored>(first, size);
      if (!in_place) sum_prepared(first, size);
    }
  }

  /// Returns false if a row has to be prepared after all.
  template <class Stored>
  HWY_INLINE bool sum_in_place(std::size_t first, std::size_t size) {
    RowGroup<Stored> group;
    group.count = size;
    HWY_UNROLL(8)
    for (std::size_t r = 0; r < kRowGroup; ++r) {
      group.rows[r] = reinterpret_cast<const Stored*>(items_.row(rows_[first + std::min(r, size - 1)]));
    }
    double* squares = scoring_.metric == Metric::cosine ? squares_ + first : nullptr;
    sum_group(group, first, squares);
    // No square of a float32 underflows, so there a sum of zero is a zero row.
    constexpr double kLeast = std::is_same_v<Stored, float> ? 0 : kLeastSquares;
    bool regular = true;
    for (std::size_t r = 0; squares != nullptr && r < size; ++r)
      regular &= (squares[r] >= kLeast) & (squares[r] <= kMostSquares);
    return regular;
  }

  void sum_prepared(std::size_t first, std::size_t size) {
    const std::size_t length = items_.padded_columns();
    scratch_.grow(std::min(kRowGroup, rows_.size()) * length);
    RowGroup<double> group;
    group.count = size;
    for (std::size_t r = 0; r < kRowGroup; ++r) group.rows[r] = &scratch_[std::min(r, size - 1) * length];
    for (std::size_t r = 0; r < size; ++r) {
      squares_[first + r] = prepare_row(items_, scoring_.metric, rows_[first + r], &scratch_[r * length]).squares;
    }
    sum_group(group, first, nullptr);
  }

  template <class Stored>
  HWY_INLINE void sum_group(RowGroup<Stored>& group, std::size_t first, double* squares) {
    group.columns = items_.columns;
    if (scoring_.metric == Metric::euclidean) {
      sum_row_group<Term::squared_difference>(query_values_, queries_.size(), group, keys_ + first, kStride, squares);
    } else {
      sum_row_group<Term::product>(query_values_, queries_.size(), group, keys_ + first, kStride, squares);
    }
  }

  /// Turns one query's sums into keys.
  template <Metric kMetric>
  void finish(std::size_t q) {
    const Doubles::Tag d;
    double* keys = keys_ + q * kStride;
    for (std::size_t first = 0; first < rows_.size(); first += Doubles::kCount) {
      const auto present = hn::FirstN(d, std::min(rows_.size() - first, Doubles::kCount));
      const Vector sum = hn::IfThenElseZero(present, hn::LoadU(d, keys + first));
      auto regular = hn::IsFinite(sum);
      if constexpr (kMetric == Metric::euclidean) {
        regular = hn::And(regular, hn::Ge(sum, hn::Set(d, scoring_.tiny_values ? kLeastDistanceSquared : 0)));
        hn::StoreU(hn::Neg(hn::Sqrt(sum)), d, keys + first);
      } else if constexpr (kMetric == Metric::cosine) {
        const Vector squares = hn::IfThenElseZero(present, hn::LoadU(d, squares_ + first));
        hn::StoreU(cosine_of(sum, hn::Set(d, queries_[q].squares), squares), d, keys + first);
        continue;
      }
      for (std::uint64_t bits = bits_of(d, hn::AndNot(regular, present)); bits != 0; bits &= bits - 1) {
        const std::size_t at = first + std::countr_zero(bits);
        keys[at] = careful_key(scoring_, queries_[q], rows_[at], scratch_);
      }
    }
  }

  const Scoring& scoring_;
  const Rows& items_;
  std::span<const PreparedRow> queries_;
  std::span<const RowNumber> rows_;
  double* keys_;
  Buffer<double>& scratch_;
  const double* query_values_[Scorer::kMostQueries];
  double squares_[Scorer::kMostRows];
};

}  // namespace

void score_block(const Scoring& scoring, std::span<const PreparedRow> queries, std::span<const RowNumber> rows,
                 double* keys, Buffer<double>& scratch) {
  Block(scoring, queries, rows, keys, scratch).run();
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwise {

HWY_EXPORT(score_block);

void Scorer::score(std::span<const PreparedRow> queries, std::span<const RowNumber> rows, double* keys) {
  HWY_DYNAMIC_DISPATCH(score_block)(scoring_, queries, rows, keys, scratch_);
}

}  // namespace nearwise
#endif
