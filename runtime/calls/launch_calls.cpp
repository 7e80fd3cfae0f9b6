// The calls that launch a kernel or a graph. They note the launch, and never wait or deliver.
#include "runtime/calls/handlers.h"
#include "runtime/calls/named_stream.h"
#include "runtime/calls/stamping.h"
#include "runtime/gpu/pointers.h"
#include "runtime/process/contexts.h"
#include "runtime/process/holds.h"
#include "runtime/process/libraries.h"
#include "runtime/process/memory_watch.h"
#include "runtime/process/waits.h"
#include "runtime/report/python.h"
#include "runtime/report/report.h"
#include "runtime/report/values.h"
#include "runtime/support/locks.h"
#include "runtime/support/log.h"

namespace culprit::runtime {
namespace {

void find_bad_argument(const culprit_call& call, int device, launch_note& note) {
  const kernel& code = *note.made.code;
  for (size_t i = 0; call.arguments && i < std::max<size_t>(code.name.parameters.size(), 64); ++i) {
    const void* pointer = code.is_pointer_parameter(i) ? *static_cast<const void**>(call.arguments[i]) : nullptr;
    if (!pointer || device_can_reach(*call.cudart, device, pointer)) continue;
    note.bad_argument = i + 1;
    note.bad_pointer = pointer;
    return;
  }
}

[[gnu::noinline]] void trace(const launch_note& note, int device) {
  static constinit std::atomic<u64> traced = 0;
  const launch& made = note.made;
  const std::string what = made.graph ? "a graph"
                                      : made.code->name.full + "<<<" + index_text(made.grid) + ", " +
                                            index_text(made.block) + ", " + std::to_string(made.shared_bytes) + ">>>";
  log(log_level::errors, "launch " + std::to_string(++traced) + ": " + what + " on device " + std::to_string(device) +
                             ", stream " + value_text(detail::pointer_value, reinterpret_cast<u64>(note.stream), ""));
}

launch_note& start_note(thread_state& thread, const culprit_call& call) {
  // An assignment would build a temporary, and then copy it.
  std::destroy_at(&thread.last_launch);
  launch_note& note = *new (&thread.last_launch) launch_note;
  note.is_fresh = true;
  note.function = call.function;
  note.stream = stream_of(call);
  note.cudart = call.cudart;
  note.made.thread = thread.id;
  note.made.labels = thread.label_numbers.empty() ? 0 : thread.label_numbers.back();
  return note;
}

/// What must come before a launch that may write a record. Returns false if the launch is not to be made.
bool prepare(const culprit_call& call, context_state& context, launch_note& note) {
  ensure_bound(context);
  if (!note.made.code || !note.made.code->has(detail::never_waits))
    state().has_kernel_that_may_wait.store(true, std::memory_order_relaxed);
  if (is_on(option_id::trace_kernels) || logs(log_level::trace)) trace(note, context.name.device);
  if (is_on(option_id::validate_args) && note.made.code) find_bad_argument(call, context.name.device, note);
  return !note.bad_argument;
}

cudaError_t capture(culprit_call& call, const named_stream& target, launch_note& note) {
  const cudaError_t status = call.invoke(&call);
  note.is_captured = true;
  if (status != cudaSuccess) return status;
  const std::lock_guard lock(state().ledger_mutex);
  note.made.number = state().history.tick();
  if (!note.made.graph && note.made.code->host_function) state().graphs.add_captured(target.name(), note.made);
  if (note.made.graph)
    for (const launch& node : note.made.graph->kernels) state().graphs.add_captured(target.name(), node);
  return status;
}

/// An executable graph's launches run one after another, on whatever streams, and its event nodes order other work too.
void order_graph_launch(const launch& made) {
  launch_history& history = state().history;
  stream* on = history.find_stream(made.stream);
  if (!on) return;
  const void* const handle = made.graph->executable;
  const executable_graph& executable = state().graphs.executable(handle);
  history.order_after_event(*on, handle);
  for (const void* event : executable.awaited_events) history.order_after_event(*on, event);
  history.record_event(handle, *on, made.submitted).is_event = false;
  for (const void* event : executable.recorded_events) history.record_event(event, *on, made.submitted).settles = false;
}

/// Numbers the launch, stamps it if it has a twin, and makes it.
cudaError_t submit(thread_state& thread, culprit_call& call, context_state& context, const named_stream& target,
                   bool will_wait) {
  engine_state& all = state();
  launch_note& note = thread.last_launch;
  launch& made = note.made;
  std::unique_lock<quick_mutex> submission;
  if (made.code && made.code->is_checked()) submission = all.submission_mutex.lock_unless_stuck(submission_patience);

  ledger_lock lock(all.ledger_mutex);
  stream* on = target.find_or_add(lock);
  if (!on) return lock.unlock(), call.invoke(&call);
  // A stream that was first met on another device's thread was taken to be that device's.
  if (made.code && on->unsettled.empty()) on->context = context.name.id;
  const bool was_idle = on->unsettled.empty();
  made.context = on->context;
  made.stream = on->id;
  made.is_in_order = submission.owns_lock();
  // The check that follows is told of whatever fails from now on, even if another thread is told first.
  if (will_wait) begin_wait(thread, wait_kind::launch_that_waits, made.context);
  if (made.graph) made.replay = all.graphs.executable(made.graph->executable).replays++;
  all.history.begin_launch(made);
  if (made.is_in_order && context.stamps.wants_stamp(made, all.history, will_wait || context.has_had_failure))
      [[unlikely]]
    launch_stamp(lock, context, made.number - 1, made.stream, note.stream);
  lock.unlock();

  const cudaError_t status = call.invoke(&call);

  lock.lock();
  all.history.end_launch(made, status == cudaSuccess);
  if (made.graph && status == cudaSuccess) order_graph_launch(made);
  if (made.graph && status != cudaSuccess) --all.graphs.executable(made.graph->executable).replays;
  lock.unlock();
  if (submission) submission.unlock();
  // A library that has been loaded since may be the next to wait. A launch that follows another on a busy stream need not look.
  if (was_idle && made.is_checked()) redirect_new_libraries();
  return status;
}

bool polls(const launch& made) {
  return made.graph ? made.graph->has_unknown_kernels || std::ranges::any_of(made.graph->kernels, polls)
                    : made.code->has(detail::polls);
}

/// Under --bounds: brings the table that the kernel reads up to date, and then submits it.
[[gnu::noinline]] cudaError_t submit_with_table(thread_state& thread, culprit_call& call, context_state& context,
                                                const named_stream& target, bool will_wait) {
  const launch& made = thread.last_launch.made;
  if (!made.is_checked()) return submit(thread, call, context, target, will_wait);
  prepare_memory(thread, context, *call.cudart, target.name(), made.code, call.arguments);
  const cudaError_t status = submit(thread, call, context, target, will_wait);
  if (status == cudaSuccess) state().allocations.add_launch(context, target.name(), target.handle(), polls(made));
  return status;
}

/// `is_own` says that the launch is from code that links the runtime, or is of its kernels. A prebuilt library's other launches
/// are only followed, for the order that they create and for the report of a fault.
[[gnu::hot]] cudaError_t note_and_launch(thread_state& thread, culprit_call& call, bool is_own) {
  launch_note& note = thread.last_launch;
  context_state* const context =
      is_own || state().has_launched.load(std::memory_order_relaxed) ? current_context(thread, *call.cudart) : nullptr;
  if (!context) return note.status = call.invoke(&call);
  if (is_own && !prepare(call, *context, note))
    return note.status = set_last_error(*call.cudart, cudaErrorInvalidValue);

  const named_stream target(thread, *call.cudart, note.stream, context);
  const bool will_wait = is_own && waits_after_each_launch();
  // A capture that began out of sight matters only to a check that would wait.
  const bool is_captured =
      will_wait ? is_capturing(*call.cudart, note.stream).value_or(false) : target.is_in_seen_capture();
  if (is_own && any_unit_checks_bounds) [[unlikely]] {
    if (!is_captured) return note.status = submit_with_table(thread, call, *context, target, will_wait);
    // The graph may be launched out of sight.
    state().allocations.publish(*context);
  }
  return note.status = is_captured ? capture(call, target, note) : submit(thread, call, *context, target, will_wait);
}

/// A library such as PyTorch launches far more kernels than the program does, so most of them only extend a run.
cudaError_t launch_prebuilt(thread_state& thread, culprit_call& call, const kernel& code) {
  engine_state& all = state();
  if (!all.has_launched.load(std::memory_order_relaxed)) return call.invoke(&call);
  launch_run& run = thread.prebuilt_run;
  const stream_name name = named_stream(thread, call).name();
  if (!run.has_two || run.on != name || run.latest != all.history.now() ||
      all.has_open_capture.load(std::memory_order_relaxed)) [[unlikely]] {
    launch& made = start_note(thread, call).made;
    made.code = &code;
    const cudaError_t status = note_and_launch(thread, call, false);
    // Work that another thread submitted meanwhile may come before the next launch, though not before this one.
    const bool is_second = run.on == name && run.latest + 1 == made.number && made.submitted == made.number + 1;
    run = {name, made.stream, made.submitted, is_second};
    return status;
  }
  const cudaError_t status = call.invoke(&call);
  if (run.latest == all.history.now()) [[likely]]
    return status;
  // Another thread has begun a wait, perhaps, which would settle the first two of the run and not cover this launch.
  launch late{.number = run.latest, .stream = run.stream, .thread = thread.id, .code = &code};
  const std::lock_guard lock(all.ledger_mutex);
  if (const stream* on = all.history.find_stream(run.stream)) late.context = on->context;
  all.history.end_launch(late, status == cudaSuccess);
  return status;
}

} // namespace

namespace handle {

[[gnu::hot]] cudaError_t launches_kernel(thread_state& thread, culprit_call& call) {
  const kernel& code = thread.kernels.find(call.function);
  if (call.cudart->is_redirected && !code.host_function) return launch_prebuilt(thread, call, code);
  launch& made = start_note(thread, call).made;
  made.code = &code;
  made.grid = {call.grid.x, call.grid.y, call.grid.z};
  made.block = {call.block.x, call.block.y, call.block.z};
  made.shared_bytes = call.shared_bytes;
  made.python = current_python_call();
  return note_and_launch(thread, call, true);
}

cudaError_t launches_graph(thread_state& thread, culprit_call& call) {
  launch& made = start_note(thread, call).made;
  with_ledger([&] {
    made.graph = state().graphs.executable(call.executable).contents;
    prepare_replay();
  });
  return note_and_launch(thread, call, !call.cudart->is_redirected || made.graph->has_checked_kernels);
}

cudaError_t registers_kernel(thread_state&, culprit_call& call) {
  register_kernel(call.function, call.symbol);
  return cudaSuccess;
}

cudaError_t names_kernel(thread_state&, culprit_call& call) {
  const cudaError_t status = call.invoke(&call);
  if (status == cudaSuccess && call.result) register_kernel_handle(*call.result, call.function);
  return status;
}

cudaError_t gives_kernel_to_driver(thread_state& thread, culprit_call& call) {
  const cudaError_t status = names_kernel(thread, call);
  if (status != cudaSuccess || call.cudart->is_redirected) return status;
  // The driver's launch of it cannot be seen, so this is the last chance to bind its unit.
  if (context_state* context = current_context(thread, *call.cudart)) ensure_bound(*context);
  if (!any_unit_checks_bounds) return status;
  state().allocations.add_unseen_launches();
  publish_if_urgent();
  return status;
}

cudaError_t gives_driver_function(thread_state&, culprit_call& call) {
  // Programs get these in order to use the tensor memory accelerator, and none of them waits.
  if (!call.symbol || !std::string_view(call.symbol).starts_with("cuTensorMap")) note_unseen_code();
  return call.invoke(&call);
}

} // namespace handle
} // namespace culprit::runtime
