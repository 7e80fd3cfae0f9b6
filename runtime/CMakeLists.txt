# libculprit.a: what rewritten programs link. It needs cudart and the C++ library, and nothing else.

add_custom_command(OUTPUT end_context.fatbin
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=all-major -Wno-deprecated-gpu-targets -ccbin ${CMAKE_CXX_COMPILER}
          ${CMAKE_CURRENT_SOURCE_DIR}/cuda/end_context.cu -o end_context.fatbin
  DEPENDS cuda/end_context.cu)
add_custom_target(culprit_end_context DEPENDS end_context.fatbin)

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
  cuda/context_ender.cpp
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
  cuda/pointers.cpp
  cuda/thread.cpp
  cuda/wait_shims.cpp
  cuda/watchdog.cpp)
set_source_files_properties(cuda/context_ender.cpp PROPERTIES
  COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR}
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/end_context.fatbin)

function(add_runtime target name)
  add_library(${target} STATIC ${runtime_sources})
  culprit_set_defaults(${target})
  add_dependencies(${target} culprit_end_context)
  target_include_directories(${target} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE ${ARGN})
endfunction()

add_runtime(culprit_runtime culprit)

add_subdirectory(sim)
