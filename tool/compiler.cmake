# The compiler proper: scan, plan and emit, which driver/instrument.cpp runs in that order.
add_library(culprit_compiler STATIC
  scan/access_usage.cpp
  scan/arguments.cpp
  scan/arithmetic_facts.cpp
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
  scan/device_calls.cpp
  scan/early_lookups.cpp
  scan/float_order.cpp
  scan/float_sites.cpp
  scan/functions.cpp
  scan/hazards.cpp
  scan/integer_sites.cpp
  scan/launch_sites.cpp
  scan/local_pointers.cpp
  scan/local_variables.cpp
  scan/loop_tests.cpp
  scan/lost_code.cpp
  scan/meetings.cpp
  scan/operations.cpp
  scan/origins.cpp
  scan/parse_files.cpp
  scan/pass.cpp
  scan/places.cpp
  scan/prelude.cpp
  scan/preprocess_log.cpp
  scan/products.cpp
  scan/ranges.cpp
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
  scan/terms.cpp
  scan/throw_sites.cpp
  scan/trap_sites.cpp
  scan/wait_loops.cpp
  plan/call_notes.cpp
  plan/calls.cpp
  plan/float_operations.cpp
  plan/integer_operations.cpp
  plan/origins.cpp
  plan/plan.cpp
  emit/assert_sites.cpp
  emit/bounds_sites.cpp
  emit/call_sites.cpp
  emit/caller_sites.cpp
  emit/edits.cpp
  emit/emit.cpp
  emit/float_sites.cpp
  emit/integer_sites.cpp
  emit/launch_sites.cpp
  emit/layout.cpp
  emit/loop_tests.cpp
  emit/opencl_prelude.cpp
  emit/origins.cpp
  emit/roll_calls.cpp
  emit/site_editor.cpp
  emit/sites.cpp
  emit/tables.cpp
  emit/terms.cpp
  emit/throw_sites.cpp
  emit/trap_sites.cpp)
culprit_set_defaults(culprit_compiler)
target_link_libraries(culprit_compiler PUBLIC culprit_llvm PRIVATE culprit_clang culprit_tool_ptx culprit_tool_support)
# Clang's own code takes nearly all of a run, and its headers are slow to optimise.
target_compile_options(culprit_compiler PRIVATE -O1 -Wno-nonnull)
# This halves the time of a build.
target_precompile_headers(culprit_compiler PRIVATE
  <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/DeclTemplate.h> <clang/AST/ExprCXX.h> <clang/AST/StmtCXX.h>)
