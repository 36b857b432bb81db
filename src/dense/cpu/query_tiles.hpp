// Coded queries, packed for the micro-kernel.
#pragma once
#include <algorithm>
#include <cstddef>
#include <vector>

#include "dense/codes.hpp"
#include "dense/cpu/code_kernel.hpp"
#include "dense/encode.hpp"
#include "dense/level.hpp"

namespace nearwise {

class QueryTiles {
 public:
  explicit QueryTiles(const Frame& frame) : frame_(frame), layout_(frame.columns) {}

  /// A block of codes this long leaves room in a second-level cache of 1 MB for queries and for rows being refined.
  static std::size_t block_rows(std::size_t columns) noexcept {
    constexpr std::size_t kBlockBytes = std::size_t{384} << 10;
    return std::min(round_up(ceil_div(kBlockBytes, StripLayout(columns).row_bytes()), kStripRows), kMostBlockRows);
  }

  void assign(Encoder& encoder, std::span<const Seeker> seekers);
  /// Takes stored items as the queries, with terms that serve as a row's too. `rows` must start at a strip.
  void assign(Encoder& encoder, const Rows& items, const Codes& codes, Range rows);

  [[nodiscard]] const QueryTerms& terms(std::size_t query) const noexcept { return terms_[query]; }
  [[nodiscard]] float weight(std::size_t query) const noexcept { return weights_[query]; }

  /// Screens `rows`, whose codes are `strips`, for all queries. Asks `gate_of(query)` just before a query's turn, and
  /// calls `on_marks(query, marked)` just after, if any strip was marked.
  template <class GateOf, class OnMarks>
  void screen(const std::uint32_t* strips, Range rows, const RowGates* row_gates, const GateOf& gate_of,
              const OnMarks& on_marks) {
    const StripBlock block{strips, ceil_div(rows.size(), kStripRows), layout_, row_gates};
    TileMarks& marks = marks_[0];
    for (std::size_t first = 0; first < terms_.size(); first += kernel_.tile_queries) {
      QueryTile tile;
      tile.count = std::min(kernel_.tile_queries, terms_.size() - first);
      tile.codes = &codes_[first * layout_.quads];
      tile.terms = &terms_[first];
      tile.code_sums = &code_sums_[first];
      tile.weights = &weights_[first];
      bool needed = row_gates != nullptr;
      for (std::size_t q = 0; q < tile.count; ++q) {
        tile.gates[q] = gate_of(first + q);
        needed |= tile.gates[q].slope != kClosedGate.slope || tile.gates[q].cut != kClosedGate.cut;
      }
      if (!needed) continue;
      kernel_.screen(tile, block, marks);
      for (std::size_t q = 0; q < tile.count; ++q) {
        if (marks.counts[q] == 0) continue;
        on_marks(first + q, MarkedStrips{marks.estimates[q], marks.strips[q], marks.counts[q], rows.begin,
                                         strips + layout_.scales_at(), layout_.words()});
      }
    }
  }

 private:
  void resize(std::size_t queries);
  void pack(const std::uint32_t* strip, Range queries);

  const Frame& frame_;
  const CodeKernel& kernel_ = code_kernel();
  StripLayout layout_;
  Buffer<std::uint32_t> strip_{layout_.words()};
  Buffer<std::uint32_t> codes_;
  std::vector<QueryTerms> terms_;
  std::vector<std::int32_t> code_sums_;
  std::vector<float> weights_;
  Buffer<TileMarks> marks_{1};
};

}  // namespace nearwise
