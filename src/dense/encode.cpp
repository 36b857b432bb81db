#include "dense/encode.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dense/encode.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/pair_sums-inl.hpp"
#include "dense/cpu/terms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace {

using DoubleTag = Lanes<double>::Tag;
using WordTag = hn::RebindToUnsigned<FloatTag>;
using Words = hn::Vec<WordTag>;

/// Calls `take(column, values)` along a row that need not be padded, with zeros after its end.
template <class Stored, class Take>
HWY_INLINE void along_row(const Stored* values, std::size_t columns, const Take& take) {
  const DoubleTag d;
  std::size_t column = 0;
  for (; column + hn::Lanes(d) <= columns; column += hn::Lanes(d)) take(column, load_as<false>(d, values + column, 0));
  if (column < columns) take(column, load_as<true>(d, values + column, columns - column));
}

template <class Stored>
HWY_INLINE void embed_values(const Frame& frame, const Stored* values, double factor, float* out) {
  const DoubleTag d;
  const hn::Rebind<float, DoubleTag> df;
  const double* centre = frame.centre.data();
  const double scale = frame.scale;
  std::fill_n(out + frame.centre.size() - 16, 16, 0.0F);
  along_row(values, frame.columns, [=](std::size_t column, hn::Vec<DoubleTag> value) HWY_ATTR {
    const auto centred = hn::MulSub(value, hn::Set(d, factor), hn::LoadU(d, centre + column));
    hn::StoreU(hn::DemoteTo(df, hn::Mul(centred, hn::Set(d, scale))), df, out + column);
  });
}

/// Also fetches the row at `ahead`, a little at a time.
HWY_INLINE double squares_of(const float* values, std::size_t columns, const float* ahead) {
  const DoubleTag d;
  auto sum = hn::Zero(d);
  auto other = hn::Zero(d);
  along_row(values, columns, [&](std::size_t column, hn::Vec<DoubleTag> value) HWY_ATTR {
    __builtin_prefetch(ahead + column, 0, 2);
    const auto next = hn::MulAdd(value, value, other);
    other = sum;
    sum = next;
  });
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(sum, other)));
}

/// The least bfloat16 that is at least `value`, in the high half of a word.
HWY_INLINE Words bfloat16_above(Floats value) {
  const WordTag d;
  return hn::And(hn::Add(hn::BitCast(d, value), hn::Set(d, 0xFFFFU)), hn::Set(d, 0xFFFF0000U));
}

/// As many embedded rows as a vector has lanes. They are rounded side by side, a lane for each, so that no sum has to
/// cross lanes and the codes come out in the order of a strip.
class Bundle {
 public:
  Bundle(const Frame& frame, Encoder::Scratch& scratch)
      : frame_(frame), layout_(frame.columns), stride_(frame.centre.size() + 16) {
    scratch.embedded.grow(kFloats * stride_);
    values_ = scratch.embedded.data();
  }

  [[nodiscard]] float* row(std::size_t lane) const { return values_ + lane * stride_; }

  /// A zero row scores 0 by an angular metric, as if it were a unit vector along an axis of its own.
  void set_squares(std::size_t lane, double squares) {
    own_axis_[lane] = squares == 0 && is_angular(frame_.metric) ? 1 : 0;
  }

  /// Writes the first `count` rows to a strip, of which `out` is their first word, and no rows to the other lanes.
  void round(std::size_t count, int largest_code, std::uint32_t* out) {
    const FloatTag d;
    std::fill(row(count), row(kFloats), 0.0F);
    const Floats largest = transpose();
    const auto wild = hn::Gt(largest, splat(kWild));
    const Floats least_step = hn::IfThenZeroElse(wild, hn::Div(largest, splat(static_cast<float>(largest_code))));
    const Floats step = hn::BitCast(d, bfloat16_above(hn::Max(least_step, splat(kTiny))));
    const auto [lost_squares, code_squares] = write_codes(step, wild, out);

    const Floats squares = hn::Mul(hn::Mul(step, step), code_squares);
    const Floats length = hn::Sqrt(squares);
    const Floats lost = hn::Sqrt(hn::Mul(lost_squares, splat(1 + static_cast<float>(frame_.columns + 8) * 0x1p-23F)));
    // Beside what the codes lost: rounding to float32, underflow, and normalising.
    const Floats slack = splat(static_cast<float>(kSlack));
    const Floats least_error = splat(kTiny + static_cast<float>(2 * canonical_error(frame_.columns)));
    const Words scales = hn::Or(bfloat16_above(hn::Add(hn::MulAdd(hn::Add(length, lost), slack, lost), least_error)),
                                hn::ShiftRight<16>(hn::BitCast(WordTag(), step)));

    Floats offset = hn::MulAdd(length, slack, length);
    if (frame_.metric != Metric::dot) {
      const Floats error = hn::BitCast(d, scales);
      const Floats error_squared = hn::Mul(error, error);
      const Floats all_squares = hn::Add(squares, hn::LoadU(d, own_axis_));
      offset = hn::MulAdd(hn::Add(error_squared, all_squares), slack,
                          hn::Mul(hn::Sub(error_squared, all_squares), splat(0.5F)));
    }
    offset = hn::IfThenElse(hn::FirstN(d, count), hn::IfThenElse(wild, splat(kInfinity), offset), splat(-kInfinity));
    hn::Store(hn::BitCast(WordTag(), offset), WordTag(), out + layout_.offsets_at());
    hn::Store(scales, WordTag(), out + layout_.scales_at());
  }

 private:
  struct Sums {
    Floats lost_squares;
    Floats code_squares;
  };

  /// Where transpose() leaves a column.
  [[nodiscard]] float* column_at(std::size_t column) const {
    return row(column % kFloats) + column / kFloats * kFloats;
  }

  /// Dealing all values into even and odd ones, once for each halving of the lanes, transposes a square.
  template <std::size_t kLanesLeft, class V>
  static HWY_INLINE void deal(V (&square)[kFloats]) {
    if constexpr (kLanesLeft > 1) {
      V dealt[kFloats];
      HWY_UNROLL(8)
      for (std::size_t i = 0; i < kFloats / 2; ++i) {
        dealt[i] = ConcatEven(FloatTag(), square[2 * i + 1], square[2 * i]);
        dealt[i + kFloats / 2] = ConcatOdd(FloatTag(), square[2 * i + 1], square[2 * i]);
      }
      HWY_UNROLL(16)
      for (std::size_t i = 0; i < kFloats; ++i) square[i] = dealt[i];
      deal<kLanesLeft / 2>(square);
    }
  }

  /// Returns each row's largest size.
  [[nodiscard]] HWY_INLINE Floats transpose() const {
    Floats largest = splat(0);
    const std::size_t stride = stride_;
    for (float *corner = values_, *end = values_ + frame_.centre.size(); corner < end; corner += kFloats) {
      Floats square[kFloats];
      HWY_UNROLL(16)
      for (std::size_t i = 0; i < kFloats; ++i) square[i] = load_floats(corner + i * stride);
      deal<kFloats>(square);
      Floats most = splat(0);
      HWY_UNROLL(16)
      for (std::size_t i = 0; i < kFloats; ++i) {
        most = hn::Max(most, hn::Abs(square[i]));
        hn::Store(square[i], FloatTag(), corner + i * stride);
      }
      largest = hn::Max(largest, most);
    }
    return largest;
  }

  HWY_INLINE Sums write_codes(Floats step, hn::Mask<FloatTag> wild, std::uint32_t* out) const {
    const hn::RebindToSigned<FloatTag> di;
    const Floats per_step = hn::Div(splat(1), step);
    // Near 1.5 * 2^23 a float32 holds whole numbers only, so adding it rounds, and leaves the code in the low bits.
    const Floats rounder = splat(0x1.8p23F);
    Floats lost_squares = splat(0);
    auto code_squares = hn::Zero(di);
    for (std::size_t quad = 0, quads = layout_.quads; quad < quads; ++quad) {
      Floats quad_lost = splat(0);
      Words word = hn::Zero(WordTag());
      HWY_UNROLL(4)
      for (std::size_t i = kQuadColumns; i > 0; --i) {
        const Floats value = hn::IfThenZeroElse(wild, load_floats(column_at(quad * kQuadColumns + i - 1)));
        const Floats shifted = hn::MulAdd(value, per_step, rounder);
        const Floats lost = hn::NegMulAdd(hn::Sub(shifted, rounder), step, value);
        const auto code = hn::Sub(hn::BitCast(di, shifted), hn::BitCast(di, rounder));
        quad_lost = hn::MulAdd(lost, lost, quad_lost);
        code_squares = hn::Add(code_squares, hn::Mul(code, code));
        word = hn::Add(hn::ShiftLeft<8>(word), hn::BitCast(WordTag(), code));
      }
      lost_squares = hn::Add(lost_squares, quad_lost);
      hn::Store(hn::Add(word, hn::Set(WordTag(), kQuadBias)), WordTag(), out + quad * kStripRows);
    }
    return {lost_squares, hn::ConvertTo(FloatTag(), code_squares)};
  }

  const Frame& frame_;
  StripLayout layout_;
  std::size_t stride_;  // A cache line more than a row, so that wide rows do not share cache sets.
  float* values_ = nullptr;
  float own_axis_[kFloats] = {};
};

void embed_items(const Frame& frame, const Rows& items, Range rows, double* prepared, Bundle& bundle) {
  const auto ahead = [&](std::size_t lane) { return std::min(rows.begin + lane + 16, items.rows - 1); };
  if (!items.holds<float>() || frame.metric == Metric::pearson) {
    for (std::size_t lane = 0; lane < rows.size(); ++lane) {
      items.prefetch(ahead(lane), Rows::kWholeRow);
      const PreparedRow row = prepare_row(items, frame.metric, rows.begin + lane, prepared);
      embed_values(frame, row.values, normaliser(frame.metric, row.squares), bundle.row(lane));
      bundle.set_squares(lane, row.squares);
    }
    return;
  }
  // Float32 rows need no preparing. Their factors come first, so that those long chains of steps overlap.
  const auto floats = [&](std::size_t row) { return reinterpret_cast<const float*>(items.row(row)); };
  double factors[kFloats];
  for (std::size_t lane = 0; lane < rows.size(); ++lane) {
    const double squares = squares_of(floats(rows.begin + lane), items.columns, floats(ahead(lane)));
    if (!std::isfinite(squares)) refuse_values(items);
    factors[lane] = normaliser(frame.metric, squares);
    bundle.set_squares(lane, squares);
  }
  for (std::size_t lane = 0; lane < rows.size(); ++lane) {
    embed_values(frame, floats(rows.begin + lane), factors[lane], bundle.row(lane));
  }
}

/// For dot a query is not centred, and is scaled to suit itself. `scratch` holds three padded rows.
void embed_dot_query(const Frame& frame, const PreparedRow& query, double* scratch, float* out, QueryTerms& terms) {
  const std::size_t length = frame.centre.size();
  double* scaled = scratch;
  std::copy_n(query.values, length, scaled);
  terms.exponent = -rescale_row(scaled, length);
  std::copy_n(scaled, length, out);
  if (!frame.centred) return;
  double* centre = scratch + length;
  double* sizes = centre + length;
  for (std::size_t i = 0; i < length; ++i) centre[i] = frame.centre[i] * frame.scale;
  for (std::size_t i = 0; i < length; ++i) sizes[i] = std::copysign(scaled[i], centre[i]);
  terms.centre_product =
      dot_product(scaled, centre, length) + 2 * canonical_error(frame.columns) * dot_product(sizes, centre, length);
}

}  // namespace

void embed(const Frame& frame, const PreparedRow& row, float* out) {
  embed_values(frame, row.values, normaliser(frame.metric, row.squares), out);
}

float point_length_above(const float* point, std::size_t padded_columns) {
  const double length = std::sqrt(squares_of(point, padded_columns, point)) * (1 + kSlack) + kTiny;
  return static_cast<float>(std::min<double>(length, kLargestFloat));
}

void item_strip(const Frame& frame, const Rows& items, Range rows, int largest_code, Encoder::Scratch& scratch,
                std::uint32_t* strip) {
  Bundle bundle(frame, scratch);
  for (std::size_t first = 0; first < kStripRows; first += kFloats) {
    const Range some = rows.piece(first / kFloats, kFloats);
    embed_items(frame, items, some, scratch.prepared.data(), bundle);
    bundle.round(some.size(), largest_code, strip + first);
  }
}

void query_strip(const Frame& frame, std::span<const PreparedRow> queries, int largest_code, Encoder::Scratch& scratch,
                 std::uint32_t* strip, QueryTerms* terms, float* points) {
  const std::size_t length = frame.centre.size();
  Bundle bundle(frame, scratch);
  for (std::size_t first = 0; first < queries.size(); first += kFloats) {
    const std::size_t count = std::min(kFloats, queries.size() - first);
    for (std::size_t lane = 0, q = first; lane < count; ++lane, ++q) {
      terms[q] = {};
      bundle.set_squares(lane, queries[q].squares);
      if (frame.metric == Metric::dot) {
        embed_dot_query(frame, queries[q], scratch.prepared.data(), bundle.row(lane), terms[q]);
      } else {
        embed(frame, queries[q], bundle.row(lane));
      }
      if (points != nullptr) std::copy_n(bundle.row(lane), length, points + q * length);
    }
    bundle.round(count, largest_code, strip + first);
  }
  for (std::size_t q = 0; q < queries.size(); ++q) {
    static_cast<RowTerms&>(terms[q]) = StripLayout(frame.columns).terms(strip, q);
  }
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwise {

HWY_EXPORT(embed);
HWY_EXPORT(point_length_above);
HWY_EXPORT(item_strip);
HWY_EXPORT(query_strip);

void embed_row(const Frame& frame, const PreparedRow& row, float* out) { HWY_DYNAMIC_DISPATCH(embed)(frame, row, out); }

float length_above(const float* point, std::size_t padded_columns) {
  return HWY_DYNAMIC_DISPATCH(point_length_above)(point, padded_columns);
}

Encoder::Encoder(const Frame& frame) : frame_(frame) { scratch_.prepared.grow(3 * frame.centre.size()); }

void Encoder::encode_rows(const Rows& items, Range rows, std::uint32_t* strips, int largest_code) {
  const std::size_t words = StripLayout(frame_.columns).words();
  const std::size_t length = Gatherer::block_rows(items);
  for (std::size_t index = 0; index * length < rows.size(); ++index) {
    const Range block = rows.piece(index, length);
    const Rows gathered = gatherer_.gather(items, block);
    for (std::size_t strip = 0; strip * kStripRows < block.size(); ++strip, strips += words) {
      HWY_DYNAMIC_DISPATCH(item_strip)
      (frame_, gathered, block.piece(strip, kStripRows), largest_code, scratch_, strips);
    }
  }
}

void Encoder::encode_queries(std::span<const PreparedRow> queries, int largest_code, std::uint32_t* strip,
                             QueryTerms* terms, float* points) {
  HWY_DYNAMIC_DISPATCH(query_strip)(frame_, queries, largest_code, scratch_, strip, terms, points);
}

}  // namespace nearwise
#endif
