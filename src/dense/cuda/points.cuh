// Float32 sums over two points, four columns at a time.
#pragma once
#include "dense/cuda/kernels.hpp"

namespace nearwise::cuda {

__device__ inline std::uint32_t fours_of(const Batch& batch) { return (batch.measure.columns + 3) / 4; }

__device__ inline const float4* point_at(const float* points, std::uint32_t index, const Batch& batch) {
  return reinterpret_cast<const float4*>(points) + std::size_t{index} * fours_of(batch);
}

/// Adds products for dot, and otherwise squared differences.
__device__ __forceinline__ float add_terms(bool dot, float sum, float4 query, float4 row) {
  if (!dot) query = row = {query.x - row.x, query.y - row.y, query.z - row.z, query.w - row.w};
  return fmaf(query.w, row.w, fmaf(query.z, row.z, fmaf(query.y, row.y, fmaf(query.x, row.x, sum))));
}

}  // namespace nearwise::cuda
