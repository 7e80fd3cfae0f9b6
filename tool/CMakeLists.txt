# Clang's own code and the compilers take nearly all of a run, and LLVM's headers are slow to optimise.
# At that level GCC 12 sees an impossible length in LLVM's comparisons of strings.
add_compile_options(-O1 $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
set(CMAKE_UNITY_BUILD ${CULPRIT_BATCHES})

# Each folder includes only those that come before it here.
add_subdirectory(support)
add_subdirectory(command_line)
add_subdirectory(ptx)
include(compiler.cmake)
add_subdirectory(sim)
add_subdirectory(explain)
add_subdirectory(driver)
add_subdirectory(preload)

add_executable(culprit main.cpp)
culprit_set_defaults(culprit)
target_compile_definitions(culprit PRIVATE CULPRIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(culprit PRIVATE culprit_driver culprit_tool_explain)
add_dependencies(culprit culprit_preload)
# It starts once for every compile, and relocating Clang's tables would be most of that time.
target_link_options(culprit PRIVATE -no-pie -static-libstdc++ -static-libgcc)
set_target_properties(culprit PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<1:${CULPRIT_STAGE}/bin>)
