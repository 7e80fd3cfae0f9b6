cmake_minimum_required(VERSION 3.24)
project(culprit VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "Turns failures in CUDA kernels into typed exceptions that say where and why")

option(CULPRIT_BUILD_TESTS "Build culprit's own tests" ${PROJECT_IS_TOP_LEVEL})
option(CULPRIT_WERROR "Treat warnings in culprit's own code as errors" ${PROJECT_IS_TOP_LEVEL})
# Most of the time of a small source goes on its headers, for the compiler and for the linter.
option(CULPRIT_BATCHES "Compile the sources of the tool and the simulator in batches, which makes a whole build quicker" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

find_package(CUDAToolkit 12.2 REQUIRED)
find_package(Threads REQUIRED)

# The build tree has the layout of an installation, so that the tool finds its parts in the same way in both.
set(CULPRIT_STAGE ${PROJECT_BINARY_DIR})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${CULPRIT_STAGE}/include SYMBOLIC)

# What every target of this project is compiled with.
function(culprit_set_defaults target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${CULPRIT_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 sees an overlap in `"text" + std::string()`.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    ARCHIVE_OUTPUT_DIRECTORY $<1:${CULPRIT_STAGE}/lib>)
endfunction()

include(cmake/llvm.cmake)
include(cmake/link_options.cmake)
include(cmake/seal.cmake)

add_subdirectory(runtime)
add_subdirectory(tool)
include(cmake/package.cmake)

if(CULPRIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
