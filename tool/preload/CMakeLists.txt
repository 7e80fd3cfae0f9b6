# libculprit_preload.so: what `culprit build` loads into every process of a build. It needs only the C library.
add_library(culprit_preload MODULE compilers.cpp time_stamps.cpp)
culprit_set_defaults(culprit_preload)
target_compile_options(culprit_preload PRIVATE -O2 -fno-exceptions -fno-sanitize=all)
target_link_libraries(culprit_preload PRIVATE ${CMAKE_DL_LIBS})
target_link_options(culprit_preload PRIVATE LINKER:--as-needed,-zdefs)
set_target_properties(culprit_preload PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY $<1:${CULPRIT_STAGE}/lib/culprit>)
