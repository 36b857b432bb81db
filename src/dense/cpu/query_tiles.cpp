#include "dense/cpu/query_tiles.hpp"

namespace nearwise {

void QueryTiles::assign(Encoder& encoder, std::span<const Seeker> seekers) {
  resize(seekers.size());
  for (std::size_t first = 0; first < seekers.size(); first += kStripRows) {
    const Range some{first, std::min(first + kStripRows, seekers.size())};
    PreparedRow queries[kStripRows];
    for (std::size_t i = 0; i < some.size(); ++i) queries[i] = seekers[first + i].query;
    encoder.encode_queries({queries, some.size()}, kernel_.largest_query_code, strip_.data(), &terms_[first]);
    pack(strip_.data(), some);
  }
}

void QueryTiles::assign(Encoder& encoder, const Rows& items, const Codes& codes, Range rows) {
  resize(rows.size());
  for (std::size_t first = 0; first < rows.size(); first += kStripRows) {
    const Range some = rows.piece(first / kStripRows, kStripRows);
    const std::uint32_t* strip = codes.strips(some.begin);
    if (kernel_.largest_query_code < kLargestCode) {
      encoder.encode_rows(items, some, strip_.data(), kernel_.largest_query_code);
      strip = strip_.data();
    }
    for (std::size_t i = 0; i < some.size(); ++i) terms_[first + i] = {layout_.terms(strip, i), frame_.exponent};
    pack(strip, {first, first + some.size()});
  }
}

void QueryTiles::resize(std::size_t queries) {
  codes_.grow(round_up(queries, kernel_.tile_queries) * layout_.quads);
  terms_.resize(queries);
  code_sums_.resize(queries);
  weights_.resize(queries);
}

/// Moves the strip's first rows into the places of the queries, whose terms must be set.
void QueryTiles::pack(const std::uint32_t* strip, Range queries) {
  const std::size_t quads = layout_.quads;
  const std::size_t width = kernel_.tile_queries;
  std::uint32_t sums[kStripRows] = {};
  for (const std::uint32_t* line = strip; line < strip + quads * kStripRows; line += kStripRows) {
    for (std::size_t i = 0; i < round_up(queries.size(), 4); ++i) {
      const std::uint32_t pairs = (line[i] & 0x00FF00FFU) + (line[i] >> 8U & 0x00FF00FFU);
      sums[i] += (pairs & 0xFFFFU) + (pairs >> 16U);
    }
  }
  for (std::size_t i = 0, query = queries.begin; i < queries.size(); ++i, ++query) {
    std::uint32_t* codes = &codes_[query / width * width * quads + query % width];
    for (std::size_t quad = 0; quad < quads; ++quad) codes[quad * width] = strip[quad * kStripRows + i] ^ kQuadBias;
    code_sums_[query] = static_cast<std::int32_t>(sums[i] - kRowBias * kQuadColumns * quads);
    weights_[query] = weight_of(frame_, terms_[query]);
  }
}

}  // namespace nearwise
