find_package(hwy REQUIRED)
find_package(TBB REQUIRED)

target_sources(nearwise PRIVATE
  core/buffer.cpp
  core/instruction_set.cpp
  core/load.cpp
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
  dense/planner.cpp
  dense/scan.cpp
  dense/screen.cpp
  dense/tree.cpp
  dense/tree_search.cpp
  devices/devices.cpp
  index/index.cpp)
target_link_libraries(nearwise PRIVATE hwy::hwy TBB::tbb)
# The kernels keep arrays of vectors, which scalable ones cannot form; and SSSE3 alone is too rare to pay its way.
target_compile_definitions(nearwise PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)"
  NEARWISE_VERSION="${PROJECT_VERSION}")
