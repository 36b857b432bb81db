#include "dense/offload/placement.hpp"

#include "nearwise/errors.hpp"

namespace nearwise {

Placement::Placement(const Options& options)
    : named_(find_device(options.device)),
      budget_(options.device_memory),
      possible_(options.device != "cpu" && !backend_kinds().empty()) {}

void Placement::prepare(const Rows& items, const Codes& codes, Work& work) {
  if (!named_) return;
  owned_ = std::make_unique<Offload>(*named_, budget_, items, codes, work);
  offload_ = owned_.get();
}

void Placement::open(DeviceChoice device, Search& search, const Codes* codes) {
  const Rows& items = search.scoring.items;
  if (codes == nullptr)
    codes = own_codes_ ? &*own_codes_ : &own_codes_.emplace(fit_frame(search.scoring), items, search.work);
  owned_ = std::make_unique<Offload>(device, budget_, items, *codes, search.work);
  offload_ = owned_.get();
}

Offload* Placement::choose(Search& search, const Shape& shape, const Codes* codes) {
  if (!possible_ || shape.columns > kMostCodedColumns) return nullptr;
  Offload* offload = offload_;
  if (named_) {
    const std::scoped_lock lock(opening_);
    if (offload_ == nullptr) open(*named_, search, codes);
    return offload_;
  }

  const double on_cpu = time_of(fastest_route(shape, Route::tree), shape);
  const std::size_t threads = search.work.threads_for(on_cpu);
  const double saving = on_cpu / static_cast<double>(threads) -
                        offloaded_time(shape, threads, offload == nullptr ? 0 : offload->streamed_rows());
  if (saving <= 0) return nullptr;
  if (offload != nullptr) return offload;

  // Rent until renting has cost as much as buying: that is never worse than twice the best choice in hindsight.
  // Even asking whether there is a device starts its driver, so that waits too.
  const std::unique_lock lock(opening_, std::try_to_lock);
  if (!lock || offload_ != nullptr) return nullptr;
  const BackendKind& kind = backend_kinds().front();
  could_have_saved_ += saving;
  if (could_have_saved_ < moving_time(shape, threads, kind.started())) return nullptr;
  try {
    if (kind.describe().empty()) {
      abandon();
    } else {
      open({&kind, 0}, search, codes);
    }
  } catch (const DeviceError&) {
    abandon();
  }
  return offload_;
}

void Placement::abandon() { possible_ = false; }

}  // namespace nearwise
