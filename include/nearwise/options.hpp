// What a search measures, and where it runs.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "nearwise/export.hpp"

namespace nearwise {

enum class Metric : std::uint8_t {
  cosine,     ///< q.x / sqrt(q.q * x.x), within [-1, 1]. High is best; a zero row scores 0.
  dot,        ///< q.x. High is best.
  pearson,    ///< The cosine of the rows minus their own means. High is best; a constant row scores 0.
  euclidean,  ///< sqrt(sum (q - x)^2). Low is best.
};

/// How rows are ruled out. The route changes the speed, never the answer.
enum class Route : std::uint8_t {
  automatic,  ///< The planner chooses. Its name is "auto".
  tree,       ///< A k-d tree, in few dimensions.
  codes,      ///< A bounded screen over 8-bit codes.
  floats,     ///< A bounded screen in float32.
  direct,     ///< Every pair in float64.
};

/// These ignore letter case, and throw an InputError that lists the known names.
NEARWISE_API Metric parse_metric(std::string_view name);
NEARWISE_API Route parse_route(std::string_view name);

NEARWISE_API std::string_view name_of(Metric metric) noexcept;
NEARWISE_API std::string_view name_of(Route route) noexcept;

struct Options {
  Metric metric = Metric::cosine;
  std::string device = "auto";  ///< A name from devices(), or "auto" to use a GPU only where it pays.
  int threads = 0;              ///< The most threads to use; 0 means one for each core.
  /// The route to try first. Queries that it cannot serve, or prunes badly, still move on to a later one.
  Route route = Route::automatic;
  /// The most bytes to use on a GPU; 0 means what is free. Items that do not fit stream through it.
  std::size_t device_memory = 0;
};

/// Called on the caller's thread about every 50 ms of long work, with the share done, from 0 to 1. Short work never
/// calls it. To cancel, throw: the work stops, the exception reaches the caller, and an index stays usable.
using Progress = std::function<void(double)>;

struct Device {
  std::string name;         ///< What Options::device takes, such as "cpu".
  std::string description;  ///< Such as "2 threads, avx512-vnni".
};

/// The devices that can search on this machine.
NEARWISE_API std::vector<Device> devices();

/// The CPU instruction sets that this machine can run, best first. The first is used, unless the environment variable
/// NEARWISE_ISA names another.
NEARWISE_API std::vector<std::string> instruction_sets();

NEARWISE_API std::string_view version() noexcept;

}  // namespace nearwise
