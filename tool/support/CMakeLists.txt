add_library(culprit_tool_support STATIC diagnostics.cpp files.cpp probes.cpp process.cpp shell.cpp)
culprit_set_defaults(culprit_tool_support)
target_link_libraries(culprit_tool_support PUBLIC culprit_llvm)
