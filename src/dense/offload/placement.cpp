#include "dense/offload/placement.hpp"

#include <new>

#include "nearwise/errors.hpp"

namespace nearwise {

Placement::Placement(const Options& options)
    : named_(find_device(options.device)),
      budget_(options.device_memory),
      possible_(options.device != "cpu" && !backend_kinds().empty()) {}

void Placement::prepare(const Rows& items, const Codes& codes, Work& work) {
  if (named_)
    offload_ = std::make_shared<Offload>(*named_, budget_, Scoring{items, codes.frame().metric}, &codes, work);
}

std::shared_ptr<Offload> Placement::choose(Search& search, const Shape& shape, const Codes* codes) {
  if (!possible_ || shape.columns > kMostCodedColumns) return nullptr;
  if (!named_) return choose_if_it_pays(search, shape, codes);
  return offload_ ? offload_ : std::make_shared<Offload>(*named_, budget_, search.scoring, codes, search.work);
}

std::shared_ptr<Offload> Placement::choose_if_it_pays(Search& search, const Shape& shape, const Codes* codes) {
  const double on_cpu = time_of(fastest_route(shape, Route::tree), shape);
  const std::size_t threads = search.work.threads_for(on_cpu);
  double saving = on_cpu / static_cast<double>(threads) - offloaded_time(shape, threads);
  if (saving <= 0) return nullptr;
  const std::unique_lock lock(choosing_, std::try_to_lock);
  if (!lock) return nullptr;
  saving -= streaming_time(streamed_bytes(search, offload_ ? offload_->budget() : budget_));
  if (saving <= 0) return nullptr;
  if (offload_) return offload_;

  // Rent until renting has cost as much as buying: that is never worse than twice the best choice in hindsight.
  // Even asking whether there is a device starts its driver, so that waits too.
  const BackendKind& kind = backend_kinds().front();
  could_have_saved_ += saving;
  if (could_have_saved_ < moving_time(shape, threads, kind.started())) return nullptr;
  // The CPU can search items that are only mapped, and far larger than memory; making codes for them all would not do.
  if (codes == nullptr && shape.rows * StripLayout(shape.columns).row_bytes() > installed_memory() / 8) return nullptr;
  try {
    if (!kind.describe().empty())
      offload_ = std::make_shared<Offload>(DeviceChoice{&kind, 0}, budget_, search.scoring, codes, search.work);
  } catch (const DeviceError&) {
    offload_.reset();
  } catch (const std::bad_alloc&) {
    offload_.reset();
  }
  possible_ = offload_ != nullptr;
  return offload_;
}

void Placement::abandon() {
  possible_ = false;
  const std::unique_lock lock(choosing_, std::try_to_lock);
  if (lock) offload_.reset();
}

}  // namespace nearwise
