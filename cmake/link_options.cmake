# CULPRIT_LINKER_OPTIONS: what the linker needs beside libculprit.a. The launcher, `culprit flags`, the target
# culprit::runtime and culprit.pc all take it from here.

set(wrapped ${PROJECT_SOURCE_DIR}/runtime/cuda/wrapped.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${wrapped})
file(STRINGS ${wrapped} CULPRIT_LINKER_OPTIONS REGEX "^[A-Za-z_]")
list(TRANSFORM CULPRIT_LINKER_OPTIONS REPLACE "[ \t#].*" "")
list(TRANSFORM CULPRIT_LINKER_OPTIONS PREPEND --wrap=)

# A shared object has a thread and an exit handler in it, so it may not be unloaded. An executable exports the state that
# all copies of the runtime in a process share. Each option is harmless in the other kind of link.
list(APPEND CULPRIT_LINKER_OPTIONS -znodelete --export-dynamic-symbol=culprit_v1_*)
