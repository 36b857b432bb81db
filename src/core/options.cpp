#include "nearwise/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "nearwise/errors.hpp"

namespace nearwise {
namespace {

// Both in the order of their enumerations.
constexpr auto kMetricNames = std::to_array<std::string_view>({"cosine", "dot", "pearson", "euclidean"});
constexpr auto kRouteNames = std::to_array<std::string_view>({"auto", "tree", "codes", "floats", "direct"});

template <class Enum, std::size_t kCount>
Enum parse(std::string_view name, const std::array<std::string_view, kCount>& names, std::string_view kind) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  for (std::size_t i = 0; i < kCount; ++i) {
    if (std::ranges::equal(name, names[i], {}, lower)) return static_cast<Enum>(i);
  }
  throw InputError(fmt::format("unknown {} '{}': choose from {}", kind, name, fmt::join(names, ", ")));
}

}  // namespace

Metric parse_metric(std::string_view name) { return parse<Metric>(name, kMetricNames, "metric"); }
Route parse_route(std::string_view name) { return parse<Route>(name, kRouteNames, "route"); }

std::string_view name_of(Metric metric) noexcept { return kMetricNames[static_cast<std::size_t>(metric)]; }
std::string_view name_of(Route route) noexcept { return kRouteNames[static_cast<std::size_t>(route)]; }

std::string_view version() noexcept { return NEARWISE_VERSION; }

}  // namespace nearwise
