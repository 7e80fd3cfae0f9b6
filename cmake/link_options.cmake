# CULPRIT_LINKER_OPTIONS: what the linker needs beside libculprit.a. The launcher, `culprit flags`, the target
# culprit::runtime and culprit.pc all take it from here.

set(calls ${PROJECT_SOURCE_DIR}/common/calls.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${calls})
file(READ ${calls} table)
string(REGEX MATCHALL "\nCULPRIT_CALL\\([A-Za-z0-9_]+, [a-z_]+" rows "${table}")
set(CULPRIT_LINKER_OPTIONS --wrap=__cudaRegisterFunction --wrap=cudaGetErrorString)
foreach(row IN LISTS rows)
  string(REGEX MATCH "\\((.+), (.+)" unused "${row}")
  list(APPEND CULPRIT_LINKER_OPTIONS --wrap=${CMAKE_MATCH_1})
  if(NOT CMAKE_MATCH_2 STREQUAL "none")
    list(APPEND CULPRIT_LINKER_OPTIONS --wrap=${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endif()
endforeach()

# A shared library may hold the process's engine, with its threads and exit handlers, so it may not be unloaded. The option is
# harmless in the link of a program.
list(APPEND CULPRIT_LINKER_OPTIONS -znodelete)
