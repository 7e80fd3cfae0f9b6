add_library(culprit_tool_command_line STATIC
  compiler_command.cpp host_command.cpp nvcc_command.cpp options.cpp outputs.cpp)
culprit_set_defaults(culprit_tool_command_line)
# Its sources give the same names to their tables of options.
set_target_properties(culprit_tool_command_line PROPERTIES UNITY_BUILD OFF)
target_link_libraries(culprit_tool_command_line PUBLIC culprit_tool_support)
