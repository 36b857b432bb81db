// The self-join that multiplies each pair once. Items are cut into blocks. Each block first searches itself, which
// gives every item a floor; then every two blocks meet, and a pair that passes either item's gate is offered to both.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "dense/cpu/query_tiles.hpp"
#include "dense/cpu/routes.hpp"
#include "dense/planner.hpp"

namespace nearwise {
namespace {

/// With b items in a block, making queries of them for each meeting adds 200 / b to the work, and searching it twice
/// over adds b / n. A meeting is also one step of the work, and must stay short.
std::size_t block_size(const Search& search, std::size_t threads) {
  const auto rows = static_cast<double>(search.scoring.items.rows);
  const auto columns = static_cast<double>(search.scoring.items.padded_columns());
  const double wanted = std::max(std::sqrt(200 * rows), 64.0 * static_cast<double>(search.result.k));
  const double size = std::min(wanted, std::sqrt(1e10 / std::max(columns, 64.0)));
  // A round of meetings pairs off all blocks, and should give each thread as many.
  const std::size_t blocks = round_up(static_cast<std::size_t>(std::ceil(rows / size)), 2 * threads);
  return round_up(ceil_div(search.scoring.items.rows, blocks), kStripRows);
}

/// One thread's scratch for meetings. Nobody else may touch the two blocks' items meanwhile.
class Meeting {
 public:
  Meeting(Search& search, const Codes& codes, std::vector<std::uint8_t>& gave_up)
      : search_(search),
        codes_(codes),
        frame_(codes.frame()),
        gave_up_(gave_up),
        scorer_(search.scoring),
        encoder_(frame_),
        tiles_(frame_),
        values_(frame_.centre.size()) {}

  void run(Range queries, Range rows) {
    queries_ = queries;
    tiles_.assign(encoder_, search_.scoring.items, codes_, queries);
    query_gates_.resize(queries.size());
    for (std::size_t item = queries.begin; item < queries.end; ++item) set_query_gate(item);

    const std::size_t piece_rows =
        round_up(ceil_div(rows.size(), ceil_div(rows.size(), QueryTiles::block_rows(frame_.columns))), kStripRows);
    const RowGates row_gates{weights_.data(), slopes_.data(), cuts_.data()};
    for (std::size_t index = 0; index * piece_rows < rows.size(); ++index) {
      start_piece(rows.piece(index, piece_rows));
      tiles_.screen(
          codes_.strips(piece_.begin), piece_, &row_gates, [this](std::size_t q) { return query_gates_[q]; },
          [&](std::size_t q, const MarkedStrips& marked) { enqueue(q, marked, row_gates); });
      refine_queue();
    }
    search_.refined += std::exchange(refined_, 0);
    search_.work.advance(2 * queries.size() * rows.size());
  }

 private:
  static constexpr std::size_t kMostQueued = 64;

  struct Tally {
    std::uint32_t taken = 0;
    std::uint32_t refused = 0;
    void count(bool was_taken) { ++(was_taken ? taken : refused); }
  };

  struct Queued {
    std::size_t item;
    std::span<const RowNumber> partners;
  };

  [[nodiscard]] Gate gate(std::size_t item, const QueryTerms& terms) const {
    return gave_up_[item] != 0 ? kClosedGate : gate_of(frame_, terms, search_.best_of(item).floor());
  }

  void set_query_gate(std::size_t item) {
    query_gates_[item - queries_.begin] = gate(item, tiles_.terms(item - queries_.begin));
  }

  void set_row_gate(std::size_t place) {
    const std::size_t item = piece_.begin + place;
    const QueryTerms terms{StripLayout(frame_.columns).terms(codes_.strips(0), item), frame_.exponent};
    const Gate row_gate = gate(item, terms);
    weights_[place] = weight_of(frame_, terms);
    slopes_[place] = row_gate.slope;
    cuts_[place] = row_gate.cut;
  }

  void start_piece(Range piece) {
    piece_ = piece;
    row_tallies_.assign(piece.size(), {});
    for (std::size_t place = 0; place < piece.size(); ++place) set_row_gate(place);
    for (std::size_t place = piece.size(); place % kStripRows != 0; ++place) {
      weights_[place] = 1;
      slopes_[place] = kClosedGate.slope;
      cuts_[place] = kClosedGate.cut;
    }
  }

  /// A query has only a partner or two in a piece, and each is far away in memory. They wait here for their rows.
  void enqueue(std::size_t q, const MarkedStrips& marked, const RowGates& row_gates) {
    RowNumber* partners = &partners_[queued_];
    std::size_t count = pick_partners(marked, tiles_.terms(q), tiles_.weight(q), query_gates_[q], row_gates, partners);
    // A wild query passes even the closed gates after the last row.
    while (count > 0 && partners[count - 1] >= piece_.end) --count;
    if (count == 0) return;
    queue_.push_back({queries_.begin + q, {partners, count}});
    queued_ += count;
    search_.scoring.items.prefetch(queries_.begin + q);
    search_.best_of(queries_.begin + q).prefetch();
    for (const RowNumber row : queue_.back().partners) {
      search_.scoring.items.prefetch(row);
      search_.best_of(row).prefetch();
    }
    if (queued_ >= kMostQueued) refine_queue();
  }

  void refine_queue() {
    for (const Queued& queued : queue_) refine(queued.item, queued.partners);
    refined_ += std::exchange(queued_, 0);
    queue_.clear();
    search_.work.check();
  }

  void refine(std::size_t item, std::span<const RowNumber> partners) {
    const PreparedRow query = prepare_row(search_.scoring.items, frame_.metric, item, values_.data());
    TopK best = search_.best_of(item);
    Tally tally;
    scorer_.score_each(query, partners, [&](std::span<const RowNumber> rows, const double* keys) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        tally.count(best.offer(keys[i], rows[i]));
        offer_to_row(rows[i], keys[i], item);
      }
    });
    const bool hopeless = too_many(tally, piece_.size());
    if (hopeless) gave_up_[item] = 1;
    if (hopeless || tally.taken > 0) set_query_gate(item);
  }

  void offer_to_row(std::size_t row, double key, std::size_t item) {
    if (gave_up_[row] != 0) return;
    const std::size_t place = row - piece_.begin;
    const bool taken = search_.best_of(row).offer(key, static_cast<std::int64_t>(item));
    row_tallies_[place].count(taken);
    const bool hopeless = too_many(row_tallies_[place], queries_.size());
    if (hopeless) gave_up_[row] = 1;
    if (hopeless || taken) set_row_gate(place);
  }

  /// Offers are refused in bulk where codes cannot separate the rows, and taken in bulk where the rows are sorted.
  [[nodiscard]] bool too_many(Tally tally, std::size_t partners) const {
    return tally.refused > partners / 3 + 16 || tally.taken > partners / 32 + 3 * search_.result.k + 16;
  }

  Search& search_;
  const Codes& codes_;
  const Frame& frame_;
  std::vector<std::uint8_t>& gave_up_;
  Scorer scorer_;
  Encoder encoder_;
  QueryTiles tiles_;
  Buffer<double> values_;
  Range queries_;
  std::vector<Gate> query_gates_;
  Range piece_;
  Buffer<float> weights_{kMostBlockRows};
  Buffer<float> slopes_{kMostBlockRows};
  Buffer<float> cuts_{kMostBlockRows};
  Buffer<RowNumber> partners_{kMostQueued + kMostBlockRows};
  std::vector<Queued> queue_;
  std::size_t queued_ = 0;
  std::vector<Tally> row_tallies_;
  std::size_t refined_ = 0;
};

/// The circle method of round-robin tournaments, for an even number of blocks: the last stays, and the others turn.
std::pair<std::size_t, std::size_t> meeting_of(std::size_t round, std::size_t table, std::size_t blocks) {
  const std::size_t turning = blocks - 1;
  return {(round + table) % turning, table == 0 ? turning : (round + turning - table) % turning};
}

std::size_t threads_of(const Search& search) {
  return search.work.threads_for(time_of(Route::codes, shape_of(search, search.queries.size())));
}

}  // namespace

bool joins_in_pairs(const Search& search, const Frame& frame) {
  // For dot, queries are not centred, so with a centre the product of a pair depends on which of them asks.
  const bool symmetric = frame.metric != Metric::dot || !frame.centred;
  return symmetric && block_size(search, threads_of(search)) >= std::max<std::size_t>(32 * search.result.k, 512);
}

QueryList join_codes(Search& search, const Codes& codes) {
  const Range all{0, search.scoring.items.rows};
  const std::size_t threads = threads_of(search);
  const std::size_t size = block_size(search, threads);
  const std::size_t blocks = round_up(ceil_div(all.size(), size), 2);

  std::vector<std::uint8_t> gave_up(all.size());
  for (std::size_t index = 0; index * size < all.size(); ++index) {
    const Range block = all.piece(index, size);
    for (const RowNumber item : scan_codes(search, codes, list_of(block), block)) gave_up[item] = 1;
  }
  for (std::size_t item = 0; item < all.size(); ++item) {
    if (StripLayout(codes.frame().columns).terms(codes.strips(0), item).wild()) gave_up[item] = 1;
  }

  std::vector<std::optional<Meeting>> meetings(threads);
  for (std::size_t round = 0; round + 1 < blocks && std::ranges::find(gave_up, 0) != gave_up.end(); ++round) {
    search.work.for_pieces(threads, {0, blocks / 2}, 1, [&](std::size_t job, Range table) {
      const auto [first, second] = meeting_of(round, table.begin, blocks);
      const Range queries = all.piece(first, size);
      const Range rows = all.piece(second, size);
      if (queries.size() == 0 || rows.size() == 0) return;
      (meetings[job] ? *meetings[job] : meetings[job].emplace(search, codes, gave_up)).run(queries, rows);
    });
  }

  QueryList left;
  for (std::size_t item = 0; item < all.size(); ++item) {
    if (gave_up[item] != 0) left.push_back(static_cast<RowNumber>(item));
  }
  return left;
}

}  // namespace nearwise
