find_package(FastFloat REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

target_sources(nearwise PRIVATE
  array.cpp
  csv/layout.cpp
  csv/numbers.cpp
  csv/plain_row.cpp
  csv/reader.cpp
  csv/records.cpp
  dataset.cpp
  growing_buffer.cpp
  idx.cpp
  npy.cpp
  output.cpp
  read.cpp
  source.cpp
  text.cpp
  vecs.cpp
  write.cpp)
target_link_libraries(nearwise PRIVATE FastFloat::fast_float PkgConfig::utf8proc ZLIB::ZLIB)
