# libculprit.a: what rewritten programs link. It holds the shims and the engine.

enable_language(ASM)

add_custom_command(OUTPUT own_kernels.fatbin
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -arch=all-major -Wno-deprecated-gpu-targets -ccbin ${CMAKE_CXX_COMPILER}
          ${CMAKE_CURRENT_SOURCE_DIR}/gpu/own_kernels.cu -o own_kernels.fatbin
  DEPENDS gpu/own_kernels.cu)
add_custom_target(culprit_own_kernels DEPENDS own_kernels.fatbin)
set_source_files_properties(gpu/driver.cpp PROPERTIES
  COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR}
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/own_kernels.fatbin)

# Each folder depends only on those before it.
set(engine_sources)
foreach(folder support report launches failures gpu memory process calls)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(APPEND engine_sources ${sources})
endforeach()

function(add_runtime_part target type)
  add_library(${target} ${type} ${ARGN})
  culprit_set_defaults(${target})
  add_dependencies(${target} culprit_own_kernels)
  target_include_directories(${target} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

add_runtime_part(culprit_engine OBJECT ${engine_sources})
target_compile_options(culprit_engine PRIVATE -O2 -fno-exceptions -ffunction-sections -fdata-sections)
if(CULPRIT_BUILD_TESTS)
  # test/layout reads the object of each source, so these share a precompiled header in place of a batch.
  target_precompile_headers(culprit_engine PRIVATE <algorithm> <array> <atomic> <chrono> <deque> <functional> <map> <memory> <mutex>
    <optional> <span> <string> <thread> <unordered_map> <vector>)
else()
  set_target_properties(culprit_engine PROPERTIES UNITY_BUILD ${CULPRIT_BATCHES})
endif()
culprit_seal(OUTPUT engine.o OBJECTS $<TARGET_OBJECTS:culprit_engine> SHOWS culprit_own_engine
  LINKER_OPTIONS --gc-sections --undefined=culprit_own_engine DEPENDS culprit_engine)

# A program that is built with libc++ may link this object too, and never calls it. So what it takes from namespace std is weak.
add_runtime_part(culprit_exceptions OBJECT shims/exceptions.cpp)
add_custom_command(OUTPUT exceptions.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_ZSt* --weaken-symbol=_ZNSt* --weaken-symbol=_ZNKSt*
          $<TARGET_OBJECTS:culprit_exceptions> exceptions.o
  DEPENDS culprit_exceptions $<TARGET_OBJECTS:culprit_exceptions>
  VERBATIM)

add_runtime_part(culprit_shims OBJECT shims/shims.cpp)
target_compile_options(culprit_shims PRIVATE -O2 -fno-exceptions)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # Otherwise each shim clears its description of the call with `rep stos`, which is slow to start.
  target_compile_options(culprit_shims PRIVATE -mmemset-strategy=vector_loop:-1:noalign)
endif()

add_runtime_part(culprit_runtime STATIC
  $<TARGET_OBJECTS:culprit_shims> exceptions.o engine.o shims/an_older_culprit_compiled_this_object_rebuild_it.S)
set_target_properties(culprit_runtime PROPERTIES OUTPUT_NAME culprit LINKER_LANGUAGE CXX)

# libculprit_python.so: the Python package's way to the engine.
add_runtime_part(culprit_python MODULE python/bridge.cpp python/frames.cpp engine.o)
add_dependencies(culprit_python culprit_runtime)
target_compile_options(culprit_python PRIVATE -O2 -fno-exceptions)
target_link_libraries(culprit_python PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(culprit_python PRIVATE -static-libstdc++ LINKER:--exclude-libs=ALL,--gc-sections,-znodelete)
set_target_properties(culprit_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${CULPRIT_STAGE}/lib/culprit>)

# For test/sanitizers. These are not sealed, and their sources are compiled in batches, which takes far less time.
if(CULPRIT_BUILD_TESTS)
  set_source_files_properties(shims/shims.cpp shims/exceptions.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  foreach(sanitizer address thread)
    add_runtime_part(culprit_runtime_${sanitizer} STATIC ${engine_sources} shims/shims.cpp shims/exceptions.cpp)
    target_compile_options(culprit_runtime_${sanitizer} PRIVATE -fsanitize=${sanitizer} -O1 -g1)
    set_target_properties(culprit_runtime_${sanitizer} PROPERTIES OUTPUT_NAME culprit_${sanitizer} EXPORT_COMPILE_COMMANDS OFF
      UNITY_BUILD ON)
  endforeach()
endif()

add_subdirectory(sim)
