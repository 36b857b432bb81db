#include "dense/codes.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "dense/encode.hpp"
#include "dense/planner.hpp"

namespace nearwise {

Codes::Codes(Frame frame, const Rows& items, Work& work, const std::function<void(Range)>& before)
    : frame_(std::move(frame)) {
  const StripLayout layout(items.columns);
  words_.grow(ceil_div(items.rows, kStripRows) * layout.words());
  const std::size_t threads = work.threads_for(encoding_time(items.rows, items.columns));
  std::vector<std::optional<Encoder>> encoders(threads);

  // Threads that fault in the same huge page wait for each other, so each takes a long run, in pieces that fit a cache.
  constexpr std::size_t kRunValues = std::size_t{1} << 23;
  constexpr std::size_t kPieceValues = std::size_t{1} << 17;
  const std::size_t piece_rows = round_up(ceil_div(kPieceValues, items.columns), kStripRows);
  const std::size_t run_rows = std::min(kRunValues / items.padded_columns(), ceil_div(items.rows, 4 * threads));

  work.expect(items.rows);
  work.for_pieces(threads, {0, items.rows}, round_up(run_rows, kStripRows), [&](std::size_t job, Range run) {
    Encoder& encoder = encoders[job] ? *encoders[job] : encoders[job].emplace(frame_);
    for (std::size_t index = 0; index * piece_rows < run.size(); ++index) {
      const Range piece = run.piece(index, piece_rows);
      if (before) before(piece);
      encoder.encode_rows(items, piece, &words_[piece.begin / kStripRows * layout.words()]);
    }
    work.advance(run.size());
  });
}

}  // namespace nearwise
