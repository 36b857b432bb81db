// NVIDIA cards, from compute capability 8.0.
#pragma once
#include "dense/offload/backend.hpp"

namespace nearwise::cuda {

BackendKind backend_kind();

}  // namespace nearwise::cuda
