find_package(GTest REQUIRED)
find_program(CULPRIT_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(CULPRIT_FILECHECK FileCheck HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/libexec/llvm REQUIRED)
include(GoogleTest)

# Builds unit/PART_*_test.cpp, or unit/PART_test.cpp, into the program PART_test.
function(culprit_add_unit_tests part)
  file(GLOB sources CONFIGURE_DEPENDS unit/${part}_*test.cpp)
  if(sources)
    add_executable(${part}_test ${sources})
    culprit_set_defaults(${part}_test)
    # They take far longer to optimise than to run.
    target_compile_options(${part}_test PRIVATE -O0)
    # Where libc++abi is installed, its <cxxabi.h> lies among LLVM's headers and hides libstdc++'s.
    target_compile_definitions(${part}_test PRIVATE GTEST_HAS_CXXABI_H_=0)
    target_link_libraries(${part}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
    gtest_discover_tests(${part}_test TEST_PREFIX ${part}. DISCOVERY_MODE PRE_TEST)
  endif()
endfunction()

culprit_add_unit_tests(compiler culprit_compiler culprit_llvm)
culprit_add_unit_tests(driver culprit_driver culprit_llvm)
culprit_add_unit_tests(explain culprit_tool_explain culprit_llvm)
culprit_add_unit_tests(sim culprit_tool_sim culprit_llvm)
target_sources(sim_test PRIVATE ${PROJECT_SOURCE_DIR}/runtime/sim/detect/clock.cpp)
culprit_add_unit_tests(runtime culprit_engine)

cmake_path(GET CULPRIT_FILECHECK PARENT_PATH tools)
set(lit ${CULPRIT_LIT} --verbose ${CMAKE_CURRENT_SOURCE_DIR}
  --param prefix=${CULPRIT_STAGE} --param tools=${tools} --path ${CUDAToolkit_BIN_DIR})
add_test(NAME bench.logic COMMAND ${PROJECT_SOURCE_DIR}/bench/gpu/self_test.py)
add_test(NAME lit.sim COMMAND ${lit} --param target=sim)
add_test(NAME lit.gpu COMMAND sh -c [[nvidia-smi -L 2> /dev/null | grep -q GPU || exit 77; exec "$@"]] sh
  ${lit} --param target=gpu)
set_tests_properties(lit.sim lit.gpu PROPERTIES RUN_SERIAL ON SKIP_RETURN_CODE 77 TIMEOUT 3600)

# Like `install`, it packs what has been built.
add_custom_target(bundle
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR} -DTOOLS=${tools}
    -DNAME=culprit-${PROJECT_VERSION}-bundle -P ${PROJECT_SOURCE_DIR}/cmake/bundle.cmake
  VERBATIM)
