# libculprit.a: what rewritten programs link. It needs cudart and the C++ library, and nothing else.

add_custom_command(OUTPUT own_kernels.fatbin
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=all-major -Wno-deprecated-gpu-targets -ccbin ${CMAKE_CXX_COMPILER}
          ${CMAKE_CURRENT_SOURCE_DIR}/cuda/own_kernels.cu -o own_kernels.fatbin
  DEPENDS cuda/own_kernels.cu)
add_custom_target(culprit_own_kernels DEPENDS own_kernels.fatbin)

set(runtime_sources
  core/call_stack.cpp
  core/json.cpp
  core/labels.cpp
  core/message.cpp
  core/names.cpp
  core/options.cpp
  core/output.cpp
  core/registry.cpp
  core/values.cpp
  cuda/allocations.cpp
  cuda/attribute.cpp
  cuda/checks.cpp
  cuda/copy_shims.cpp
  cuda/deliver.cpp
  cuda/describe.cpp
  cuda/device.cpp
  cuda/diagnose.cpp
  cuda/failure.cpp
  cuda/graphs.cpp
  cuda/history.cpp
  cuda/kernel_names.cpp
  cuda/launch_shims.cpp
  cuda/library.cpp
  cuda/memory_shims.cpp
  cuda/own_kernels.cpp
  cuda/pointers.cpp
  cuda/span_table.cpp
  cuda/thread.cpp
  cuda/twins.cpp
  cuda/wait_shims.cpp
  cuda/watchdog.cpp)
set_source_files_properties(cuda/own_kernels.cpp PROPERTIES
  COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR}
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/own_kernels.fatbin)

function(add_runtime target name)
  add_library(${target} STATIC ${runtime_sources})
  culprit_set_defaults(${target})
  add_dependencies(${target} culprit_own_kernels)
  target_include_directories(${target} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE ${ARGN})
endfunction()

add_runtime(culprit_runtime culprit)

# For test/sanitizers. Compiled as one source, each takes a fraction of the time.
if(CULPRIT_BUILD_TESTS)
  foreach(sanitizer address thread)
    add_runtime(culprit_runtime_${sanitizer} culprit_${sanitizer} -fsanitize=${sanitizer} -O1 -g1)
    set_target_properties(culprit_runtime_${sanitizer} PROPERTIES
      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
  endforeach()
endif()

add_subdirectory(sim)
