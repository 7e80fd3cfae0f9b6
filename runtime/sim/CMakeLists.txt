# libculprit_sim.a: the CUDA runtime API, on the CPU.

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
target_link_libraries(culprit_list_error_texts PRIVATE CUDA::cudart_static)
add_custom_command(OUTPUT error_texts.inc COMMAND culprit_list_error_texts error_texts.inc DEPENDS culprit_list_error_texts)

set(stream_ordered api_copy.cpp api_launch.cpp api_stream.cpp)
add_library(culprit_sim_per_thread OBJECT ${stream_ordered})
target_compile_definitions(culprit_sim_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)

add_library(culprit_sim STATIC
  api_device.cpp api_error.cpp api_handles.cpp api_kernel.cpp api_memory.cpp api_properties.cpp arithmetic.cpp backend.cpp
  block.cpp device_calls.cpp device_printf.cpp diagnosis.cpp fiber.cpp grid.cpp machine.cpp memory.cpp program.cpp queue.cpp
  registration.cpp transfer.cpp
  ${stream_ordered} $<TARGET_OBJECTS:culprit_sim_per_thread> ${context_objects} error_texts.inc)
target_link_libraries(culprit_sim INTERFACE Threads::Threads)

foreach(target culprit_sim culprit_sim_per_thread)
  culprit_set_defaults(${target})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${Boost_INCLUDE_DIRS})
  # The simulator stands in for the GPU and its driver, which no sanitizer sees either. Its fibers are dropped without
  # unwinding, which instrumented frames would not survive.
  target_compile_options(${target} PRIVATE -fno-sanitize=all -fno-semantic-interposition)
endforeach()
