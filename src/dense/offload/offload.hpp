// Screens on a device and refines on the host. All that devices have in common is here: what fits in their memory,
// batches, stages, guesses and their check, and what to do when a guess fails or a list overflows.
#pragma once
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "dense/codes.hpp"
#include "dense/offload/kinds.hpp"
#include "dense/search.hpp"

namespace nearwise {

/// How a device's memory is shared out.
struct MemoryPlan {
  std::size_t budget = 0;
  std::size_t batch_bytes = 0;    ///< For the queries and their shortlists.
  std::size_t resident_rows = 0;  ///< The first so many have their codes on the device.
  std::size_t segment_rows = 0;   ///< The others stream through, so many at a time.
  std::size_t spare_bytes = 0;    ///< What is left for points.
};

/// The bytes that would cross the bus during this search, under this budget; 0 stands for plenty.
double streamed_bytes(const Search& search, std::size_t budget);

/// The queries that a device leaves unanswered.
struct Unanswered {
  QueryList badly_pruned;
  QueryList unbounded;  ///< No screen on a device applies to them.
};

class Offload {
 public:
  /// Uploads what fits in `budget` bytes, or in what is free if that is 0. The items must outlive it, and so must
  /// their codes; if those are null, it makes its own.
  Offload(DeviceChoice device, std::size_t budget, const Scoring& scoring, const Codes* codes, Work& work);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::size_t budget() const noexcept { return plan_.budget; }

  /// Answers the queries by codes or floats. Returns nothing, having done nothing, if the device has no room for that
  /// route or that k, or if preparing for it would take more than `patience` nanoseconds. Threads take turns.
  std::optional<Unanswered> search(Search& search, Route route, std::span<const RowNumber> queries, double patience);

 private:
  [[nodiscard]] std::size_t point_bytes() const noexcept;
  /// Does nothing if the memory has gone elsewhere.
  void upload_points(Work& work);

  std::string name_;
  Rows items_;
  std::optional<Codes> own_codes_;
  const Codes* codes_;
  std::unique_ptr<Backend> backend_;
  MemoryPlan plan_;
  bool has_points_ = false;
  std::timed_mutex turn_;
};

}  // namespace nearwise
