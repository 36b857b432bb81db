// The constants are nanoseconds, fitted on a Zen 5 core. Among the CPU's routes only their ratios matter.
#include "dense/planner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/instruction_set.hpp"
#include "dense/strip.hpp"
#include "dense/tree.hpp"

namespace nearwise {
namespace {

double real(std::size_t count) { return static_cast<double>(count); }

/// About log2, and far quicker: the planner runs before searches of a microsecond.
double doublings(std::size_t count) { return real(std::bit_width(count)); }

bool possible(Route route, const Shape& shape) {
  if (route == Route::tree) return shape.metric != Metric::dot && shape.columns <= Tree::kMostColumns;
  return route == Route::direct || shape.columns <= kMostCodedColumns;
}

double heap_time(const Shape& shape) { return shape.k < Offers::kLeastK ? 5 + 3 * doublings(shape.k) : 14; }

/// One query's time on the rows that pass a screen: about k at first, and half as many for each doubling of the rows.
double refining_time(const Shape& shape, double looseness) {
  const double later = doublings(shape.rows / std::max<std::size_t>(2048, 2 * shape.k));
  const double rows = std::min(real(shape.rows), (real(shape.k) * (looseness + 0.5 * later)) + 4);
  return rows * (0.07 * real(shape.columns) + heap_time(shape)) + 100 * (1 + later);
}

double converting_time(const Shape& shape) {
  if (shape.metric == Metric::pearson) return 25 + 0.2 * real(shape.columns);
  return shape.plain_floats ? 0 : 4 + 0.05 * real(shape.columns);
}

double direct_time(const Shape& shape) {
  const double pair = 1.5 + 0.033 * real(shape.columns);
  const double row = converting_time(shape) + 1 + 0.03 * real(shape.columns);
  const double offers = real(shape.k) * (0.8 + 0.7 * doublings(shape.rows / std::max<std::size_t>(256, shape.k)));
  return real(shape.rows) * (row * real(ceil_div(shape.queries, 48)) + pair * real(shape.queries)) +
         real(shape.queries) * (60 + offers * heap_time(shape));
}

double floats_time(const Shape& shape) {
  const double pair = 0.7 + 0.011 * real(shape.columns);
  const double row = converting_time(shape) + (1 + 0.02 * real(shape.columns)) * real(ceil_div(shape.queries, 24));
  return 300 + real(shape.rows) * (row + pair * real(shape.queries)) + real(shape.queries) * refining_time(shape, 1.2);
}

double codes_time(const Shape& shape) {
  const double pair = 0.04 + real(shape.columns) * (instruction_set().vnni ? 0.0028 : 0.006);
  const double reading = real(shape.rows) * 0.015 * real(shape.columns + 8);
  const double rows = shape.has_codes ? reading : 2000 + encoding_time(shape.rows + 32, shape.columns);
  const double query = encoding_time(1, shape.columns) + refining_time(shape, 1.5 + real(shape.columns) / 256);
  return 600 + rows + real(shape.queries) * (query + pair * real(shape.rows));
}

/// As on Gaussian data, where each further dimension more than doubles the leaves to visit. Unit vectors have one less.
double tree_time(const Shape& shape) {
  double walk = 80 * std::sqrt(real(shape.k));
  for (std::size_t axis = is_angular(shape.metric) ? 1 : 0; axis < shape.columns; ++axis) walk *= 2.25;
  const double query = 100 + std::min(walk, 8 * real(shape.rows)) + real(shape.k) * (15 + 9 * doublings(shape.k));
  return (shape.has_tree ? 0 : tree_building_time(shape.rows)) + real(shape.queries) * query;
}

}  // namespace

Shape shape_of(const Search& search, std::size_t queries) noexcept {
  const Rows& items = search.scoring.items;
  return {items.rows, items.columns, queries, search.result.k, search.scoring.metric, items.holds<float>()};
}

double encoding_time(std::size_t rows, std::size_t columns) noexcept { return real(rows) * (8 + 0.4 * real(columns)); }

double tree_building_time(std::size_t rows) noexcept { return 3000 + real(rows) * (45 + 6 * doublings(rows / 16)); }

// These take a third of an H100's speed, so that a lesser card is not chosen where it would lose.
double offloaded_time(const Shape& shape, std::size_t threads) noexcept {
  const double row_bytes = real(shape.columns + 8);
  const double scan = real(shape.rows) * (row_bytes * 1e-3 + real(shape.queries) * (6e-4 + row_bytes * 5e-6));
  const double host = encoding_time(2, shape.columns) + 100 + 2.5 * real(shape.k) * (30 + 0.2 * row_bytes);
  return 120'000 + scan + real(shape.queries) * host / real(std::min(threads, shape.queries));
}

double moving_time(const Shape& shape, std::size_t threads, bool started) noexcept {
  const double encoding = shape.has_codes ? 0 : 2 * encoding_time(shape.rows, shape.columns) / real(threads);
  return (started ? 2e7 : 7e8) + encoding + uploading_time(real(shape.rows) * real(shape.columns + 8));
}

double streaming_time(double bytes) noexcept { return bytes / 12; }
double uploading_time(double bytes) noexcept { return bytes / 6; }

// In one or two dimensions, neighbours are far closer than a step of the codes.
Route offloaded_route(const Shape& shape) noexcept {
  return shape.columns <= (is_angular(shape.metric) ? 3U : 2U) ? Route::floats : Route::codes;
}

double time_of(Route route, const Shape& shape) noexcept {
  switch (route) {
    case Route::tree: return tree_time(shape);
    case Route::codes: return codes_time(shape);
    case Route::floats: return floats_time(shape);
    default: return direct_time(shape);
  }
}

Route first_possible_route(const Shape& shape, Route earliest) noexcept {
  return possible(earliest, shape) ? earliest : first_possible_route(shape, route_after(earliest));
}

Route fastest_route(const Shape& shape, Route earliest) noexcept {
  Route fastest = Route::direct;
  double least = direct_time(shape);
  for (Route route = earliest; route != Route::direct; route = route_after(route)) {
    // A screen that must let a third of the rows through cannot pay.
    const double time = possible(route, shape) && 3 * shape.k < shape.rows ? time_of(route, shape) : least;
    if (time < least) {
      fastest = route;
      least = time;
    }
  }
  return fastest;
}

Route route_to_prepare(Shape shape) noexcept {
  // A modest batch with the default k, and the building paid for.
  shape.queries = 64;
  shape.k = std::min<std::size_t>(10, shape.rows);
  shape.has_codes = shape.has_tree = true;
  const bool tree_wins = possible(Route::tree, shape) && tree_time(shape) < codes_time(shape);
  return first_possible_route(shape, tree_wins ? Route::tree : Route::codes);
}

}  // namespace nearwise
