# Translated code includes these, so the tool carries them.
foreach(header abi instructions detect/watch_abi)
  set(path ${PROJECT_SOURCE_DIR}/runtime/sim/${header}.h)
  get_filename_component(name ${header} NAME)
  file(READ ${path} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
configure_file(embedded_headers.inc.in embedded_headers.inc @ONLY)

add_library(culprit_tool_sim STATIC
  build.cpp device_code.cpp object_file.cpp refusals.cpp translate.cpp translate_arithmetic.cpp
  translate_control.cpp translate_conversion.cpp translate_image.cpp translate_memory.cpp
  user_lines.cpp value_flow.cpp watch_accesses.cpp watch_taints.cpp writer.cpp writer_calls.cpp)
culprit_set_defaults(culprit_tool_sim)
target_include_directories(culprit_tool_sim PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(culprit_tool_sim PUBLIC culprit_tool_command_line culprit_tool_ptx PRIVATE LLVMObject)
