find_package(hwy REQUIRED)
find_package(TBB REQUIRED)

target_sources(nearwise PRIVATE
  core/buffer.cpp
  core/gather.cpp
  core/instruction_set.cpp
  core/load.cpp
  core/offers.cpp
  core/options.cpp
  core/prepare.cpp
  core/rows.cpp
  core/score.cpp
  core/select.cpp
  core/top_k.cpp
  core/work.cpp
  dense/codes.cpp
  dense/cpu/code_kernel.cpp
  dense/cpu/code_scan.cpp
  dense/cpu/direct_scan.cpp
  dense/cpu/float_kernel.cpp
  dense/cpu/float_scan.cpp
  dense/cpu/pick.cpp
  dense/cpu/query_tiles.cpp
  dense/cpu/self_join.cpp
  dense/encode.cpp
  dense/engine.cpp
  dense/frame.cpp
  dense/offload/kinds.cpp
  dense/offload/offload.cpp
  dense/offload/pass.cpp
  dense/offload/placement.cpp
  dense/planner.cpp
  dense/scan.cpp
  dense/screen.cpp
  dense/tree.cpp
  dense/tree_search.cpp
  devices/host_matrix.cpp
  index/index.cpp)
target_link_libraries(nearwise PRIVATE hwy::hwy hwy::hwy_contrib TBB::tbb)
# The kernels keep arrays of vectors, which scalable ones cannot form; and SSSE3 alone is too rare to pay its way.
target_compile_definitions(nearwise PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)"
  NEARWISE_VERSION="${PROJECT_VERSION}")

if(CMAKE_CUDA_COMPILER AND NEARWISE_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(nearwise PRIVATE
    dense/cuda/backend.cpp
    dense/cuda/float_scan.cu
    dense/cuda/mma_scan.cu
    dense/cuda/shortlist.cu
    dense/cuda/wgmma_scan.cu
    devices/cuda.cpp)
  target_compile_definitions(nearwise PRIVATE NEARWISE_CUDA)
  # Machine code for Ampere, Ada and Hopper, and PTX that the driver compiles for later cards.
  set_target_properties(nearwise PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(nearwise PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_80,code=[sm_80,compute_80];-gencode=arch=compute_90a,code=sm_90a>")
  # The static runtime loads the driver only when it is first used, so one binary serves machines with and without.
  target_link_libraries(nearwise PRIVATE CUDA::cudart_static)
  target_link_options(nearwise PRIVATE LINKER:--exclude-libs,ALL)
endif()
