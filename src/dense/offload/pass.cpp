#include "dense/offload/pass.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "dense/encode.hpp"
#include "dense/level.hpp"
#include "dense/planner.hpp"

namespace nearwise {
namespace {

/// Tensor cores take queries in tiles of this many.
constexpr std::size_t kTileQueries = 256;

/// Long enough to fill the device, and short enough that the host's work on the first and last hardly shows.
std::size_t wave_size(const Search& search, const Pass& pass, const MemoryPlan& plan, std::size_t queries) {
  const Rows& items = search.scoring.items;
  constexpr double kMostProducts = 2e13;  // Some 50 ms, between which Ctrl-C is answered.
  const auto brief = static_cast<std::size_t>(kMostProducts / (pass.floats ? 50 : 1) /
                                              static_cast<double>(items.rows * (items.columns + 100)));
  // Streamed codes cross the bus once for each wave.
  const std::size_t even = plan.resident_rows < items.rows ? queries : std::max(ceil_div(queries, 4), 2 * kTileQueries);
  const std::size_t most = std::min(most_queries(pass, plan, items.columns), std::max(brief, kTileQueries));
  const std::size_t size = round_up(ceil_div(queries, ceil_div(queries, std::min(even, most))), kTileQueries);
  return std::min(size <= most ? size : most < kTileQueries ? most : most / kTileQueries * kTileQueries, queries);
}

class Waves {
 public:
  Waves(Search& search, const Codes& codes, Backend& backend, const MemoryPlan& plan, const Pass& pass)
      : search_(search),
        items_(search.scoring.items),
        frame_(codes.frame()),
        backend_(backend),
        plan_(plan),
        pass_(pass) {}

  PassResult run(std::span<const RowNumber> queries) {
    const std::size_t size = wave_size(search_, pass_, plan_, queries.size());
    const std::size_t count = ceil_div(queries.size(), size);
    for (std::size_t index = 0; index <= count; ++index) {
      if (index < count) {
        const Range places = Range{0, queries.size()}.piece(index, size);
        send(index % Backend::kSlots, queries.subspan(places.begin, places.size()));
      }
      if (index > 0) receive((index - 1) % Backend::kSlots);
    }
    return std::move(result_);
  }

 private:
  struct Wave {
    std::span<const RowNumber> queries;
    BatchMemory memory;
    std::vector<QueryTerms> terms;
  };

  void send(std::size_t slot, std::span<const RowNumber> queries) {
    Wave& wave = waves_[slot];
    wave.queries = queries;
    wave.memory =
        backend_.reserve(slot, {queries.size(), pass_.capacity, !pass_.floats, pass_.floats || pass_.sharpen});
    wave.terms.resize(queries.size());
    const std::size_t threads = search_.work.threads_for(2 * encoding_time(queries.size(), items_.columns));
    const std::size_t piece = round_up(ceil_div(queries.size(), 2 * threads), kStripRows);
    search_.work.for_pieces(threads, {0, queries.size()}, piece,
                            [&](std::size_t /*job*/, Range some) { encode(wave, some); });

    backend_.begin(slot, pass_.floats);
    const std::size_t resident = pass_.floats ? items_.rows : plan_.resident_rows;
    if (resident > 0) scan({0, resident}, queries.size());
    for (std::size_t first = resident; first < items_.rows; first += plan_.segment_rows) {
      scan({first, std::min(first + plan_.segment_rows, items_.rows)}, queries.size());
    }
    if (pass_.sharpen) {
      backend_.sharpen();
      backend_.tighten(full_rank(), caution(), true);
    }
  }

  void encode(Wave& wave, Range places) {
    constexpr std::size_t kAtOnce = 16;  // Divides a strip, and keeps wide queries in the cache.
    const std::size_t length = items_.padded_columns();
    const StripLayout layout(items_.columns);
    const Buffer<double> values(std::min(kAtOnce, places.size()) * length);
    const Buffer<float> points(wave.memory.points == nullptr ? 0 : kAtOnce * length);
    const Buffer<std::uint32_t> unused_strip(wave.memory.strips == nullptr ? layout.words() : 0);
    Encoder encoder(frame_);
    for (std::size_t first = places.begin; first < places.end; first += kAtOnce) {
      const std::size_t count = std::min(kAtOnce, places.end - first);
      std::array<Seeker, kAtOnce> seekers;
      std::array<PreparedRow, kAtOnce> rows;
      for (std::size_t i = 0; i < count; ++i) {
        search_.prefetch(wave.queries[std::min(first + i + 2, places.end - 1)]);
        seekers[i] = search_.seeker(wave.queries[first + i], &values[i * length]);
        rows[i] = seekers[i].query;
      }
      std::uint32_t* strip = wave.memory.strips == nullptr
                                 ? unused_strip.data()
                                 : wave.memory.strips + first / kStripRows * layout.words() + first % kStripRows;
      encoder.encode_queries({rows.data(), count}, kLargestCode, strip, &wave.terms[first], points.data());
      for (std::size_t i = 0, place = first; i < count; ++i, ++place) {
        const QueryTerms& terms = wave.terms[place];
        const bool unbounded = terms.wild() || seekers[i].ties_with_all(frame_.metric, length);
        QueryBound& bound = wave.memory.bounds[place];
        bound = {{terms.offset, terms.scales},
                 0,
                 unbounded ? std::nan("") : level_of(frame_, terms, seekers[i].best.floor())};
        if (wave.memory.points == nullptr) continue;
        bound.length = length_above(&points[i * length], length);
        std::copy_n(&points[i * length], point_length(items_.columns),
                    wave.memory.points + place * point_length(items_.columns));
      }
    }
  }

  [[nodiscard]] std::size_t full_rank() const { return search_.result.k + (search_.queries.stored ? 1 : 0); }

  /// Rounding errors spread over all columns, so their effect is typically the worst one over the root of that number.
  [[nodiscard]] float caution() const {
    return pass_.daring ? std::min(1.0F, 3.5F / std::sqrt(static_cast<float>(items_.columns))) : 1.0F;
  }

  /// An even sample holds its share of the top k, and hardly ever four standard deviations more.
  [[nodiscard]] std::size_t rank_after(std::size_t seen, Range segment) const {
    if (!pass_.daring || segment.size() < items_.rows) return full_rank();
    const double share = static_cast<double>(full_rank() * seen) / static_cast<double>(items_.rows);
    return std::min(full_rank(), static_cast<std::size_t>(share + 4 * std::sqrt(share) + 5));
  }

  /// Takes ever finer samples of the segment, each with the levels that the last one set.
  void scan(Range segment, std::size_t queries) {
    // A stage lists about its growth times the last rank times the bound's looseness, which is some 3.
    const bool hurried = queries <= kFewQueries && pass_.daring && pass_.capacity > 512 * (4 + full_rank() / 64);
    const std::size_t growth = hurried ? 64 : 8;
    const std::size_t least_rows = hurried ? std::min<std::size_t>(pass_.capacity / 4, 2048) : 0;
    const std::size_t strips = ceil_div(segment.size(), kStripRows);
    const auto rows_at = [&](std::size_t spacing) {
      return std::min(ceil_div(strips, spacing) * kStripRows, segment.size());
    };
    std::size_t spacing = std::bit_ceil(strips);
    while (spacing > 1 && rows_at(spacing) < least_rows + 2 * rank_after(rows_at(spacing), segment)) {
      spacing /= 2;
    }

    backend_.select(segment);
    for (std::size_t last = 0; last != 1; last = std::exchange(spacing, ceil_div(spacing, growth))) {
      const std::size_t count = ceil_div(strips, spacing) - (last == 0 ? 0 : ceil_div(strips, last));
      backend_.scan({word(spacing), word(last / spacing), word(count)},
                    segment.begin + (last == 0 ? 0 : rows_at(last)));
      const bool deliver = spacing == 1 && segment.end == items_.rows && !pass_.sharpen;
      backend_.tighten(rank_after(rows_at(spacing), segment), caution(), deliver);
    }
  }

  void receive(std::size_t slot) {
    search_.work.share(1, 1, [&](std::size_t) { return !backend_.delivered(slot); });
    const Wave& wave = waves_[slot];
    const std::size_t count = wave.queries.size();
    std::size_t listed = 0;
    for (std::size_t place = 0; place < count; ++place) {
      if (wave.memory.outcomes[place].count <= pass_.capacity) listed += wave.memory.outcomes[place].count;
    }
    const double nanoseconds =
        static_cast<double>(listed + 2 * count) * (30 + 0.2 * static_cast<double>(items_.columns));
    const std::size_t threads = search_.work.threads_for(nanoseconds);
    search_.work.for_pieces(threads, {0, count}, ceil_div(count, 4 * threads),
                            [&](std::size_t /*job*/, Range some) { refine(wave, some); });
    search_.refined += listed;
    search_.work.advance(count * items_.rows);
  }

  void refine(const Wave& wave, Range places) {
    Scorer scorer(search_.scoring);
    const Buffer<double> values(items_.padded_columns());
    const auto rows_of = [&](std::size_t place) {
      const std::size_t count = wave.memory.outcomes[place].count;
      return std::span(wave.memory.rows + place * pass_.capacity, count <= pass_.capacity ? count : 0);
    };
    for (std::size_t place = places.begin; place < places.end; ++place) {
      // Lists, queries and rows all lie far apart, so each is fetched a step before it is needed.
      if (place + 2 < places.end) __builtin_prefetch(rows_of(place + 2).data());
      if (place + 1 < places.end) {
        search_.prefetch(wave.queries[place + 1]);
        const auto next = rows_of(place + 1);
        for (const RowNumber row : next.first(std::min<std::size_t>(next.size(), 4))) items_.prefetch(row);
      }
      const RowNumber query = wave.queries[place];
      const Outcome& outcome = wave.memory.outcomes[place];
      if (std::isnan(outcome.level)) {
        note(result_.unbounded, query);
      } else if (outcome.count > pass_.capacity) {
        note(result_.overflowed, query);
      } else {
        Seeker seeker = search_.seeker(query, values.data());
        seeker.refine(scorer, rows_of(place));
        if (level_of(frame_, wave.terms[place], seeker.best.floor()) < outcome.level) note(result_.misjudged, query);
      }
    }
  }

  void note(QueryList& list, RowNumber query) {
    const std::scoped_lock lock(noting_);
    list.push_back(query);
  }

  Search& search_;
  const Rows& items_;
  const Frame& frame_;
  Backend& backend_;
  const MemoryPlan& plan_;
  const Pass& pass_;
  std::array<Wave, Backend::kSlots> waves_;
  std::mutex noting_;
  PassResult result_;
};

}  // namespace

std::size_t most_queries(const Pass& pass, const MemoryPlan& plan, std::size_t columns) noexcept {
  // Beside its list, a query has codes, a point, a bound, a gate and two counts; and the last strip of them is padded.
  const std::size_t own_bytes = 5 * round_up(columns, 32) + 64;
  const std::size_t padding = kStripRows * (round_up(columns, 32) + 32);
  return (plan.batch_bytes - padding) / (pass.capacity * sizeof(DeviceCandidate) + own_bytes);
}

PassResult run_pass(Search& search, const Codes& codes, Backend& backend, const MemoryPlan& plan, const Pass& pass,
                    std::span<const RowNumber> queries) {
  return Waves(search, codes, backend, plan, pass).run(queries);
}

}  // namespace nearwise
