#include "dense/encode.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dense/encode.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/pair_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nearwise::HWY_NAMESPACE {
namespace {

/// The least bfloat16 that is at least `value`, in the high half of a word.
HWY_INLINE std::uint32_t bfloat16_above(float value) {
  return (std::bit_cast<std::uint32_t>(value) + 0xFFFFU) & 0xFFFF0000U;
}

/// What rounding one row to codes gave.
struct Rounding {
  float step = kTiny;
  float lost_squares = kInfinity;  ///< Stays infinite for a wild row.
  std::int32_t code_squares = 0;
  std::int32_t code_sum = 0;
};

HWY_INLINE float largest_size(const float* values, std::size_t length) {
  const hn::ScalableTag<float> d;
  auto most = hn::Zero(d);
  for (std::size_t i = 0; i < length; i += hn::Lanes(d)) most = hn::Max(most, hn::Abs(hn::Load(d, values + i)));
  return hn::GetLane(hn::MaxOfLanes(d, most));
}

/// Writes each code plus `kBias` as a byte.
template <int kBias>
HWY_INLINE Rounding round_row(const float* values, std::size_t length, float largest, int largest_code,
                              std::uint32_t* codes) {
  auto* bytes = reinterpret_cast<std::uint8_t*>(codes);
  if (largest > kWild) {
    std::fill_n(bytes, length, kBias);
    return {};
  }
  const hn::ScalableTag<float> df;
  const hn::RebindToSigned<decltype(df)> di;
  const hn::RebindToUnsigned<decltype(df)> du;
  const hn::Rebind<std::uint8_t, decltype(df)> d8;
  const float step = std::bit_cast<float>(bfloat16_above(std::max(largest / static_cast<float>(largest_code), kTiny)));
  const auto per_step = hn::Set(df, 1 / step);
  // Near 1.5 * 2^23 a float32 holds whole numbers only: adding it rounds, and leaves the code in the low byte.
  const auto rounder = hn::Set(df, 0x1.8p23F + kBias);
  auto lost_squares = hn::Zero(df);
  auto code_squares = hn::Zero(di);
  auto code_sum = hn::Zero(di);
  for (std::size_t i = 0; i < length; i += hn::Lanes(df)) {
    const auto value = hn::Load(df, values + i);
    const auto shifted = hn::MulAdd(value, per_step, rounder);
    const auto lost = hn::NegMulAdd(hn::Sub(shifted, rounder), hn::Set(df, step), value);
    const auto code = hn::Sub(hn::BitCast(di, shifted), hn::BitCast(di, rounder));
    lost_squares = hn::MulAdd(lost, lost, lost_squares);
    code_squares = hn::Add(code_squares, hn::Mul(code, code));
    code_sum = hn::Add(code_sum, code);
    hn::StoreU(hn::TruncateTo(d8, hn::BitCast(du, shifted)), d8, bytes + i);
  }
  return {step, hn::GetLane(hn::SumOfLanes(df, lost_squares)), hn::GetLane(hn::SumOfLanes(di, code_squares)),
          hn::GetLane(hn::SumOfLanes(di, code_sum))};
}

HWY_INLINE RowTerms terms_of(const Frame& frame, const Rounding& rounding, bool zero_row) {
  const std::uint32_t step_bits = std::bit_cast<std::uint32_t>(rounding.step) >> 16U;
  if (rounding.lost_squares == kInfinity) return {kInfinity, step_bits};

  const double squares = double{rounding.step} * rounding.step * rounding.code_squares;
  const double length = std::sqrt(squares);
  const double summing_error = static_cast<double>(frame.columns + 8) * 0x1p-23;
  const double lost = std::sqrt(rounding.lost_squares * (1 + summing_error));
  // Beside what the codes lost: rounding to float32, underflow, and normalising.
  const double error = lost + kSlack * (length + lost) + kTiny + canonical_error(frame.columns);

  RowTerms terms{0, bfloat16_above(static_cast<float>(error)) | step_bits};
  if (frame.metric == Metric::dot) {
    terms.offset = static_cast<float>(length * (1 + kSlack));
  } else {
    // A zero row scores 0, as if it were a unit vector along an axis of its own.
    const double all_squares = squares + (zero_row && is_angular(frame.metric) ? 1 : 0);
    const double error_squared = double{terms.error()} * terms.error();
    terms.offset = static_cast<float>((error_squared - all_squares) / 2 + kSlack * (error_squared + all_squares));
  }
  return terms;
}

}  // namespace

void embed(const Frame& frame, const PreparedRow& row, float* out) {
  const Lanes<double>::Tag d;
  const hn::Rebind<float, decltype(d)> df;
  const auto factor = hn::Set(d, normaliser(frame.metric, row));
  const auto scale = hn::Set(d, frame.scale);
  const double* values = row.values;
  const double* centre = frame.centre.data();
  for (std::size_t i = 0, length = frame.centre.size(); i < length; i += hn::Lanes(d)) {
    const auto centred = hn::MulSub(hn::LoadU(d, values + i), factor, hn::LoadU(d, centre + i));
    hn::StoreU(hn::DemoteTo(df, hn::Mul(centred, scale)), df, out + i);
  }
}

void encode_strip(const Frame& frame, const Rows& items, Range rows, Encoder::Scratch& scratch, std::uint32_t* strip) {
  const StripLayout layout(frame.columns);
  const std::size_t length = frame.centre.size();
  const std::size_t words = length / kQuadColumns;
  if (rows.size() < kStripRows) {
    std::fill_n(strip, layout.words(), 0);
    std::fill_n(strip + layout.offsets_at(), kStripRows, std::bit_cast<std::uint32_t>(-kInfinity));
  }
  // Each stage ends in a long chain of dependent steps. Taking a group of rows through it lets those overlap.
  for (std::size_t first = 0; first < rows.size(); first += kRowGroup) {
    const std::size_t count = std::min(kRowGroup, rows.size() - first);
    PreparedRow prepared[kRowGroup];
    float largest[kRowGroup];
    Rounding rounding[kRowGroup];
    for (std::size_t r = 0; r < count; ++r) {
      prepared[r] = prepare_row(items, frame.metric, rows.begin + first + r, &scratch.prepared[r * length]);
    }
    for (std::size_t r = 0; r < count; ++r) embed(frame, prepared[r], &scratch.embedded[r * length]);
    for (std::size_t r = 0; r < count; ++r) largest[r] = largest_size(&scratch.embedded[r * length], length);
    for (std::size_t r = 0; r < count; ++r) {
      items.prefetch(std::min(rows.begin + first + kRowGroup + r, items.rows - 1));
      rounding[r] = round_row<kRowBias>(&scratch.embedded[r * length], length, largest[r], kLargestCode,
                                        &scratch.codes[r * words]);
    }
    for (std::size_t r = 0; r < count; ++r) {
      const RowTerms terms = terms_of(frame, rounding[r], prepared[r].squares == 0);
      const std::uint32_t* codes = &scratch.codes[r * words];
      std::uint32_t* column = strip + first + r;
      HWY_UNROLL(4)
      for (std::size_t quad = 0; quad < layout.quads; ++quad) column[quad * kStripRows] = codes[quad];
      column[layout.offsets_at()] = std::bit_cast<std::uint32_t>(terms.offset);
      column[layout.scales_at()] = terms.scales;
    }
  }
}

QueryTerms encode_one(const Frame& frame, const PreparedRow& query, int largest_code, bool as_item,
                      Encoder::Scratch& scratch) {
  const std::size_t length = frame.centre.size();
  float* embedded = scratch.embedded.data();
  QueryTerms terms;
  if (frame.metric == Metric::dot && !as_item) {
    double* scaled = scratch.prepared.data();
    std::copy_n(query.values, length, scaled);
    terms.exponent = -rescale_row(scaled, length);
    std::copy_n(scaled, length, embedded);
    if (frame.centred) {
      double* sizes = scaled + length;
      double* centre = sizes + length;
      for (std::size_t i = 0; i < length; ++i) centre[i] = frame.centre[i] * frame.scale;
      for (std::size_t i = 0; i < length; ++i) sizes[i] = std::copysign(scaled[i], centre[i]);
      terms.centre_product =
          dot_product(scaled, centre, length) + 2 * canonical_error(frame.columns) * dot_product(sizes, centre, length);
    }
  } else {
    embed(frame, query, embedded);
    terms.exponent = frame.exponent;
  }
  const Rounding rounding =
      round_row<0>(embedded, length, largest_size(embedded, length), largest_code, scratch.codes.data());
  static_cast<RowTerms&>(terms) = terms_of(frame, rounding, query.squares == 0);
  terms.code_sum = rounding.code_sum;
  return terms;
}

}  // namespace nearwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearwise {

HWY_EXPORT(embed);
HWY_EXPORT(encode_strip);
HWY_EXPORT(encode_one);

void embed_row(const Frame& frame, const PreparedRow& row, float* out) { HWY_DYNAMIC_DISPATCH(embed)(frame, row, out); }

Encoder::Encoder(const Frame& frame) : frame_(frame) {
  const std::size_t values = HWY_NAMESPACE::kRowGroup * frame.centre.size();
  scratch_ = {Buffer<double>(values), Buffer<float>(values), Buffer<std::uint32_t>(values / kQuadColumns)};
}

void Encoder::encode_rows(const Rows& items, Range rows, std::uint32_t* strips) {
  const std::size_t words = StripLayout(frame_.columns).words();
  for (std::size_t strip = 0; strip * kStripRows < rows.size(); ++strip) {
    HWY_DYNAMIC_DISPATCH(encode_strip)(frame_, items, rows.piece(strip, kStripRows), scratch_, strips + strip * words);
  }
}

QueryTerms Encoder::encode_query(const PreparedRow& query, int largest_code, bool as_item, std::uint32_t* codes,
                                 std::size_t stride) {
  const QueryTerms terms = HWY_DYNAMIC_DISPATCH(encode_one)(frame_, query, largest_code, as_item, scratch_);
  const std::size_t quads = StripLayout(frame_.columns).quads;
  for (std::size_t quad = 0; quad < quads; ++quad) codes[quad * stride] = scratch_.codes[quad];
  return terms;
}

}  // namespace nearwise
#endif
