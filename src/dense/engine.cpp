#include "dense/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/float_environment.hpp"
#include "core/instruction_set.hpp"
#include "dense/cpu/routes.hpp"
#include "dense/planner.hpp"
#include "nearwise/errors.hpp"

namespace nearwise {
namespace {

bool is_whole_join(const Search& search, const QueryList& queries) {
  return search.queries.stored && search.queries.chosen.empty() && queries.size() == search.queries.size();
}

QueryList take_tree(Search& search, const Aids& aids, const QueryList& queries) {
  if (aids.tree) return aids.tree->search(search, is_whole_join(search, queries) ? aids.tree->order() : queries);

  // To bound its memory, a tree made for one search takes the rows in slabs.
  constexpr std::size_t kMostBytes = std::size_t{160} << 20;
  const Rows& items = search.scoring.items;
  const std::size_t slab_rows =
      ceil_div(items.rows, ceil_div(items.rows * Tree::building_bytes(items.columns), kMostBytes));
  const Frame frame = fit_frame(search.scoring);
  QueryList open = queries;
  QueryList gave_up;
  for (std::size_t slab = 0; slab * slab_rows < items.rows && !open.empty(); ++slab) {
    const QueryList left =
        Tree(frame, items, Range{0, items.rows}.piece(slab, slab_rows), search.work).search(search, open);
    std::erase_if(open, [&](RowNumber query) { return std::ranges::binary_search(left, query); });
    gave_up.insert(gave_up.end(), left.begin(), left.end());
  }
  return gave_up;
}

QueryList take_codes(Search& search, const Aids& aids, const QueryList& queries) {
  const Rows& items = search.scoring.items;
  std::optional<Codes> own;
  if (!aids.codes) {
    // Each thread would encode all rows again, unless the batch is small enough for threads to share the rows.
    constexpr std::size_t kMostBytes = std::size_t{96} << 20;
    const bool threads_share_rows = queries.size() <= 512 && items.rows > 1024;
    const bool encode_once = !threads_share_rows && items.rows * StripLayout(items.columns).row_bytes() <= kMostBytes;
    if (!encode_once) return scan_fresh_codes(search, fit_frame(search.scoring), queries);
    own.emplace(fit_frame(search.scoring), items, search.work);
  }
  const Codes& codes = aids.codes ? *aids.codes : own.value();
  if (is_whole_join(search, queries) && joins_in_pairs(search, codes.frame())) return join_codes(search, codes);
  return scan_codes(search, codes, queries, {0, items.rows});
}

/// Returns the queries that the route gave up on.
QueryList take(Route route, Search& search, const Aids& aids, const QueryList& queries) {
  switch (route) {
    case Route::tree: return take_tree(search, aids, queries);
    case Route::codes: return take_codes(search, aids, queries);
    case Route::floats: return scan_floats(search, queries);
    default: scan_directly(search, queries); return {};
  }
}

/// Passes the queries from route to route until none is left.
class Relay {
 public:
  Relay(Search& search, const Aids& aids)
      : search_(search),
        aids_(aids),
        queries_(list_of({0, search.queries.size()})),
        shape_(shape_of(search, queries_.size())) {
    shape_.has_codes = aids.codes.has_value();
    shape_.has_tree = aids.tree.has_value();
  }

  void run(Route forced) {
    Route earliest = forced == Route::automatic ? Route::tree : forced;
    if (earliest != Route::direct && forced != Route::tree) earliest = try_device(earliest);
    for (bool obey = earliest == forced; !queries_.empty(); obey = false) {
      const Route route = obey ? first_possible_route(shape_, earliest) : fastest_route(shape_, earliest);
      search_.work.expect(queries_.size() * shape_.rows);
      hand_on(route, "cpu", take(route, search_, aids_, queries_));
      earliest = route_after(route);
    }
  }

 private:
  /// Returns the earliest route that the CPU need try.
  Route try_device(Route earliest) {
    const auto offload = aids_.placement.choose(search_, shape_, aids_.codes ? &*aids_.codes : nullptr);
    if (!offload) return earliest;
    QueryList unbounded;
    const auto attempt = [&](Route route, double patience) {
      std::optional<Unanswered> left = offload->search(search_, route, queries_, patience);
      if (!left) return false;
      unbounded.insert(unbounded.end(), left->unbounded.begin(), left->unbounded.end());
      hand_on(route, offload->name(), std::move(left->badly_pruned), left->unbounded.size());
      // A tree owes nothing to the screens, and may serve what they could not.
      if (!shape_.has_tree) earliest = route_after(route);
      return true;
    };
    try {
      constexpr double kEndless = std::numeric_limits<double>::infinity();
      const bool floats_first = (earliest == Route::tree ? offloaded_route(shape_) : earliest) == Route::floats;
      if (!(floats_first && attempt(Route::floats, kEndless)) && attempt(Route::codes, kEndless) && !queries_.empty()) {
        // Points take long to upload and stay for good, which a few stray queries do not justify.
        const double on_cpu = time_of(Route::floats, shape_);
        attempt(Route::floats, 2e7 + on_cpu / static_cast<double>(search_.work.threads_for(on_cpu)));
      }
    } catch (const DeviceError&) {
      if (aids_.placement.named()) throw;
      aids_.placement.abandon();
    }
    queries_.insert(queries_.end(), unbounded.begin(), unbounded.end());
    shape_.queries = queries_.size();
    forget_rows();
    return earliest;
  }

  void hand_on(Route route, const std::string& device, QueryList left, std::size_t set_aside = 0) {
    Report& report = search_.result.report;
    if (report.devices.empty() || report.devices.back() != device) report.devices.push_back(device);
    const std::size_t answered = queries_.size() - left.size() - set_aside;
    if (answered > most_answered_) {
      most_answered_ = answered;
      report.route = route;
    }
    queries_ = std::move(left);
    shape_.queries = queries_.size();
    forget_rows();
  }

  /// The next route meets the same rows again, so only the floor carries over.
  void forget_rows() {
    for (const RowNumber query : queries_) search_.best_of(query).reset(search_.best_of(query).floor());
  }

  Search& search_;
  const Aids& aids_;
  QueryList queries_;
  Shape shape_;
  std::size_t most_answered_ = 0;
};

/// Turns each query's heap of keys into its list of scores.
void finish(Search& search) {
  Neighbours& result = search.result;
  constexpr std::size_t kHitsPerStep = 2048;
  const std::size_t threads = search.work.threads_for(20.0 * static_cast<double>(result.scores.size()));
  search.work.for_pieces(threads, {0, result.queries}, ceil_div(kHitsPerStep, result.k), [&](std::size_t, Range some) {
    for (std::size_t query = some.begin; query < some.end; ++query) search.best_of(query).sort();
    for (std::size_t hit = some.begin * result.k; hit < some.end * result.k; ++hit) {
      result.scores[hit] = score_of_key(search.scoring.metric, result.scores[hit]);
      if (std::isfinite(result.scores[hit])) continue;
      throw InputError(fmt::format("the {} score of query {} and item {} is beyond the range of float64",
                                   name_of(search.scoring.metric), hit / result.k, result.ids[hit]));
    }
  });
}

template <class T>
void fill_new(std::vector<T>& values, std::size_t size, T value, Work& work) {
  constexpr std::size_t kValuesPerStep = std::size_t{1} << 20;
  values.reserve(size);
  prefer_huge_pages(values.data(), size * sizeof(T));
  for (; values.size() + kValuesPerStep < size; work.check()) values.resize(values.size() + kValuesPerStep, value);
  values.resize(size, value);
}

Neighbours empty_lists(std::size_t queries, std::size_t k, Work& work) {
  Neighbours result;
  result.queries = queries;
  result.k = k;
  constexpr double kHitBytes = sizeof(double) + sizeof(std::int64_t);
  require_memory(static_cast<double>(queries) * static_cast<double>(k) * kHitBytes, "the result");
  fill_new(result.scores, queries * k, TopK::kNoFloor, work);
  fill_new(result.ids, queries * k, TopK::kNoRow, work);
  return result;
}

}  // namespace

void check_values(const Rows& rows, Work& work) {
  if (rows.checked || rows.rows == 0) return;
  constexpr std::size_t kValuesPerStep = std::size_t{1} << 18;
  const std::size_t length = rows.padded_columns();
  const std::size_t threads = work.threads_for(0.2 * static_cast<double>(rows.rows * length));
  work.for_pieces(threads, {0, rows.rows}, ceil_div(kValuesPerStep, length), [&](std::size_t /*job*/, Range some) {
    const Buffer<double> values(length);
    for (std::size_t row = some.begin; row < some.end; ++row) prepare_row(rows, Metric::dot, row, values.data());
  });
}

Neighbours search_dense(const Rows& items, const Aids& aids, const Queries& queries, std::int64_t k,
                        const Options& options, const Progress& progress) {
  if (k < 1) throw InputError(fmt::format("k must be at least 1, but is {}", k));
  // Only a matrix without rows can have no columns, and then its width says nothing.
  if (queries.rows.columns != items.columns && queries.rows.columns != 0 && items.columns != 0) {
    throw InputError(
        fmt::format("the queries have {} columns, but the items have {}", queries.rows.columns, items.columns));
  }
  instruction_set();
  const StandardFloats floats;
  Work work(options.threads, progress);
  const std::size_t eligible = items.rows - (queries.stored && items.rows > 0 ? 1 : 0);
  Neighbours result = empty_lists(queries.size(), std::min(static_cast<std::size_t>(k), eligible), work);
  Report& report = result.report;

  if (result.scores.empty()) {
    check_values(items, work);
    check_values(queries.rows, work);
    report.devices.emplace_back("cpu");
  } else {
    const bool tiny_values = items.type == Type::float64 || queries.rows.type == Type::float64;
    Search search{{items, options.metric, tiny_values}, queries, result, work};
    Relay(search, aids).run(options.route);
    finish(search);
    const double pairs = static_cast<double>(result.queries) * static_cast<double>(items.rows);
    report.refined = std::min(1.0, static_cast<double>(search.refined) / pairs);
  }
  report.instruction_set = instruction_set().name;
  report.threads = static_cast<int>(work.threads_used());
  return result;
}

}  // namespace nearwise
