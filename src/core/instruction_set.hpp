// Which of the kernels compiled into the library run on this CPU.
#pragma once
#include <cstdint>
#include <string_view>

namespace nearwise {

struct InstructionSet {
  std::string_view name;
  std::int64_t highway_target;
  bool vnni;  ///< Highway has no target for AVX-512 with VNNI alone, which is what Cascade Lake has.
};

/// The best that the machine has, or the one that NEARWISE_ISA names. Call it before any kernel: it steers Highway's
/// dispatch. Throws an InputError if the machine lacks the named one.
const InstructionSet& instruction_set();

}  // namespace nearwise
