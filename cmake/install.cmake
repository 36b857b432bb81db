# Install rules. Every binary finds the one shared library relative to itself, so an installation can be moved.
if(SKBUILD)
  # The command is the native executable, with no Python to start. It lands in bin/, and the package in one of these.
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  set(package_folders lib/${python}/site-packages lib64/${python}/site-packages lib/${python}/dist-packages .)
  list(TRANSFORM package_folders REPLACE ".+" "$ORIGIN/../\\0/nearwise")
  set_target_properties(nearwise_cli PROPERTIES INSTALL_RPATH "${package_folders}")
  set_target_properties(nearwise_python PROPERTIES INSTALL_RPATH "$ORIGIN")

  install(TARGETS nearwise nearwise_python LIBRARY DESTINATION nearwise)
  install(FILES ${PROJECT_BINARY_DIR}/python/_native.pyi DESTINATION nearwise)
  install(TARGETS nearwise_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(nearwise_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${library_folder}")

  install(TARGETS nearwise nearwise_cli)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/nearwise TYPE INCLUDE)
endif()
