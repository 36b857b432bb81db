// What a device must do to screen for one set of items. It plans nothing: the driver in offload.hpp tells it each step.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/range.hpp"
#include "dense/offload/shortlist.hpp"
#include "dense/strip.hpp"

namespace nearwise {

/// Points are float32 rows in the frame, each padded with zeros to this length.
constexpr std::size_t point_length(std::size_t columns) noexcept { return round_up(columns, 4); }

/// Devices count in 32 bits, which the limits on rows and columns allow.
constexpr std::uint32_t word(std::size_t value) noexcept { return static_cast<std::uint32_t>(value); }

struct BatchShape {
  std::size_t queries = 0;
  std::size_t capacity = 0;  ///< Of each query's shortlist.
  bool codes = false;
  bool points = false;
};

/// Host memory that the device reads and writes.
struct BatchMemory {
  std::uint32_t* strips = nullptr;  ///< The queries' codes.
  float* points = nullptr;
  QueryBound* bounds = nullptr;
  const Outcome* outcomes = nullptr;
  const std::uint32_t* rows = nullptr;  ///< `capacity` for each query.
};

/// One thread uses it at a time. Any call may throw a DeviceError, after which it can be used again.
class Backend {
 public:
  /// The host works on one batch while the device works on another.
  static constexpr std::size_t kSlots = 2;

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Throws if this process may not use the device. Any thread may call it, out of turn.
  virtual void require_usable() const = 0;
  /// Comes before the other calls whenever a thread takes its turn. Waits for the steps that the last one left queued.
  virtual void acquire() = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;

  /// Keeps the first `resident` words on the device. The others must stay where they are, to be streamed.
  virtual void keep_codes(std::span<const std::uint32_t> strips, std::size_t resident) = 0;
  /// Makes room for all points, and for their lengths; then put_points() fills it.
  virtual void reserve_points(std::size_t rows) = 0;
  virtual void put_points(Range rows, const float* points, const float* lengths) = 0;

  /// The slot must be idle. No batch may be larger than one that is still queued.
  virtual BatchMemory reserve(std::size_t slot, const BatchShape& shape) = 0;

  // These queue their step and return at once.

  /// Takes in the slot's queries, and empties their shortlists.
  virtual void begin(std::size_t slot, bool floats) = 0;
  /// Makes these rows the segment. They start at a strip, and their codes are all resident or all streamed.
  virtual void select(Range rows) = 0;
  /// Appends the stage's rows that pass a query's gate to its list. `seen` rows have set the gates.
  virtual void scan(const Stage& stage, std::size_t seen) = 0;
  /// Estimates every listed row again from its point, and goes on in floats.
  virtual void sharpen() = 0;
  /// Judges the new candidates, raises each level to about the `rank`-th highest likely one, and drops the candidates
  /// that no longer pass. With `deliver`, also writes the outcomes and rows, which ends the batch.
  virtual void tighten(std::size_t rank, float caution, bool deliver) = 0;

  /// Whether the slot's batch has been delivered. Does not wait.
  [[nodiscard]] virtual bool delivered(std::size_t slot) = 0;
};

/// A family of devices, named like "cuda:0".
struct BackendKind {
  std::string prefix;
  /// One description for each device that is present. May start a driver.
  std::function<std::vector<std::string>()> describe;
  /// Whether a device's start-up has been paid for. Starts nothing.
  std::function<bool()> started;
  std::function<std::unique_ptr<Backend>(int number, Measure measure)> open;
};

}  // namespace nearwise
