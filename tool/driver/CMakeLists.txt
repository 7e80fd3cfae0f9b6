list(JOIN CULPRIT_LINKER_OPTIONS "\",\n\"" options)
file(CONFIGURE OUTPUT linker_options.inc CONTENT "\"${options}\"\n")

add_library(culprit_driver STATIC
  batch.cpp build_command.cpp cache.cpp compile_commands.cpp depfile.cpp edit_command.cpp enclosing_build.cpp installation.cpp
  instrument.cpp launcher.cpp link.cpp notes.cpp registers.cpp request.cpp rewrite_command.cpp serialize.cpp simulate.cpp
  sites_command.cpp toolchain.cpp unit.cpp)
culprit_set_defaults(culprit_driver)
set_source_files_properties(link.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(culprit_driver PUBLIC
  culprit_tool_command_line culprit_compiler culprit_tool_sim culprit_clang ${CMAKE_DL_LIBS})
