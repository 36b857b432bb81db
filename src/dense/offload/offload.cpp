#include "dense/offload/offload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "dense/encode.hpp"
#include "dense/offload/pass.hpp"
#include "dense/planner.hpp"
#include "nearwise/errors.hpp"

namespace nearwise {
namespace {

/// From here on so many rows pass the coded screen that reading them on the host takes longer than the scan.
constexpr std::size_t kSharpenFromColumns = 256;

std::size_t strip_bytes_of(const Rows& items) { return StripLayout(items.columns).row_bytes() * kStripRows; }

std::size_t least_budget(const Rows& items) { return std::max(8 * strip_bytes_of(items), std::size_t{1} << 20); }

MemoryPlan plan_memory(std::size_t budget, const Rows& items) {
  constexpr std::size_t kMostBatchBytes = std::size_t{160} << 20;
  constexpr std::size_t kMostSegmentBytes = std::size_t{256} << 20;
  const std::size_t strip_bytes = strip_bytes_of(items);
  MemoryPlan plan{budget, std::min(budget / 4, kMostBatchBytes), items.rows};
  const std::size_t room = budget - plan.batch_bytes;
  const std::size_t code_bytes = ceil_div(items.rows, kStripRows) * strip_bytes;
  if (code_bytes <= room) {
    plan.spare_bytes = room - code_bytes;
  } else {
    const std::size_t segment_strips = std::max<std::size_t>(1, std::min(budget / 4, kMostSegmentBytes) / strip_bytes);
    plan.segment_rows = segment_strips * kStripRows;
    plan.resident_rows = (room / strip_bytes - segment_strips) * kStripRows;
  }
  return plan;
}

/// Room for what an ordinary search lists between two tightenings. Wide rows have a looser bound, and a few queries
/// take longer stages.
std::size_t usual_capacity(const Search& search, std::size_t queries) {
  const Rows& items = search.scoring.items;
  const std::size_t wanted = 256 + (24 * search.result.k + 64) * (128 + items.columns) / 128;
  return std::min(wanted * (queries <= kFewQueries && search.result.k <= 1024 ? 8 : 1), items.rows);
}

}  // namespace

double streamed_bytes(const Search& search, std::size_t budget) {
  const Rows& items = search.scoring.items;
  if (budget == 0) return 0;
  const MemoryPlan plan = plan_memory(std::max(budget, least_budget(items)), items);
  const std::size_t queries = search.queries.size();
  const std::size_t wave = most_queries({.capacity = usual_capacity(search, queries)}, plan, items.columns);
  return static_cast<double>((items.rows - plan.resident_rows) * StripLayout(items.columns).row_bytes()) *
         static_cast<double>(ceil_div(queries, std::max<std::size_t>(wave, 1)));
}

Offload::Offload(DeviceChoice device, std::size_t budget, const Scoring& scoring, const Codes* codes, Work& work)
    : name_(device.name()),
      items_(scoring.items),
      codes_(codes),
      backend_(device.kind->open(device.number, {scoring.metric == Metric::dot, false, word(items_.columns)})) {
  backend_->acquire();
  // Allocations are rounded up, and the driver needs some room of its own.
  const std::size_t free = backend_->free_bytes() / 16 * 15;
  budget = budget == 0 ? free : std::min(budget, free);
  if (budget < least_budget(items_)) {
    throw DeviceError(fmt::format("{} is out of memory: these items need at least {} bytes there, and {} are to be had",
                                  name_, least_budget(items_), budget));
  }
  plan_ = plan_memory(budget, items_);
  if (codes_ == nullptr) codes_ = &own_codes_.emplace(fit_frame(scoring), items_, work);
  const std::size_t words = StripLayout(items_.columns).words();
  backend_->keep_codes({codes_->strips(0), ceil_div(items_.rows, kStripRows) * words},
                       ceil_div(plan_.resident_rows, kStripRows) * words);
  // Points are a luxury here, for items that are searched again and again, and may not crowd out the user's other work.
  if (items_.checked && items_.columns >= kSharpenFromColumns && point_bytes() <= plan_.spare_bytes / 4) {
    upload_points(work);
  }
}

std::size_t Offload::point_bytes() const noexcept {
  return items_.rows * (point_length(items_.columns) + 1) * sizeof(float);
}

void Offload::upload_points(Work& work) {
  try {
    backend_->reserve_points(items_.rows);
  } catch (const DeviceError&) {
    return;
  }
  constexpr std::size_t kValuesAtOnce = std::size_t{1} << 23;
  const Frame& frame = codes_->frame();
  const std::size_t length = point_length(items_.columns);
  const std::size_t rows_at_once = std::min(ceil_div(kValuesAtOnce, length), items_.rows);
  const Buffer<float> points(rows_at_once * length);
  const Buffer<float> lengths(rows_at_once);
  const std::size_t threads = work.threads_for(encoding_time(rows_at_once, items_.columns));

  for (std::size_t index = 0; index * rows_at_once < items_.rows; ++index) {
    const Range rows = Range{0, items_.rows}.piece(index, rows_at_once);
    work.for_pieces(threads, rows, ceil_div(rows.size(), 4 * threads), [&](std::size_t /*job*/, Range some) {
      const Buffer<double> values(items_.padded_columns());
      const Buffer<float> point(items_.padded_columns());
      for (std::size_t row = some.begin; row < some.end; ++row) {
        const PreparedRow item = prepare_row(items_, frame.metric, row, values.data());
        embed_row(frame, item, point.data());
        // No point has the right distance from every query to stand for a zero row, so it is always refined.
        if (is_angular(frame.metric) && item.squares == 0) point[0] = kInfinity;
        std::copy_n(point.data(), length, &points[(row - rows.begin) * length]);
        lengths[row - rows.begin] = length_above(point.data(), items_.padded_columns());
      }
    });
    backend_->put_points(rows, points.data(), lengths.data());
  }
  has_points_ = true;
}

std::optional<Unanswered> Offload::search(Search& search, Route route, std::span<const RowNumber> queries,
                                          double patience) {
  backend_->require_usable();  // Before the lock, which a forked child may inherit locked.
  std::unique_lock lock(turn_, std::defer_lock);
  if (!lock.try_lock()) {
    search.work.share(1, 1, [&](std::size_t) { return !lock.try_lock_for(std::chrono::milliseconds(10)); });
  }
  backend_->acquire();

  Pass pass{.floats = route == Route::floats, .capacity = usual_capacity(search, queries.size()), .daring = true};
  pass.sharpen = !pass.floats && has_points_ && items_.columns >= kSharpenFromColumns;
  // A small budget shortens the lists, as long as they still hold some stages' worth.
  while (most_queries(pass, plan_, items_.columns) == 0) {
    pass.capacity /= 2;
    if (pass.capacity < 8 * search.result.k + 256) return std::nullopt;
  }
  if (pass.floats && !has_points_) {
    if (point_bytes() <= plan_.spare_bytes && uploading_time(static_cast<double>(point_bytes())) <= patience) {
      upload_points(search.work);
    }
    if (!has_points_) return std::nullopt;
  }

  // Past this, the next route is quicker than refining on the host: far sooner if that route is the device's too.
  const bool floats_follow = !pass.floats && point_bytes() <= plan_.spare_bytes;
  const std::size_t most_capacity = std::max(pass.capacity, items_.rows / (floats_follow ? 64 : 8));
  Unanswered left;
  for (QueryList open(queries.begin(), queries.end()); !open.empty(); pass.daring = false) {
    search.work.expect(open.size() * items_.rows);
    const PassResult result = run_pass(search, *codes_, *backend_, plan_, pass, open);
    const std::size_t before = pass.capacity;
    if (!result.overflowed.empty()) pass.capacity = std::min(16 * before, most_capacity);
    if (most_queries(pass, plan_, items_.columns) == 0) pass.capacity = before;

    open.clear();
    const auto move_to = [](QueryList& to, const QueryList& from) { to.insert(to.end(), from.begin(), from.end()); };
    move_to(left.unbounded, result.unbounded);
    move_to(pass.daring ? open : left.badly_pruned, result.misjudged);
    move_to(pass.capacity > before ? open : left.badly_pruned, result.overflowed);
    for (const RowNumber query : open) search.best_of(query).reset(search.best_of(query).floor());
  }
  std::ranges::sort(left.badly_pruned);
  return left;
}

}  // namespace nearwise
