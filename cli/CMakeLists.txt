find_package(CLI11 REQUIRED)

add_executable(nearwise_cli arguments.cpp commands.cpp main.cpp progress_bar.cpp signals.cpp)
set_target_properties(nearwise_cli PROPERTIES OUTPUT_NAME nearwise)
target_link_libraries(nearwise_cli PRIVATE nearwise::nearwise CLI11::CLI11 fmt::fmt)
