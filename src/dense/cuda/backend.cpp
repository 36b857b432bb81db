#include "dense/cuda/backend.hpp"

#include <array>
#include <cstdlib>
#include <optional>

#include "dense/cuda/kernels.hpp"
#include "devices/cuda.hpp"
#include "nearwise/errors.hpp"

namespace nearwise::cuda {
namespace {

/// Queues everything on one stream, so batches run in turn and can share the card's memory.
class CudaBackend final : public Backend {
 public:
  CudaBackend(int number, Measure measure) : number_(number), layout_(measure.columns) {
    batch_.measure = measure;
    batch_.steps = word(ceil_div(measure.columns, kStepColumns));
    const OnCard current(number_);
    int major = 0;
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, number));
    check(cudaDeviceGetAttribute(&card_.processors, cudaDevAttrMultiProcessorCount, number));
    check(major < 8 ? cudaErrorNoKernelImageForDevice : cudaSuccess);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): lets tests on Hopper cover the kernels of other cards
    card_.has_wgmma = wgmma_is_loaded() && std::getenv("NEARWISE_NO_WGMMA") == nullptr;
    check(cudaStreamCreateWithFlags(&card_.stream, cudaStreamNonBlocking));
    for (Slot& slot : slots_) check(cudaEventCreateWithFlags(&slot.delivered, cudaEventDisableTiming));
  }

  ~CudaBackend() override {
    try {
      while_destroyed_.emplace(number_);
    } catch (const DeviceError&) {
      return;  // In a forked child, or as the process ends, there is nothing left to free.
    }
    cudaStreamSynchronize(card_.stream);
    if (pinned_ != nullptr) cudaHostUnregister(pinned_);
    for (const Slot& slot : slots_) cudaEventDestroy(slot.delivered);
    cudaStreamDestroy(card_.stream);
  }

  void require_usable() const override { cuda::require_usable(); }

  void acquire() override {
    const OnCard current(number_);
    check(cudaStreamSynchronize(card_.stream));
  }

  std::size_t free_bytes() override {
    const OnCard current(number_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return free;
  }

  void keep_codes(std::span<const std::uint32_t> strips, std::size_t resident) override {
    const OnCard current(number_);
    host_strips_ = strips.data();
    resident_words_ = resident;
    upload(strips_.grow(resident), strips.data(), resident);
    check(cudaStreamSynchronize(card_.stream));
    if (resident == strips.size()) return;
    // Pinned memory streams seven times as fast. If it is refused, streaming still works.
    void* streamed = const_cast<std::uint32_t*>(&strips[resident]);
    if (cudaHostRegister(streamed, strips.subspan(resident).size_bytes(), cudaHostRegisterDefault) == cudaSuccess) {
      pinned_ = streamed;
    }
    cudaGetLastError();
  }

  void reserve_points(std::size_t rows) override {
    const OnCard current(number_);
    segment_.points = points_.grow(rows * length());
    segment_.lengths = lengths_.grow(rows);
  }

  void put_points(Range rows, const float* points, const float* lengths) override {
    const OnCard current(number_);
    upload(points_.data() + rows.begin * length(), points, rows.size() * length());
    upload(lengths_.data() + rows.begin, lengths, rows.size());
    check(cudaStreamSynchronize(card_.stream));
  }

  BatchMemory reserve(std::size_t index, const BatchShape& shape) override {
    const OnCard current(number_);
    const std::size_t padded = round_up(shape.queries, kQueryPadding);
    const std::size_t point_values = shape.points ? shape.queries * length() : 0;
    const std::size_t code_words = shape.codes ? padded * batch_.steps * kStepColumns / kQuadColumns : 0;
    // One block, cut up anew for each batch, so that batches of different shapes never add up past the budget.
    std::size_t used = 0;
    const auto cut = [&]<class T>(T*& pointer, std::size_t count) {
      if (workspace_.data() != nullptr) pointer = reinterpret_cast<T*>(workspace_.data() + used);
      used += round_up(count * sizeof(T), kCacheLine);
    };
    const auto cut_all = [&] {
      cut(batch_.candidates, shape.queries * shape.capacity);
      cut(batch_.codes, code_words);
      cut(batch_.points, point_values);
      cut(batch_.bounds, shape.queries);
      cut(batch_.gates, padded);
      cut(batch_.counts, shape.queries);
      cut(batch_.judged, shape.queries);
      return std::exchange(used, 0);
    };
    workspace_.grow(cut_all());
    cut_all();
    batch_.queries = word(shape.queries);
    batch_.capacity = word(shape.capacity);

    Slot& slot = slots_[index];
    slot.memory = {shape.codes ? slot.strips.grow(padded / kStripRows * layout_.words()) : nullptr,
                   shape.points ? slot.points.grow(point_values) : nullptr, slot.bounds.grow(shape.queries),
                   slot.outcomes.grow(shape.queries), slot.rows.grow(shape.queries * shape.capacity)};
    return slot.memory;
  }

  void begin(std::size_t slot, bool floats) override {
    const OnCard current(number_);
    slot_ = &slots_[slot];
    batch_.measure.floats = floats;
    launch_begin(card_, batch_, slot_->memory);
    check(cudaGetLastError());
  }

  void select(Range rows) override {
    const std::size_t first_word = rows.begin / kStripRows * layout_.words();
    segment_.quads = word(layout_.quads);
    segment_.first_row = word(rows.begin);
    segment_.rows = word(rows.size());
    segment_.strips = strips_.data();
    if (batch_.measure.floats || first_word < resident_words_) return;
    const OnCard current(number_);
    const std::size_t words = ceil_div(rows.size(), kStripRows) * layout_.words();
    upload(streamed_.grow(words), host_strips_ + first_word, words);
    segment_.strips = streamed_.data();
  }

  void scan(const Stage& stage, std::size_t seen) override {
    if (stage.count == 0) return;
    const OnCard current(number_);
    // While the gates are still wide, most of the time goes to listing rows, and small tiles do that on more warps.
    const int width = batch_.queries <= 8 || seen < 256 ? 8 : batch_.queries <= 32 || seen < 2048 ? 32 : 64;
    if (batch_.measure.floats) {
      launch_float_scan(card_, batch_, segment_, stage);
    } else if (width < 64 || batch_.queries <= 64 || !card_.has_wgmma ||
               !launch_wgmma_scan(card_, batch_, segment_, stage)) {
      launch_mma_scan(card_, batch_, segment_, stage, width);
    }
    check(cudaGetLastError());
  }

  void sharpen() override {
    const OnCard current(number_);
    batch_.measure.floats = true;
    launch_sharpen(card_, batch_, segment_);
    check(cudaGetLastError());
  }

  void tighten(std::size_t rank, float caution, bool deliver) override {
    const OnCard current(number_);
    launch_tighten(card_, batch_, segment_, word(rank), caution, deliver ? slot_->outcomes.data() : nullptr,
                   slot_->rows.data());
    check(cudaGetLastError());
    if (deliver) check(cudaEventRecord(slot_->delivered, card_.stream));
  }

  bool delivered(std::size_t slot) override {
    const OnCard current(number_);
    const cudaError_t status = cudaEventQuery(slots_[slot].delivered);
    if (status == cudaErrorNotReady) return false;
    check(status);
    return true;
  }

 private:
  struct Slot {
    HostMemory<std::uint32_t> strips;
    HostMemory<float> points;
    HostMemory<QueryBound> bounds;
    HostMemory<Outcome> outcomes;
    HostMemory<std::uint32_t> rows;
    BatchMemory memory;
    cudaEvent_t delivered = nullptr;
  };

  [[nodiscard]] std::size_t length() const { return point_length(batch_.measure.columns); }

  template <class T>
  void upload(T* to, const T* from, std::size_t count) {
    if (count > 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyHostToDevice, card_.stream));
  }

  std::optional<OnCard> while_destroyed_;  // First, so that it outlasts the memory below.
  int number_;
  StripLayout layout_;
  Card card_;
  Batch batch_;
  Segment segment_;
  const std::uint32_t* host_strips_ = nullptr;
  std::size_t resident_words_ = 0;
  void* pinned_ = nullptr;
  CardMemory<std::uint32_t> strips_;
  CardMemory<std::uint32_t> streamed_;
  CardMemory<float> points_;
  CardMemory<float> lengths_;
  CardMemory<std::byte> workspace_;
  std::array<Slot, kSlots> slots_;
  Slot* slot_ = nullptr;
};

}  // namespace

BackendKind backend_kind() {
  return {"cuda", describe_cards, started,
          [](int number, Measure measure) { return std::make_unique<CudaBackend>(number, measure); }};
}

}  // namespace nearwise::cuda
