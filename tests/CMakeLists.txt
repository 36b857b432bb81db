find_package(GTest REQUIRED)

add_executable(nearwise_dense_tests
  dense/behaviour_test.cpp
  dense/cases_test.cpp
  dense/conformance.cpp
  dense/device_test.cpp
  dense/errors_test.cpp
  dense/large_test.cpp
  dense/model_backend.cpp
  dense/property_test.cpp
  dense/reference.cpp
  dense/sample.cpp)
# It holds the library's objects, not the library, so that it can add the model of a device to what the library hides.
target_include_directories(nearwise_dense_tests PRIVATE $<TARGET_PROPERTY:nearwise,INCLUDE_DIRECTORIES>)
target_link_libraries(nearwise_dense_tests PRIVATE
  $<TARGET_OBJECTS:nearwise> $<TARGET_PROPERTY:nearwise,LINK_LIBRARIES> GTest::gmock)
add_dependencies(nearwise_dense_tests nearwise)

# The program skips itself on an instruction set that this machine lacks.
foreach(set IN ITEMS avx512-vnni avx512 avx2 sse4 neon scalar)
  add_test(NAME dense.${set} COMMAND nearwise_dense_tests --gtest_brief=1 --gtest_filter=-*.Large*:*model0*:Driver.*)
  set_tests_properties(dense.${set} PROPERTIES ENVIRONMENT NEARWISE_ISA=${set} SKIP_RETURN_CODE 77)
endforeach()
add_test(NAME dense.driver COMMAND nearwise_dense_tests --gtest_brief=1 --gtest_filter=*model0*:Driver.*:-*.Large*)
if(NOT NEARWISE_SANITIZE)
  add_test(NAME dense.large COMMAND nearwise_dense_tests --gtest_brief=1 --gtest_filter=*.Large*:-*model*)
endif()

add_subdirectory(io)
