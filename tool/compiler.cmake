# The compiler proper: scan, plan and emit, which driver/instrument.cpp runs in that order.
add_library(culprit_compiler STATIC
  scan/arguments.cpp
  scan/assert_sites.cpp
  scan/bounds_sites.cpp
  scan/call_graph.cpp
  scan/call_sites.cpp
  scan/call_targets.cpp
  scan/caller_sites.cpp
  scan/comparisons.cpp
  scan/compiler_macros.cpp
  scan/context.cpp
  scan/cross_check.cpp
  scan/functions.cpp
  scan/hazards.cpp
  scan/launch_sites.cpp
  scan/lost_code.cpp
  scan/meetings.cpp
  scan/parse_files.cpp
  scan/pass.cpp
  scan/places.cpp
  scan/prelude.cpp
  scan/preprocess_log.cpp
  scan/raw_text.cpp
  scan/reach.cpp
  scan/scan.cpp
  scan/site_facts.cpp
  scan/spared_code.cpp
  scan/survivor_calls.cpp
  scan/survivor_expressions.cpp
  scan/survivor_flow.cpp
  scan/survivor_meetings.cpp
  scan/syntax.cpp
  scan/throw_sites.cpp
  scan/trap_sites.cpp
  scan/wait_loops.cpp
  plan/plan.cpp
  emit/assert_sites.cpp
  emit/bounds_sites.cpp
  emit/call_sites.cpp
  emit/caller_sites.cpp
  emit/edits.cpp
  emit/emit.cpp
  emit/launch_sites.cpp
  emit/layout.cpp
  emit/opencl_prelude.cpp
  emit/roll_calls.cpp
  emit/site_editor.cpp
  emit/sites.cpp
  emit/tables.cpp
  emit/throw_sites.cpp
  emit/trap_sites.cpp)
culprit_set_defaults(culprit_compiler)
target_link_libraries(culprit_compiler PUBLIC culprit_llvm PRIVATE culprit_clang culprit_tool_ptx culprit_tool_support)
# Clang's own code takes nearly all of a run, and its headers are slow to optimise.
target_compile_options(culprit_compiler PRIVATE -O1 -Wno-nonnull)
