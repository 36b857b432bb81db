#include <memory>

#include "dense/cpu/query_tiles.hpp"
#include "dense/cpu/routes.hpp"
#include "dense/planner.hpp"
#include "dense/screen.hpp"

namespace nearwise {
namespace {

/// Refining a pair takes over twelve times as long as the float screen does.
constexpr std::size_t kRefiningCost = 12;

class CodeScreen final : public Screen {
 public:
  /// Without `codes` it encodes each block itself.
  CodeScreen(Search& search, std::size_t rows, const Frame& frame, const Codes* codes)
      : Screen(search, rows, kRefiningCost), frame_(frame), codes_(codes), encoder_(frame), tiles_(frame) {}

 private:
  void prepare_group() override {
    tiles_.assign(encoder_, group());
    for (std::size_t i = 0; i < group().size(); ++i) group()[i].gave_up = tiles_.terms(i).wild();
  }

  void screen(Range block) override {
    tiles_.screen(
        strips_of(block), block, nullptr, [this](std::size_t seeker) { return gate(seeker); },
        [this](std::size_t seeker, const MarkedStrips& marked) { admit(seeker, marked); });
  }

  [[nodiscard]] Gate gate_for(std::size_t seeker, double floor) const override {
    return gate_of(frame_, tiles_.terms(seeker), floor);
  }

  const std::uint32_t* strips_of(Range block) {
    if (codes_ != nullptr) return codes_->strips(block.begin);
    fresh_.grow(ceil_div(block.size(), kStripRows) * StripLayout(frame_.columns).words());
    encoder_.encode_rows(search().scoring.items, block, fresh_.data());
    return fresh_.data();
  }

  const Frame& frame_;
  const Codes* codes_;
  Encoder encoder_;
  QueryTiles tiles_;
  Buffer<std::uint32_t> fresh_;
};

QueryList run(Search& search, const Frame& frame, const Codes* codes, std::span<const RowNumber> queries, Range rows) {
  Shape shape = shape_of(search, queries.size());
  shape.rows = rows.size();
  shape.has_codes = codes != nullptr;
  // One tile reads each block once, so the block need not fit a cache.
  const bool streams = codes != nullptr && queries.size() <= code_kernel().tile_queries;
  const ScanPlan plan{
      .make_scanner = [&] { return std::make_unique<CodeScreen>(search, rows.size(), frame, codes); },
      .nanoseconds = time_of(Route::codes, shape),
      .block_rows = streams ? kMostBlockRows : QueryTiles::block_rows(frame.columns),
      // Fetching a row's codes takes as long as screening it for 15 queries; encoding it, for 150.
      .least_group = codes != nullptr ? std::size_t{192} : 1536,
      .rows_ready = codes != nullptr,
      .bytes_per_query = Screen::bytes_per_query(search) + frame.columns,
      .scatter = true,
  };
  return scan(search, plan, queries, rows);
}

}  // namespace

QueryList scan_codes(Search& search, const Codes& codes, std::span<const RowNumber> queries, Range rows) {
  return run(search, codes.frame(), &codes, queries, rows);
}

QueryList scan_fresh_codes(Search& search, const Frame& frame, std::span<const RowNumber> queries) {
  return run(search, frame, nullptr, queries, {0, search.scoring.items.rows});
}

}  // namespace nearwise
