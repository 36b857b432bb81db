#include "nearwise/index.hpp"

#include <fmt/core.h>

#include "core/float_environment.hpp"
#include "core/gather.hpp"
#include "core/instruction_set.hpp"
#include "dense/engine.hpp"
#include "dense/planner.hpp"
#include "devices/host_matrix.hpp"
#include "nearwise/errors.hpp"

namespace nearwise {

Neighbours knn(const MatrixView& items, const MatrixView& queries, std::int64_t k, const Options& options,
               const Progress& progress) {
  const Aids none(options);
  const HostMatrix stored(items, "items");
  const HostMatrix asked(queries, "queries");
  return search_dense(stored.rows, none, {asked.rows}, k, options, progress);
}

struct Index::State {
  Options options;
  Buffer<std::byte> values;
  Rows items;
  Aids aids{options};

  State(const MatrixView& matrix, Options given, Work& work) : options(std::move(given)) {
    const HostMatrix host(matrix, "items");
    const Rows& source = host.rows;
    const std::size_t row_bytes = source.columns * size_of(source.type);
    require_memory(static_cast<double>(source.rows) * static_cast<double>(row_bytes + source.columns), "the index");
    values.grow(source.rows * row_bytes);
    items = {view(values.data(), source.type, source.rows, source.columns)};
    if (source.rows > 0) build(source, work);
    items.checked = true;
    if (aids.codes) aids.placement.prepare(items, *aids.codes, work);
  }

  void build(const Rows& source, Work& work) {
    const Shape shape{.rows = items.rows, .columns = items.columns, .metric = options.metric};
    // A device needs codes for either of its routes.
    const bool offloaded = aids.placement.named() && options.route != Route::tree && options.route != Route::direct;
    const Route wanted = offloaded ? Route::codes : options.route;
    const Route route = wanted == Route::automatic ? route_to_prepare(shape) : first_possible_route(shape, wanted);
    const auto copy = [&](Range rows) { copy_rows(source, rows, &values[rows.begin * items.row_stride]); };
    if (route == Route::codes) {
      Rows growing = items;
      growing.original = &source;
      aids.codes.emplace(fit_frame({source, options.metric}), growing, work, copy);
      return;
    }
    constexpr std::size_t kBytesPerStep = std::size_t{8} << 20;
    work.for_pieces(work.threads_for(0.1 * static_cast<double>(values.bytes())), {0, items.rows},
                    ceil_div(kBytesPerStep, static_cast<std::size_t>(items.row_stride)),
                    [&](std::size_t /*job*/, Range rows) { copy(rows); });
    if (route == Route::tree) {
      aids.tree.emplace(fit_frame({items, options.metric}), items, Range{0, items.rows}, work);
    } else {
      check_values(items, work);
    }
  }
};

Index::Index(const MatrixView& items, const Options& options, const Progress& progress) {
  instruction_set();
  const StandardFloats floats;
  Work work(options.threads, progress);
  state_ = std::make_unique<State>(items, options, work);
}

Index::Index(Index&& other) noexcept = default;
Index& Index::operator=(Index&& other) noexcept = default;
Index::~Index() = default;

Neighbours Index::search(const MatrixView& queries, std::int64_t k, const Progress& progress) const {
  const HostMatrix asked(queries, "queries");
  return search_dense(state_->items, state_->aids, {asked.rows}, k, state_->options, progress);
}

Neighbours Index::like(std::span<const std::int64_t> ids, std::int64_t k, const Progress& progress) const {
  if (ids.size() > kMaxRows) throw InputError(fmt::format("there are {} ids; the limit is {}", ids.size(), kMaxRows));
  for (const std::int64_t id : ids) {
    if (id >= 0 && static_cast<std::size_t>(id) < size()) continue;
    throw InputError(fmt::format("there is no item {}: the index holds {}, counted from 0", id, size()));
  }
  Queries queries{state_->items, true, ids};
  if (ids.empty()) queries.rows.rows = 0;
  return search_dense(state_->items, state_->aids, queries, k, state_->options, progress);
}

Neighbours Index::join(std::int64_t k, const Progress& progress) const {
  return search_dense(state_->items, state_->aids, {state_->items, true}, k, state_->options, progress);
}

Report Index::explain(const MatrixView& queries, std::int64_t k, const Progress& progress) const {
  return search(queries, k, progress).report;
}

std::size_t Index::size() const noexcept { return state_->items.rows; }
std::size_t Index::columns() const noexcept { return state_->items.columns; }
Metric Index::metric() const noexcept { return state_->options.metric; }

std::size_t Index::bytes() const noexcept {
  const Aids& aids = state_->aids;
  return state_->values.bytes() + (aids.codes ? aids.codes->bytes() : 0) + (aids.tree ? aids.tree->bytes() : 0);
}

}  // namespace nearwise
