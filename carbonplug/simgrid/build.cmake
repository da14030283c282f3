# Settings for SimGrid's own build. Its setup.py takes no CMake options, so this file is given to CMake
# as the toolchain file. None of SimGrid's source is changed.

if(NOT PROJECT_NAME STREQUAL "simgrid") # one of CMake's compiler checks
  return()
endif()
include_guard(GLOBAL)

set(Python3_EXECUTABLE "${PYTHON_EXECUTABLE}")
set(CMAKE_INSTALL_RPATH "$ORIGIN") # so that a plain `import simgrid` finds the library beside it
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
foreach(feature lto model-checking sthread)
  set(enable_${feature} OFF CACHE BOOL "")
endforeach()

function(adjust_targets)
  get_directory_property(examples_and_tools SUBDIRECTORIES)
  foreach(folder IN LISTS examples_and_tools)
    set_property(DIRECTORY "${folder}" PROPERTY EXCLUDE_FROM_ALL ON)
  endforeach()

  # Compiling files together reads the headers once. Each file has a static of this name, for its log.
  set_target_properties(simgrid PROPERTIES
    UNITY_BUILD ON
    UNITY_BUILD_BATCH_SIZE 24
    UNITY_BUILD_UNIQUE_ID _misuse_of_XBT_LOG_macros_detected__default)
  set_source_files_properties(
    src/plugins/host_load.cpp src/plugins/link_energy.cpp src/plugins/link_energy_wifi.cpp # reuse static names
    src/xbt/xbt_misc.cpp # sets a macro that must come before the headers
    src/kernel/lmm/bmf.cpp # is built only where Eigen is, and would shift the batches
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_options(simgrid PRIVATE -g0 -O2 -fno-unroll-loops)
  target_compile_options(python-bindings PRIVATE -g0 -O1 -fno-unroll-loops)

  add_library(recorder MODULE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/recorder.cpp")
  set_target_properties(recorder PROPERTIES PREFIX "" OUTPUT_NAME "$ENV{CARBONPLUG_RECORDER}" SUFFIX "")
  target_include_directories(recorder PRIVATE ${INTERNAL_INCLUDES})
  target_compile_options(recorder PRIVATE -g0)
  target_link_libraries(recorder PRIVATE simgrid)
endfunction()
cmake_language(DEFER CALL adjust_targets)
