#include "devices/cuda.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <atomic>
#include <mutex>

#include "nearwise/errors.hpp"

namespace nearwise::cuda {
namespace {

constexpr const char* kForked =
    "CUDA cannot be used in a process forked after it started: use the 'spawn' start method, or the device 'cpu'";

std::atomic<bool> forked = false;
std::atomic<bool> card_ready = false;

/// The runtime can put back only a device, and would start the first card for a thread that had been using none.
struct Contexts {
  int (*get)(void**) = driver_function<int(void**)>("cuCtxGetCurrent");
  int (*set)(void*) = driver_function<int(void*)>("cuCtxSetCurrent");

  template <class Function>
  static Function* driver_function(const char* name) {
    void* address = nullptr;
    check(cudaGetDriverEntryPointByVersion(name, &address, CUDART_VERSION, cudaEnableDefault));
    return reinterpret_cast<Function*>(address);
  }
};

const Contexts& contexts() {
  static const Contexts functions;
  return functions;
}

std::vector<std::string> find_cards() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0 || status == cudaErrorNoDevice) return {};
  check(status);
  std::vector<std::string> cards;
  for (int card = 0; card < count; ++card) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, card));
    cards.push_back(
        fmt::format("{}, {:.0f} GiB", properties.name, static_cast<double>(properties.totalGlobalMem) / 0x1p30));
  }
  return cards;
}

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report this one again.
  switch (status) {
    case cudaErrorMemoryAllocation:
      throw DeviceError("the GPU is out of memory: free some, or set a smaller budget of device memory");
    case cudaErrorInsufficientDriver:
      throw DeviceError("the NVIDIA driver is missing, or too old for this build's CUDA");
    case cudaErrorInitializationError: throw DeviceError(kForked);
    case cudaErrorNoKernelImageForDevice: throw DeviceError("this GPU is too old: it needs compute capability 8.0");
    default: throw DeviceError(fmt::format("CUDA failed: {}", cudaGetErrorString(status)));
  }
}

std::vector<std::string> describe_cards() {
  if (!forked) require_usable();
  static const std::vector<std::string> cards = find_cards();
  if (!cards.empty()) require_usable();
  return cards;
}

bool started() { return card_ready; }

void require_usable() {
  static std::once_flag watching;
  std::call_once(watching, [] { pthread_atfork(nullptr, nullptr, [] { forked = true; }); });
  if (forked) throw DeviceError(kForked);
}

OnCard::OnCard(int card) {
  require_usable();
  contexts().get(&context_before_);
  check(cudaSetDevice(card));
  card_ready = true;
}

OnCard::~OnCard() { contexts().set(context_before_); }

void* allocate(Side side, std::size_t bytes) {
  void* memory = nullptr;
  check(side == Side::card ? cudaMalloc(&memory, bytes) : cudaHostAlloc(&memory, bytes, cudaHostAllocPortable));
  return memory;
}

void release(Side side, void* memory) noexcept {
  if (memory == nullptr || forked) return;
  side == Side::card ? cudaFree(memory) : cudaFreeHost(memory);
}

}  // namespace nearwise::cuda
