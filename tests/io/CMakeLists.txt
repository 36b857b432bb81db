find_package(ZLIB REQUIRED)

add_executable(nearwise_io_tests binary_test.cpp csv_test.cpp dataset_test.cpp write_test.cpp)
target_link_libraries(nearwise_io_tests PRIVATE nearwise::nearwise GTest::gtest_main ZLIB::ZLIB)
add_test(NAME io COMMAND nearwise_io_tests)
