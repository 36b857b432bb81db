#include "core/instruction_set.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <vector>

#include "nearwise/errors.hpp"
#include "nearwise/options.hpp"

namespace nearwise {
namespace {

bool has_vnni() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512vnni") != 0;
#else
  return false;
#endif
}

const std::vector<InstructionSet>& runnable_sets() {
  static const std::vector<InstructionSet> sets = [] {
    std::vector<InstructionSet> all = {
        {"avx512-vnni", HWY_AVX3, true}, {"avx512", HWY_AVX3, false}, {"avx2", HWY_AVX2, false},
        {"sse4", HWY_SSE4, false},       {"neon", HWY_NEON, false},   {"scalar", HWY_SCALAR | HWY_EMU128, false},
    };
    const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
    std::erase_if(all,
                  [&](const auto& set) { return (set.highway_target & targets) == 0 || (set.vnni && !has_vnni()); });
    return all;
  }();
  return sets;
}

InstructionSet choose() {
  const char* forced = std::getenv("NEARWISE_ISA");  // NOLINT(concurrency-mt-unsafe): read once
  if (forced == nullptr || *forced == '\0') return runnable_sets().front();
  for (const InstructionSet& set : runnable_sets()) {
    if (set.name != forced) continue;
    hwy::DisableTargets(~set.highway_target);
    return set;
  }
  throw InputError(
      fmt::format("NEARWISE_ISA is '{}', but this machine runs {}", forced, fmt::join(instruction_sets(), ", ")));
}

}  // namespace

const InstructionSet& instruction_set() {
  static const InstructionSet chosen = [] {
    const InstructionSet set = choose();
    // Highway would do this at the first dispatch, where two threads can race and one sees every target enabled.
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
    return set;
  }();
  return chosen;
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const InstructionSet& set : runnable_sets()) names.emplace_back(set.name);
  return names;
}

}  // namespace nearwise
