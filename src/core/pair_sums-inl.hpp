// Sums over the columns for a tile of (query, row) pairs, in registers: the inner loop of the canonical score and of
// the float screen. Compiled once for each instruction set.
//
// In double the order is fixed, and is the definition of a score's bits: column j adds into lane j mod 8, without
// fused multiply-adds, and the lanes then add as ((0 + 1) + (2 + 3)) + ((4 + 5) + (6 + 7)). Narrower vectors take the
// lanes in several passes. In float any order will do.
#if defined(NEARWISE_PAIR_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARWISE_PAIR_SUMS_INL
#undef NEARWISE_PAIR_SUMS_INL
#else
#define NEARWISE_PAIR_SUMS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

enum class Term { product, squared_difference };

/// Rows go through in groups of this many.
inline constexpr std::size_t kRowGroup = 8;

template <class T>
struct Lanes {
  using Tag = hn::ScalableTag<T>;
  static constexpr std::size_t kCount = hn::MaxLanes(Tag());
  static constexpr std::size_t kPasses = std::is_same_v<T, double> ? 8 / kCount : 1;
  /// A tile's sums for one query fill at most a vector.
  static constexpr std::size_t kTileRows = std::min(kCount, kRowGroup);
  /// 3 x 8 sums, 3 queries and a row fit in 32 registers; of 16, only 8 can be spared for sums.
  static constexpr std::size_t kTileQueries = HWY_TARGET == HWY_AVX3 ? 3 : std::min<std::size_t>(3, 8 / kTileRows);
};

/// Loads `count` values, which may be fewer than a vector or none, and zeros after them. Reads nothing beyond them.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_first(D d, const T* from, std::size_t count) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
  T values[hn::MaxLanes(D())] = {};
  for (std::size_t i = 0; i < hn::MaxLanes(d); ++i) {
    if (i < count) values[i] = from[i];
  }
  return hn::LoadU(d, values);
#endif
}

template <bool kPartial, class D, class Stored>
HWY_INLINE hn::Vec<D> load_as(D d, const Stored* from, std::size_t count) {
  const hn::Rebind<Stored, D> stored;
  const auto values = kPartial ? load_first(stored, from, count) : hn::LoadU(stored, from);
  if constexpr (std::is_same_v<Stored, hn::TFromD<D>>) {
    return values;
  } else {
    return hn::PromoteTo(d, values);
  }
}

/// GCC would load a row again for each query, and users' rows straddle cache lines: that halves the speed.
template <class V>
HWY_INLINE void keep_in_register([[maybe_unused]] V& values) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("" : "+v"(values.raw));
#endif
}

template <Term kTerm, class V>
HWY_INLINE V add_term(V sum, V query, V row) {
  if constexpr (kTerm == Term::squared_difference) query = row = hn::Sub(query, row);
  if constexpr (std::is_same_v<hn::TFromV<V>, double>) {
    return hn::Add(sum, hn::Mul(query, row));
  } else {
    return hn::MulAdd(query, row, sum);
  }
}

/// Adds neighbouring lanes, again and again, until lane i holds the total of `sums[i]`.
template <std::size_t kVectors, std::size_t kLanesEach, class D>
HWY_INLINE hn::Vec<D> fold_lanes(D d, const hn::Vec<D>* sums) {
  if constexpr (kLanesEach == 1) {
    return sums[0];
  } else {
    constexpr std::size_t kHalf = (kVectors + 1) / 2;
    hn::Vec<D> folded[kHalf];
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < kHalf; ++i) {
      const auto low = sums[2 * i];
      const auto high = sums[std::min(2 * i + 1, kVectors - 1)];
      folded[i] = hn::Add(ConcatEven(d, high, low), ConcatOdd(d, high, low));
    }
    return fold_lanes<kHalf, kLanesEach / 2>(d, folded);
  }
}

template <std::size_t kPasses, class V>
HWY_INLINE V fold_passes(const V* passes) {
  if constexpr (kPasses == 1) {
    return passes[0];
  } else {
    return hn::Add(fold_passes<kPasses / 2>(passes), fold_passes<kPasses / 2>(passes + kPasses / 2));
  }
}

/// The pairs of `kQueries` queries and `kRows` rows. With `kSquares`, each row is also paired with itself.
template <class T, Term kTerm, std::size_t kQueries, std::size_t kRows, bool kSquares>
class PairTile {
  using L = Lanes<T>;
  using V = hn::Vec<typename L::Tag>;
  static constexpr std::size_t kLines = kQueries + (kSquares ? 1 : 0);

 public:
  /// Queries are padded with zeros; rows need not be. Writes `sums[query * stride + row]` and `squares[row]`.
  template <class Stored>
  static HWY_INLINE void run(const T* const* queries, const Stored* const* rows, std::size_t columns, T* sums,
                             std::size_t stride, T* squares) {
    const typename L::Tag d;
    V totals[kLines][L::kPasses];
    for (std::size_t pass = 0; pass < L::kPasses; ++pass) {
      V partial[kLines][kRows];
      HWY_UNROLL(32)
      for (std::size_t i = 0; i < kLines * kRows; ++i) partial[i / kRows][i % kRows] = hn::Zero(d);

      std::size_t column = pass * L::kCount;
      for (; column + L::kCount <= columns; column += L::kCount * L::kPasses) {
        add_columns<false>(queries, rows, column, L::kCount, partial);
      }
      if (column < columns) add_columns<true>(queries, rows, column, columns - column, partial);

      HWY_UNROLL(4)
      for (std::size_t line = 0; line < kLines; ++line) {
        totals[line][pass] = fold_lanes<kRows, L::kCount>(d, partial[line]);
      }
    }
    HWY_UNROLL(4)
    for (std::size_t line = 0; line < kLines; ++line) {
      store_first<kRows>(d, fold_passes<L::kPasses>(totals[line]), line < kQueries ? sums + line * stride : squares);
    }
  }

 private:
  template <bool kPartial, class Stored>
  static HWY_INLINE void add_columns(const T* const* queries, const Stored* const* rows, std::size_t column,
                                     std::size_t count, V (&partial)[kLines][kRows]) {
    const typename L::Tag d;
    V query[kQueries];
    HWY_UNROLL(4)
    for (std::size_t q = 0; q < kQueries; ++q) query[q] = hn::LoadU(d, queries[q] + column);
    HWY_UNROLL(8)
    for (std::size_t r = 0; r < kRows; ++r) {
      V row = load_as<kPartial>(d, rows[r] + column, count);
      keep_in_register(row);
      HWY_UNROLL(4)
      for (std::size_t q = 0; q < kQueries; ++q) partial[q][r] = add_term<kTerm>(partial[q][r], query[q], row);
      if constexpr (kSquares && std::is_same_v<Stored, float>) {
        // The square of a float32 is exact in double, so fusing changes no bit.
        partial[kQueries][r] = hn::MulAdd(row, row, partial[kQueries][r]);
      } else if constexpr (kSquares) {
        partial[kQueries][r] = add_term<Term::product>(partial[kQueries][r], row, row);
      }
    }
  }

  template <std::size_t kCount, class D>
  static HWY_INLINE void store_first(D d, hn::Vec<D> values, T* out) {
    if constexpr (kCount == hn::MaxLanes(D())) {
      hn::StoreU(values, d, out);
    } else {
      store_first<kCount>(hn::Half<D>(), LowerHalf(values), out);
    }
  }
};

/// Up to eight rows. The pointers past `count` must be valid too: their sums are computed or not, as is quickest.
template <class Stored>
struct RowGroup {
  const Stored* rows[kRowGroup];
  std::size_t count;
  std::size_t columns;
};

template <class T, Term kTerm, std::size_t kQueries, bool kSquares, class Stored>
HWY_NOINLINE void sum_tiles(const T* const* queries, const RowGroup<Stored>& group, T* sums, std::size_t stride,
                            T* squares) {
  const auto run = [&](auto rows) HWY_ATTR {
    for (std::size_t r = 0; r < group.count; r += rows) {
      PairTile<T, kTerm, kQueries, rows, kSquares>::run(queries, group.rows + r, group.columns, sums + r, stride,
                                                        kSquares ? squares + r : nullptr);
    }
  };
  // Refining often has few rows for a query, and on long ones a tile of two is nearly as efficient.
  if constexpr (kQueries == 1 && Lanes<T>::kTileRows > 2 && std::is_same_v<T, double>) {
    if (group.count <= (group.columns < 64 ? 2 : 6)) return run(std::integral_constant<std::size_t, 2>());
  }
  run(std::integral_constant<std::size_t, Lanes<T>::kTileRows>());
}

/// Sums `count` queries against one group of rows, which stays in the first-level cache while the queries stream by.
/// Unless `squares` is null, it receives each row's sum of squares.
template <Term kTerm, class T, class Stored>
HWY_INLINE void sum_row_group(const T* const* queries, std::size_t count, const RowGroup<Stored>& group, T* sums,
                              std::size_t stride, T* squares) {
  constexpr std::size_t kTile = Lanes<T>::kTileQueries;
  std::size_t q = 0;
  if constexpr (kTerm == Term::product) {
    if (squares != nullptr) sum_tiles<T, kTerm, 1, true>(queries + q++, group, sums, stride, squares);
  }
  for (; q + kTile <= count; q += kTile) {
    sum_tiles<T, kTerm, kTile, false>(queries + q, group, sums + q * stride, stride, squares);
  }
  if constexpr (kTile > 2) {
    for (; q + 2 <= count; q += 2)
      sum_tiles<T, kTerm, 2, false>(queries + q, group, sums + q * stride, stride, squares);
  }
  for (; q < count; ++q) sum_tiles<T, kTerm, 1, false>(queries + q, group, sums + q * stride, stride, squares);
}

/// The canonical product of two padded rows.
HWY_INLINE double dot_product(const double* left, const double* right, std::size_t padded_columns) {
  double sum = 0;
  PairTile<double, Term::product, 1, 1, false>::run(&left, &right, padded_columns, &sum, 0, nullptr);
  return sum;
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
