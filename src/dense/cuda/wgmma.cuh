// Hopper's warp-group multiplication of 64 rows in registers by 128 queries in shared memory, 32 columns at a time.
#pragma once
#include <cstdint>

namespace nearwise::cuda::wgmma {

inline constexpr int kQueries = 128;
/// Each of the 128 threads gets 2 rows by 32 queries.
inline constexpr int kSums = 64;

/// Describes unswizzled blocks of 8 queries by 16 columns, `stride` bytes from one 8 queries to the next.
/// Adding n to it moves it on by 16 n bytes.
__device__ inline std::uint64_t describe(const void* shared, std::uint32_t stride) {
  constexpr std::uint64_t kNextColumns = 128;
  return __cvta_generic_to_shared(shared) / 16 | kNextColumns / 16 << 16U | std::uint64_t{stride} / 16 << 32U;
}

/// Has the copy engine bring global memory into the L2 cache.
__device__ inline void prefetch(const void* first, std::uint32_t bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(first)), "r"(bytes));
}

/// Makes ordinary writes to shared memory visible to the tensor cores.
__device__ inline void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Comes after the registers that multiply() uses were last touched.
__device__ inline void start() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void finish() {
  asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;" ::: "memory");
}

/// Keeps the compiler from moving a use of these registers across start() or finish().
template <class T, int kCount>
__device__ __forceinline__ void pin(T (&values)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) asm volatile("" : "+r"(values[i])::"memory");
}

#define NEARWISE_SUMS_4(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define NEARWISE_SUMS_16(i) NEARWISE_SUMS_4(i), NEARWISE_SUMS_4(i + 4), NEARWISE_SUMS_4(i + 8), NEARWISE_SUMS_4(i + 12)

/// Overwrites the sums unless `add`.
__device__ __forceinline__ void multiply(int (&sums)[kSums], const std::uint32_t* rows, std::uint64_t queries,
                                         bool add) {
  asm volatile(
      "{\n.reg .pred add;\nsetp.ne.b32 add, %69, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k32.s32.s8.s8 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
      "}, {%64, %65, %66, %67}, %68, add;\n}"
      : NEARWISE_SUMS_16(0), NEARWISE_SUMS_16(16), NEARWISE_SUMS_16(32), NEARWISE_SUMS_16(48)
      : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "l"(queries), "r"(static_cast<int>(add)));
}

#undef NEARWISE_SUMS_16
#undef NEARWISE_SUMS_4

}  // namespace nearwise::cuda::wgmma
