// Decides whether searches of some items run on a device, and keeps what is on it.
#pragma once
#include <atomic>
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

  /// Puts the items on the named device, if there is one.
  void prepare(const Rows& items, const Codes& codes, Work& work);

  /// The device for this search, or null. `codes` is null if the items have none.
  std::shared_ptr<Offload> choose(Search& search, const Shape& shape, const Codes* codes);

  /// Stops choosing the device, which has failed, and frees what is on it once no search is using that.
  void abandon();

 private:
  std::shared_ptr<Offload> choose_if_it_pays(Search& search, const Shape& shape, const Codes* codes);

  std::optional<DeviceChoice> named_;
  std::size_t budget_;
  std::atomic<bool> possible_;
  /// Guards what follows, if the device is not named. It is never waited for: a forked child may inherit it locked.
  std::mutex choosing_;
  double could_have_saved_ = 0;
  std::shared_ptr<Offload> offload_;
};

}  // namespace nearwise
