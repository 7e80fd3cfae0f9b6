# libculprit_sim_MAJOR.a: the CUDA runtime API, on the CPU. The API's structs and functions differ between the toolkit's major
# versions, so each has its own library.

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)

# Users need no Boost: the two routines that make and switch contexts go into the library itself.
get_target_property(boost_context Boost::context LOCATION)
execute_process(COMMAND ${CMAKE_AR} t ${boost_context} OUTPUT_VARIABLE members COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "(make|jump)_[^\n]*\\.o" context_objects "${members}")
if(NOT context_objects)
  message(FATAL_ERROR "${boost_context} was built without fcontext, which the simulator needs.")
endif()
add_custom_command(OUTPUT ${context_objects} COMMAND ${CMAKE_AR} x ${boost_context} ${context_objects} DEPENDS ${boost_context})

add_executable(culprit_list_error_texts list_error_texts.cpp)
culprit_set_defaults(culprit_list_error_texts)
target_link_libraries(culprit_list_error_texts PRIVATE CUDA::cudart_static rt)
add_custom_command(OUTPUT error_texts.inc COMMAND culprit_list_error_texts error_texts.inc DEPENDS culprit_list_error_texts)
add_custom_target(culprit_sim_inputs DEPENDS ${context_objects} error_texts.inc)

set(stream_ordered api_capture.cpp api_copy.cpp api_launch.cpp api_stream.cpp)
set(other_sources
  api_device.cpp api_error.cpp api_graph.cpp api_graph_nodes.cpp api_handles.cpp api_image.cpp api_kernel.cpp api_memory.cpp
  api_pool.cpp api_properties.cpp arithmetic.cpp backend.cpp block.cpp device_calls.cpp device_printf.cpp device_runtime.cpp
  diagnosis.cpp fiber.cpp graph.cpp grid.cpp launch.cpp machine.cpp memory.cpp program.cpp queue.cpp registration.cpp sampling.cpp
  submit.cpp transfer.cpp detect/access_history.cpp detect/accesses.cpp detect/clock.cpp detect/findings.cpp detect/ordering.cpp
  detect/send.cpp detect/shadow.cpp detect/sweeps.cpp detect/taints.cpp detect/watch.cpp)

add_custom_target(culprit_sim ALL)

function(add_simulator major cuda_headers)
  set(name culprit_sim_${major})
  add_library(${name}_objects OBJECT ${stream_ordered} ${other_sources})
  add_library(${name}_per_thread OBJECT ${stream_ordered})
  target_compile_definitions(${name}_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
  # The linter sees these sources once.
  set_target_properties(${name}_per_thread PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(target ${name}_objects ${name}_per_thread)
    culprit_set_defaults(${target})
    add_dependencies(${target} culprit_sim_inputs)
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(${target} SYSTEM PRIVATE ${cuda_headers})
    # Boost's folder may also hold the headers of a newer glibc than the compiler's own.
    target_compile_options(${target} PRIVATE -idirafter${Boost_INCLUDE_DIRS})
    # The simulator stands in for the GPU and its driver, which no sanitizer sees either. Its fibers are dropped without
    # unwinding, which instrumented frames would not survive.
    target_compile_options(${target} PRIVATE -fno-sanitize=all -fno-semantic-interposition)
    target_compile_options(${target} PRIVATE -O2)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${CULPRIT_BATCHES})
  endforeach()

  culprit_seal(OUTPUT simulator_${major}.o SHOWS cuda* __cuda* culprit_* _ZN7culprit*
    OBJECTS $<TARGET_OBJECTS:${name}_objects> $<TARGET_OBJECTS:${name}_per_thread> ${context_objects}
    DEPENDS ${name}_objects ${name}_per_thread)
  add_library(${name} STATIC simulator_${major}.o)
  culprit_set_defaults(${name})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  add_dependencies(${name} culprit_sim_inputs)
  add_dependencies(culprit_sim ${name})
  set_property(GLOBAL APPEND PROPERTY CULPRIT_SIMULATORS ${name})
endfunction()

add_simulator(${CUDAToolkit_VERSION_MAJOR} "${CUDAToolkit_INCLUDE_DIRS}")
if(CULPRIT_CUDA_13_HEADERS AND CUDAToolkit_VERSION_MAJOR LESS 13)
  add_simulator(13 ${CULPRIT_CUDA_13_HEADERS})
endif()
