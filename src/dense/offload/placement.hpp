// Decides whether searches of some items run on a device, and keeps what is on it.
#pragma once
#include <memory>
#include <mutex>
#include <optional>

#include "dense/offload/offload.hpp"
#include "dense/planner.hpp"

namespace nearwise {

class Placement {
 public:
  /// Throws an InputError if the options name a device that is absent.
  explicit Placement(const Options& options);

  /// Whether the user named a device other than the CPU. Then its failures are errors; otherwise the CPU takes over.
  [[nodiscard]] bool named() const noexcept { return named_.has_value(); }

  /// Puts the items on the named device.
  void prepare(const Rows& items, const Codes& codes, Work& work);

  /// The device for this search, or null. `codes` is null if the items have none yet.
  Offload* choose(Search& search, const Shape& shape, const Codes* codes);

  /// Stops choosing the device, which has failed.
  void abandon();

 private:
  void open(DeviceChoice device, Search& search, const Codes* codes);

  std::optional<DeviceChoice> named_;
  std::size_t budget_;
  std::atomic<bool> possible_;
  std::mutex opening_;
  double could_have_saved_ = 0;
  std::optional<Codes> own_codes_;
  std::unique_ptr<Offload> owned_;
  std::atomic<Offload*> offload_ = nullptr;
};

}  // namespace nearwise
