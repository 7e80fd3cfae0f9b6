add_library(culprit_tool_ptx STATIC inline_assembly.cpp module.cpp tokens.cpp)
culprit_set_defaults(culprit_tool_ptx)
target_link_libraries(culprit_tool_ptx PUBLIC culprit_llvm)
