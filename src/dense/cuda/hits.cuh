// The epilogue of every scan: from estimates in registers to rows on the queries' shortlists.
#pragma once
#include "dense/cuda/kernels.hpp"

namespace nearwise::cuda {

inline constexpr std::uint32_t kWarp = 32;
inline constexpr std::uint32_t kAllLanes = 0xFFFFFFFFU;

__device__ inline std::uint32_t lane_id() { return threadIdx.x % kWarp; }

__device__ inline DeviceGate load_gate(const DeviceGate* gate) {
  const float4 all = *reinterpret_cast<const float4*>(gate);
  return {all.x, all.y, all.z};
}

struct Place {
  std::uint32_t query;
  std::uint32_t row;
};

/// Claiming a place on a list is a round trip to global memory. So a warp collects hits in shared memory, and makes
/// that trip when it has one for each lane. All its lanes must call together.
class Hits {
 public:
  struct Storage {
    float estimates[2 * kWarp];
    Place places[2 * kWarp];
  };

  __device__ Hits(Storage& storage, const Batch& batch) : storage_(storage), batch_(batch) {}

  /// Tests a lane's pairs. `passes(i)` and `estimates[i]` tell of the pair at `place_of(i)`.
  template <int kCount, class Passes, class PlaceOf>
  __device__ __forceinline__ void test(const float (&estimates)[kCount], const Passes& passes,
                                       const PlaceOf& place_of) {
    bool any = false;
#pragma unroll
    for (int i = 0; i < kCount; ++i) any |= passes(i);
    if (__any_sync(kAllLanes, any)) collect(estimates, passes, place_of);
  }

  /// The same, for when some lane probably has a hit.
  template <int kCount, class Passes, class PlaceOf>
  __device__ __forceinline__ void collect(const float (&estimates)[kCount], const Passes& passes,
                                          const PlaceOf& place_of) {
    std::uint32_t left = 0;
#pragma unroll
    for (int i = 0; i < kCount; ++i) left |= passes(i) ? 1U << i : 0U;
    for (std::uint32_t lanes; (lanes = __ballot_sync(kAllLanes, left != 0)) != 0; left &= left - 1) {
      if (left != 0) {
        const int i = __ffs(static_cast<int>(left)) - 1;
        const std::uint32_t slot = count_ + __popc(lanes & ((1U << lane_id()) - 1));
        storage_.estimates[slot] = pick<kCount>(estimates, i);
        storage_.places[slot] = place_of(i);
      }
      count_ += __popc(lanes);
      if (count_ >= kWarp) flush();
    }
  }

  /// Lists up to 32 of the hits. One call at the end lists all that are left.
  __device__ __forceinline__ void flush() {
    __syncwarp();
    const std::uint32_t taken = min(count_, kWarp);
    count_ -= taken;
    if (lane_id() < taken) {
      const Place place = storage_.places[count_ + lane_id()];
      const std::uint32_t position = atomicAdd(batch_.counts + place.query, 1);
      if (position < batch_.capacity) {
        DeviceCandidate* candidate = batch_.candidates + std::size_t{place.query} * batch_.capacity + position;
        *reinterpret_cast<uint2*>(candidate) = {__float_as_uint(storage_.estimates[count_ + lane_id()]), place.row};
      }
    }
    __syncwarp();
  }

 private:
  /// `values[index]`, by selections: indexing would move the array from registers to memory.
  template <int kCount>
  static __device__ __forceinline__ float pick(const float* values, int index) {
    if constexpr (kCount == 1) {
      return values[0];
    } else {
      const float low = pick<kCount / 2>(values, index);
      const float high = pick<kCount / 2>(values + kCount / 2, index);
      return (index & (kCount / 2)) != 0 ? high : low;
    }
  }

  Storage& storage_;
  const Batch& batch_;
  std::uint32_t count_ = 0;
};

}  // namespace nearwise::cuda
