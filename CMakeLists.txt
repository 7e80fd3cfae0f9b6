cmake_minimum_required(VERSION 3.24)
project(culprit VERSION 0.1.0 LANGUAGES C CXX)

option(CULPRIT_BUILD_TESTS "Build culprit's own tests" ${PROJECT_IS_TOP_LEVEL})

find_package(CUDAToolkit 12 REQUIRED)
find_package(Threads REQUIRED)

# The build tree has the layout of an installation, so that the tool finds its parts in the same way in both.
set(CULPRIT_STAGE ${PROJECT_BINARY_DIR})

# What every target of this project is compiled with.
function(culprit_set_defaults target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Werror)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    ARCHIVE_OUTPUT_DIRECTORY ${CULPRIT_STAGE}/lib)
endfunction()

add_subdirectory(runtime)
add_subdirectory(tool)
