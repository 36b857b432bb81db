find_package(Threads REQUIRED)
add_executable(ceilings EXCLUDE_FROM_ALL ceilings.cpp)
target_link_libraries(ceilings PRIVATE Threads::Threads)
