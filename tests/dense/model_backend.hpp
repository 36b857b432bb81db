// A device made of plain loops, so that machines without a GPU test the driver that all devices share.
#pragma once
#include <atomic>
#include <cstddef>

#include "dense/offload/backend.hpp"

namespace nearwise::testing {

/// The family "model", with one device.
BackendKind model_kind();

/// The most memory that any model has held.
inline std::atomic<std::size_t> model_peak_bytes = 0;
/// How many batches models have been asked to make room for.
inline std::atomic<std::size_t> model_batches = 0;
/// While this is set, making room for a batch fails.
inline std::atomic<bool> model_is_full = false;
/// Added to every guessed level, to make guesses fail.
inline std::atomic<double> model_overconfidence = 0;

}  // namespace nearwise::testing
