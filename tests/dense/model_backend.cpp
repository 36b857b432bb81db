#include "model_backend.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "nearwise/errors.hpp"

namespace nearwise::testing {
namespace {

class Model final : public Backend {
 public:
  explicit Model(Measure measure)
      : measure_(measure), layout_(measure.columns), length_(point_length(measure.columns)) {}

  void require_usable() const override {}
  void acquire() override {}
  std::size_t free_bytes() override { return std::size_t{1} << 30; }

  void keep_codes(std::span<const std::uint32_t> strips, std::size_t resident) override {
    strips_ = strips.data();
    resident_words_ = resident;
  }

  void reserve_points(std::size_t rows) override {
    points_.resize(rows * length_);
    lengths_.resize(rows);
  }

  void put_points(Range rows, const float* points, const float* lengths) override {
    std::copy_n(points, rows.size() * length_, &points_[rows.begin * length_]);
    std::copy_n(lengths, rows.size(), &lengths_[rows.begin]);
  }

  BatchMemory reserve(std::size_t index, const BatchShape& shape) override {
    ++model_batches;
    if (model_is_full) throw DeviceError("the model is out of memory");
    Slot& slot = slots_.at(index);
    slot.shape = shape;
    slot.strips.grow(ceil_div(shape.queries, kStripRows) * layout_.words());
    slot.points.grow(shape.queries * length_);
    slot.bounds.resize(shape.queries);
    slot.outcomes.resize(shape.queries);
    slot.rows.grow(shape.queries * shape.capacity);
    return {shape.codes ? slot.strips.data() : nullptr, shape.points ? slot.points.data() : nullptr, slot.bounds.data(),
            slot.outcomes.data(), slot.rows.data()};
  }

  void begin(std::size_t slot, bool floats) override {
    slot_ = &slots_.at(slot);
    slot_->delivered = false;
    measure_.floats = floats;
    lists_.assign(slot_->shape.queries, {});
  }

  void select(Range rows) override {
    segment_ = rows;
    const bool streamed = !measure_.floats && rows.begin / kStripRows * layout_.words() >= resident_words_;
    const std::size_t words = resident_words_ + points_.size() + lengths_.size() +
                              (streamed ? ceil_div(rows.size(), kStripRows) * layout_.words() : 0);
    const std::size_t bytes =
        4 * words + slot_->strips.bytes() + slot_->shape.queries * slot_->shape.capacity * sizeof(DeviceCandidate);
    model_peak_bytes = std::max<std::size_t>(model_peak_bytes, bytes);
  }

  void scan(const Stage& stage, std::size_t /*seen*/) override {
    for (std::size_t query = 0; query < lists_.size(); ++query) {
      if (overflowed(query)) continue;
      const DeviceGate gate = device_gate(measure_, slot_->bounds[query]);
      for (std::uint32_t index = 0; index < stage.count; ++index) {
        const Range rows = segment_.piece(stage.strip(index), kStripRows);
        for (auto row = static_cast<std::uint32_t>(rows.begin); row < rows.end; ++row) {
          const RowTerms terms = layout_.terms(strips_, row);
          const float estimate =
              measure_.floats ? by_points(query, row) : code_estimate(product(query, row), terms, gate);
          const float error = !measure_.floats ? terms.error() : measure_.dot ? lengths_[row] : 0;
          if (passes(estimate, error, gate)) lists_[query].push_back({estimate, row, 0, 0});
        }
      }
    }
  }

  void sharpen() override {
    measure_.floats = true;
    for (std::size_t query = 0; query < lists_.size(); ++query) {
      for (DeviceCandidate& candidate : lists_[query]) candidate.estimate = by_points(query, candidate.row);
    }
  }

  void tighten(std::size_t rank, float caution, bool deliver) override {
    for (std::size_t query = 0; query < lists_.size(); ++query) {
      std::vector<DeviceCandidate>& list = lists_[query];
      if (!overflowed(query)) tighten(list, slot_->bounds[query], rank, caution);
      if (!deliver) continue;
      slot_->outcomes[query] = {slot_->bounds[query].level, static_cast<std::uint32_t>(list.size())};
      if (overflowed(query)) continue;
      std::ranges::transform(list, &slot_->rows[query * slot_->shape.capacity], &DeviceCandidate::row);
    }
    slot_->delivered = deliver;
  }

  bool delivered(std::size_t slot) override { return slots_.at(slot).delivered; }

 private:
  struct Slot {
    BatchShape shape;
    Buffer<std::uint32_t> strips;
    Buffer<float> points;
    std::vector<QueryBound> bounds;
    std::vector<Outcome> outcomes;
    Buffer<std::uint32_t> rows;
    bool delivered = false;
  };

  [[nodiscard]] bool overflowed(std::size_t query) const { return lists_[query].size() > slot_->shape.capacity; }

  [[nodiscard]] std::int32_t product(std::size_t query, std::size_t row) const {
    const auto quads_of = [&](const std::uint32_t* strips, std::size_t index) {
      return strips + index / kStripRows * layout_.words() + index % kStripRows;
    };
    const std::uint32_t* left = quads_of(slot_->strips.data(), query);
    const std::uint32_t* right = quads_of(strips_, row);
    std::int32_t sum = 0;
    for (std::size_t at = 0; at < layout_.offsets_at(); at += kStripRows) {
      const std::uint32_t first = left[at] ^ kQuadBias;
      const std::uint32_t second = right[at] ^ kQuadBias;
      for (int shift = 0; shift < 32; shift += 8) {
        sum += static_cast<std::int8_t>(first >> shift) * static_cast<std::int8_t>(second >> shift);
      }
    }
    return sum;
  }

  [[nodiscard]] float by_points(std::size_t query, std::size_t row) const {
    const float* left = &slot_->points[query * length_];
    const float* right = &points_[row * length_];
    float sum = 0;
    for (std::size_t i = 0; i < length_; ++i)
      sum += measure_.dot ? left[i] * right[i] : (left[i] - right[i]) * (left[i] - right[i]);
    return float_estimate(measure_.dot, sum);
  }

  void tighten(std::vector<DeviceCandidate>& list, QueryBound& bound, std::size_t rank, float caution) const {
    for (DeviceCandidate& candidate : list) {
      if (measure_.floats) {
        judge_by_floats(measure_, bound, lengths_[candidate.row], candidate);
      } else {
        judge_by_codes(measure_, bound, layout_.terms(strips_, candidate.row), caution, candidate);
      }
    }
    if (list.size() >= rank) {
      const auto place = list.begin() + static_cast<std::ptrdiff_t>(rank) - 1;
      std::ranges::nth_element(list, place, std::greater(), &DeviceCandidate::likely);
      bound.level = std::max(bound.level, place->likely + model_overconfidence);
    }
    const DeviceGate gate = device_gate(measure_, bound);
    std::erase_if(list,
                  [&](const DeviceCandidate& candidate) { return !passes(candidate.estimate, candidate.error, gate); });
  }

  Measure measure_;
  StripLayout layout_;
  std::size_t length_;
  const std::uint32_t* strips_ = nullptr;
  std::size_t resident_words_ = 0;
  std::vector<float> points_;
  std::vector<float> lengths_;
  std::array<Slot, kSlots> slots_;
  Slot* slot_ = nullptr;
  Range segment_;
  std::vector<std::vector<DeviceCandidate>> lists_;
};

}  // namespace

BackendKind model_kind() {
  return {"model", [] { return std::vector<std::string>{"plain loops"}; }, [] { return true; },
          [](int /*number*/, Measure measure) { return std::make_unique<Model>(measure); }};
}

}  // namespace nearwise::testing
