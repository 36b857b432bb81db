find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(nearwise_python NOMINSIZE NB_SUPPRESS_WARNINGS native/arrays.cpp native/module.cpp)
set_target_properties(nearwise_python PROPERTIES OUTPUT_NAME _native)
target_link_libraries(nearwise_python PRIVATE nearwise::nearwise Python::NumPy)
# RPATH, not RUNPATH, which would hide the interpreter's own search path: under conda the system's libstdc++ would then
# be loaded beside conda's TBB, which needs a newer one.
target_link_options(nearwise_python PRIVATE LINKER:--disable-new-dtags)

# Generated, so that signatures and docstrings are written once, in module.cpp.
nanobind_add_stub(nearwise_stub MODULE _native OUTPUT _native.pyi PYTHON_PATH $<TARGET_FILE_DIR:nearwise_python>
                  DEPENDS nearwise_python)
