// The engine's table of functions, which is the only symbol that it shows to the binary that holds it.
#include "runtime/calls/checks.h"
#include "runtime/calls/error_string.h"
#include "runtime/calls/handlers.h"
#include "runtime/calls/library.h"
#include "runtime/process/callbacks.h"
#include "runtime/process/libraries.h"
#include "runtime/process/lifetime.h"
#include "runtime/process/memory_watch.h"
#include "runtime/process/units.h"
#include "runtime/process/waits.h"
#include "runtime/report/python.h"
#include "runtime/support/log.h"

#include <cstdio>
#include <pthread.h>

namespace culprit::runtime {
namespace {

void exit_unless_valid(const std::string& error, const char* source) {
  if (error.empty()) return;
  std::fprintf(stderr, "culprit: %s: %s\n", source, error.c_str());
  std::exit(2);
}

void start_engine() {
  set_built_in_options();
  start_state();
  install_process_handlers();
}

/// It makes no CUDA call. It may run before the constructors of the binary that holds the engine.
void attach(const culprit_binary* binary) {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  static constinit std::atomic<bool> has_read_environment = false;
  pthread_once(&once, start_engine);
  if (binary) {
    add_binary(*binary);
    offer_import_shims(*binary);
  }
  if (const char* text = std::getenv("CULPRIT_OPTIONS"); text && !has_read_environment.exchange(true))
    exit_unless_valid(set_options(option_layer::environment, text), "CULPRIT_OPTIONS");
  if (binary) configure_backends();
}

void add_unit(const culprit_binary* binary, const detail::unit_info* unit) {
  // The tool checks --defaults. Version 0.1 did not, and a library that it rewrote must not end the process that loads it.
  if (const std::string error = set_options(option_layer::compiled_in, unit->defaults); !error.empty())
    log(log_level::silent, "--defaults is ignored: " + error);
  if (*unit->defaults) configure_backends();
  add_unit_tables(*unit);
  if (!unit->state_symbol) return;
  add_bindable_unit({unit, binary->cudart});
  // It cannot wait for the first launch, which may be made within a capture that a library has begun.
  redirect_new_libraries();
}

/// These return at once, and programs make them very often.
bool never_blocks(call_effect effect) {
  return role_of(effect) == call_role::last_error || effect == call_effect::asks_about_device ||
         effect == call_effect::registers_kernel;
}

[[gnu::always_inline]] inline cudaError_t handle_call(culprit_call* call) {
  constexpr static cudaError_t (*handlers[])(thread_state&, culprit_call&) = {
#define CULPRIT_EFFECT(name, ...) handle::name,
#include "common/effects.def"
#undef CULPRIT_EFFECT
  };
  const auto handler = handlers[static_cast<int>(call->effect)];
  thread_state& thread = this_thread();
  thread.was_just_handed = false;
  thread.shim_return_address = call->return_address;
  if (never_blocks(call->effect)) return handler(thread, *call);
  thread.has_just_asked = false;
  if (thread.undelivered && thread.undelivered->lapses) [[unlikely]]
    thread.undelivered->gives = undelivered_note::for_other_code::nothing;
  if (std::exchange(thread.does_last_error_lapse, false)) [[unlikely]]
    owed_error = cudaSuccess;
  const seen_call seen(thread);
  return handler(thread, *call);
}

// The functions below are the ways into the engine in which a notice can arise. Each runs the callbacks on its way out.

[[gnu::hot]] int intercept(culprit_call* call) {
  const cudaError_t status = handle_call(call);
  run_own_callbacks(call->cudart);
  return status;
}

void register_unit(const culprit_binary* binary, const detail::unit_info* unit) {
  add_unit(binary, unit);
  run_own_callbacks(nullptr);
}

template <auto Check, class... Argument>
const culprit_raised* rewritten_check(const culprit_caller* caller, Argument... arguments) {
  const culprit_raised* const raised = Check(caller, arguments...);
  run_own_callbacks(caller->binary->cudart);
  return raised;
}

/// The functions of <culprit/culprit.h> are inline, so they cannot give a return address that is sure to be in their caller.
template <auto Check, class... Argument>
const culprit_raised* library_check(const culprit_caller* caller, Argument... arguments) {
  culprit_caller located = *caller;
  located.return_address = __builtin_return_address(0);
  return rewritten_check<Check>(&located, arguments...);
}

} // namespace
} // namespace culprit::runtime

using namespace culprit::runtime;

extern "C" constinit const culprit_engine culprit_own_engine = {
    .attach = attach,
    .intercept = intercept,
    .threads_owed_an_error = &threads_owed,
    .first_backend = first_backend,
    .error_string = error_string,
    .add_unit = register_unit,
    .add_thrown_type = [](const culprit::detail::thrown_type* type) { add_thrown_type(*type); },
    .after_launch = rewritten_check<after_launch>,
    .open_call = open_call,
    .abandon_call = abandon_call,
    .after_call = rewritten_check<after_call>,
    .check_device = library_check<library::check_device>,
    .check_stream = library_check<library::check_stream>,
    .check_code = library_check<library::check_code>,
    .check_grid_size = library_check<library::check_grid_size>,
    .check_block_size = library_check<library::check_block_size>,
    .check_memory = library_check<library::check_memory>,
    .check_on_gpu = library_check<library::check_on_gpu>,
    .check_on_cpu = library_check<library::check_on_cpu>,
    .reject_argument = library_check<library::reject_argument>,
    .configure = library_check<library::configure>,
    .describe_device = library::describe_device,
    .describe_pointer = library::describe_pointer,
    .push_label = library::push_label,
    .pop_label = library::pop_label,
    .last_report = library::last_report,
    .to_json = library::to_json,
    .note_failure = library::note_failure,
    .on_failure = library::on_failure,
    .on_log = library::on_log,
    .mark_block = library::mark_block,
    .offer_tensors = offer_tensors,
    .note_tensor = note_tensor,
    .serve_python = [](const culprit_python_call* (*locate)()) { python_locator = locate; },
    .first_binary = first_binary,
    .count_of_reports = count_of_reports,
    .recall_report = library::recall_report,
    .check_contexts = library_check<library::check_contexts>,
    .end_callbacks = end_callbacks_at_exit};
