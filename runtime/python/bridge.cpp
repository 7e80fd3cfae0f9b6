// The functions that the Python package calls through ctypes; python/culprit/_bridge.py is the other side. Reports are JSON, and
// last until the thread's next call.
//
// This library holds a copy of the engine, so that options, labels and callbacks can be set before any checked code is loaded.
// Loading it does not start the engine.
#include "runtime/interface/binary.h"
#include "runtime/interface/own_engine.h"
#include "runtime/python/frames.h"

namespace culprit::python {
namespace {

const culprit_engine& engine() {
  static const culprit_engine* const found = runtime::find_process_engine();
  return *found;
}

const culprit_engine& started_engine() {
  engine().attach(nullptr);
  return engine();
}

culprit_caller as_caller(const char* function) {
  static constexpr culprit_binary without_cudart{};
  const culprit_binary* const first = engine().first_binary();
  return {first ? first : &without_cudart, [] { return false; }, nullptr, "", 0, function};
}

const char* json_of(culprit_text report) { return report.size ? engine().to_json(report).data : nullptr; }
const char* json_of(const culprit_raised* raised) { return raised ? json_of(raised->report) : nullptr; }

/// It returns false if it has raised an exception.
using python_function = bool (*)(const char* text, std::size_t size);

bool call_with_text(void* function, culprit_text text) {
  return reinterpret_cast<python_function>(function)(text.data, text.size);
}

bool call_with_json(void* function, culprit_text report) { return call_with_text(function, engine().to_json(report)); }

[[gnu::constructor]] void join_engine() { engine().serve_python(current_call); }

} // namespace

#pragma GCC visibility push(default)
extern "C" {

bool culprit_python_has_checked_code() { return engine().first_binary() != nullptr; }

const char* culprit_python_check() {
  const culprit_caller caller = as_caller("check");
  return json_of(started_engine().check_contexts(&caller));
}

const char* culprit_python_configure(const char* options, std::size_t size) {
  const culprit_caller caller = as_caller("configure");
  return json_of(started_engine().configure(&caller, {options, size}));
}

void culprit_python_push_label(const char* label, std::size_t size) { started_engine().push_label({label, size}); }
void culprit_python_pop_label() { started_engine().pop_label(); }

const char* culprit_python_last_report() { return json_of(started_engine().last_report()); }
std::uint64_t culprit_python_count_of_reports() { return engine().count_of_reports(); }
const char* culprit_python_recall_report(std::uint64_t number, bool* is_this_threads) {
  return started_engine().recall_report(number, is_this_threads).data;
}

void culprit_python_on_failure(python_function function) {
  const culprit_callback callback{call_with_json, nullptr, reinterpret_cast<void*>(function)};
  started_engine().on_failure(function ? &callback : nullptr);
}

void culprit_python_on_log(python_function function) {
  const culprit_callback callback{call_with_text, nullptr, reinterpret_cast<void*>(function)};
  started_engine().on_log(function ? &callback : nullptr);
}

void culprit_python_end_callbacks() { started_engine().end_callbacks(); }

} // extern "C"
#pragma GCC visibility pop

} // namespace culprit::python
