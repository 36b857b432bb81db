// Measures what this machine can do at best, on all cores: 8-bit operations and bytes read, per second. Prints JSON.
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <thread>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace {

// Many short trials: on a shared host, only some find the processor free.
constexpr int kTrials = 40;

std::vector<int> allowed_cores() {
  cpu_set_t allowed = {};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

void pin_to(int core) {
  cpu_set_t only = {};
  CPU_SET(core, &only);
  sched_setaffinity(0, sizeof only, &only);
}

/// Runs work(0), work(1), ..., each on a core of its own, and returns the seconds that the best trial took.
template <class Work>
double best_seconds(const Work& work, int trials = kTrials) {
  const std::vector<int> cores = allowed_cores();
  auto best = std::chrono::duration<double>::max();
  for (int trial = 0; trial < trials; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::jthread> threads(cores.size());
    for (std::size_t part = 0; part < threads.size(); ++part) {
      threads[part] = std::jthread([&, part] {
        pin_to(cores[part]);
        work(part);
      });
    }
    threads.clear();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

#ifdef __x86_64__
// Twelve independent sums keep two pipes busy through a latency of up to six cycles, and fit AVX2's 16 registers.
constexpr int kSums = 12;
constexpr int kSteps = 40'000'000;

// In assembly, so that the compiler can neither fold the loops away nor add moves to them.
[[gnu::target("avx512f,avx512vnni")]] void multiply_vnni(std::size_t /*part*/) {
  __m512i sums[kSums] = {};
  const __m512i codes = _mm512_set1_epi8(3);
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (__m512i& sum : sums) asm volatile("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(codes));
  }
}

[[gnu::target("avx2")]] void multiply_avx2(std::size_t /*part*/) {
  __m256i sums[kSums] = {};
  const __m256i codes = _mm256_set1_epi8(3);
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (__m256i& sum : sums) {
      __m256i pairs;
      asm volatile("vpmaddubsw %2, %2, %1; vpmaddwd %2, %1, %1; vpaddd %1, %0, %0"
                   : "+x"(sum), "=&x"(pairs)
                   : "x"(codes));
    }
  }
}
#endif

/// A multiplication and an addition count as two. Zero where there is no probe for the processor.
double int8_operations_per_second() {
#ifdef __x86_64__
  const double per_lane = 2.0 * kSums * kSteps * allowed_cores().size();
  if (__builtin_cpu_supports("avx512vnni")) return 64 * per_lane / best_seconds(multiply_vnni);
  if (__builtin_cpu_supports("avx2")) return 32 * per_lane / best_seconds(multiply_avx2);
#endif
  return 0;
}

using CacheLine = std::array<std::uint64_t, 8>;
constexpr std::size_t kLinesAhead = 4096 / sizeof(CacheLine);  // Hardware prefetchers stop at the end of a page.

/// Reading one word of a line fetches all of it from memory.
void read_lines(const CacheLine* lines, std::size_t count) {
  for (std::size_t line = 0; line < count; ++line) {
    __builtin_prefetch(lines + line + kLinesAhead);
    asm volatile("" : : "r"(lines[line].front()));
  }
}

double bytes_per_second() {
  constexpr std::size_t kBytes = std::size_t{2} << 30;  // Far beyond any cache.
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 0;  // NOLINT(performance-no-int-to-ptr)
  madvise(memory, kBytes, MADV_HUGEPAGE);
  auto* lines = static_cast<CacheLine*>(memory);
  const std::size_t each = (kBytes / sizeof(CacheLine) - kLinesAhead) / allowed_cores().size();
  // Each core writes its own part first, which places it in that core's nearest memory.
  best_seconds([&](std::size_t part) { std::memset(lines + part * each, 1, each * sizeof(CacheLine)); }, 1);
  const double seconds = best_seconds([&](std::size_t part) { read_lines(lines + part * each, each); });
  munmap(memory, kBytes);
  return kBytes / seconds;
}

}  // namespace

int main() {
  std::cout << R"({"operations": )" << int8_operations_per_second() << R"(, "bytes": )" << bytes_per_second() << "}\n";
}
