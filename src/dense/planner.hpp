// Chooses a route by the time that each should take. A wrong guess costs time, never exactness; and what no shape can
// tell, how well the data prunes, each route finds out for itself, handing on the queries that it serves badly.
#pragma once
#include <cstddef>

#include "dense/search.hpp"
#include "nearwise/options.hpp"

namespace nearwise {

struct Shape {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t queries = 0;
  std::size_t k = 0;
  Metric metric = Metric::cosine;
  bool plain_floats = false;  ///< Whether the rows can be read in place as float32.
  bool has_codes = false;
  bool has_tree = false;
};

Shape shape_of(const Search& search, std::size_t queries) noexcept;

/// In nanoseconds on one thread. A route's time includes building what it lacks.
double time_of(Route route, const Shape& shape) noexcept;
double encoding_time(std::size_t rows, std::size_t columns) noexcept;
double tree_building_time(std::size_t rows) noexcept;

/// In nanoseconds from start to end, with so many threads on the host: a search on a GPU, and getting the items there.
double offloaded_time(const Shape& shape, std::size_t threads) noexcept;
double moving_time(const Shape& shape, std::size_t threads, bool started) noexcept;
/// For bytes that cross the bus from pinned and from ordinary memory.
double streaming_time(double bytes) noexcept;
double uploading_time(double bytes) noexcept;

/// The route that a device should try first.
Route offloaded_route(const Shape& shape) noexcept;

/// Routes come in the order tree, codes, floats, direct. These choose among `earliest` and those after it.
Route first_possible_route(const Shape& shape, Route earliest) noexcept;
Route fastest_route(const Shape& shape, Route earliest) noexcept;

/// The route that an index of this shape should prepare for.
Route route_to_prepare(Shape shape) noexcept;

constexpr Route route_after(Route route) noexcept { return static_cast<Route>(static_cast<int>(route) + 1); }

}  // namespace nearwise
