#include "runtime/process/probes.h"

#include "runtime/process/holds.h"
#include "runtime/report/error_class.h"

namespace culprit::runtime {
namespace {

/// Another thread's default stream has no handle that this thread could use.
bool can_use_handle(const stream& one, thread_id thread) {
  return !one.is_destroyed && (!one.name.thread || one.name.thread == thread);
}

cudaStream_t handle_of(const stream& one) { return static_cast<cudaStream_t>(const_cast<void*>(one.name.handle)); }

/// A stream or event to ask, and what has ended if it says that it is done.
struct question {
  stream_id stream;
  const void* handle;
  moment event_recorded;
  frontier covered;
};

/// Whether some of the launches that a held kernel may be come before the event, so that its being done would rule them out.
bool may_narrow(const recorded_event& event) {
  return event.settles && std::ranges::any_of(state().failures.open(), [&](const auto& failed) {
           return failed->kernel == kernel_state::held && std::ranges::any_of(failed->claims, [&](const claim& owed) {
                    return owed.stream && event.after.until(owed.stream) >= owed.first;
                  });
         });
}

std::vector<question> list_questions(context_id context, thread_id thread, moment asked) {
  engine_state& all = state();
  std::vector<question> questions;
  // Asking a stream that is being captured, or the legacy stream beside it, would break the capture.
  if (all.graphs.open_captures() > 0) return questions;
  for (const auto& [id, one] : all.history.streams()) {
    if (one.context != context || !can_use_handle(one, thread)) continue;
    if (one.last_work <= one.settled && !all.hangs.is_watched(id)) continue;
    questions.push_back({id, one.name.handle, 0, {}});
    all.history.cover_stream(one, asked, questions.back().covered);
  }
  const auto is_ambiguous = [](const auto& failed) {
    return failed->kernel == kernel_state::held && !failed->origin.is_certain();
  };
  if (std::ranges::none_of(all.failures.open(), is_ambiguous)) return questions;
  for (const auto& [handle, event] : all.history.events())
    if (event.context == context && event.is_event && may_narrow(event))
      questions.push_back({0, handle, event.recorded, event.after});
  return questions;
}

cudaError_t ask(const culprit_cudart& cudart, const question& asked) {
  void* const handle = const_cast<void*>(asked.handle);
  if (!asked.stream) return cudart.cudaEventQuery(static_cast<cudaEvent_t>(handle));
  // Unseen code may have begun a capture.
  if (is_capturing(cudart, static_cast<cudaStream_t>(handle)).value_or(true)) return cudaErrorStreamCaptureUnsupported;
  return cudart.cudaStreamQuery(static_cast<cudaStream_t>(handle));
}

bool needs_gate(const failure& failed, std::span<const observer> observers) {
  if (failed.is_delivered() || failed.is_handled() || failed.is_blocking() || !failed.is_context_alive()) return false;
  return std::ranges::none_of(observers, [&](const observer& one) {
    return one.doing == activity::in_wait && one.latest && covers(*one.latest, failed);
  });
}

bool is_behind_gate(stream_id on) {
  return std::ranges::any_of(state().failures.open(), [&](const auto& failed) {
    return failed->gate && std::ranges::count(failed->claims, on, &claim::stream);
  });
}

} // namespace

std::vector<stream_id> probe_progress(context_state& context) {
  engine_state& all = state();
  const thread_id thread = this_thread().id;
  std::unique_lock handles(all.handles_mutex);
  ledger_lock lock(all.ledger_mutex);
  if (!all.find_context(context.name.id) || context.first_cause) return {};
  const moment asked = all.history.tick();
  const std::vector<question> questions = list_questions(context.name.id, thread, asked);
  lock.unlock();

  std::vector<cudaError_t> answers;
  if (!questions.empty() && !context.is_gone()) {
    const own_calls own(context);
    for (const question& one : questions) answers.push_back(ask(context.cudart, one));
  }
  handles.unlock();

  lock.lock();
  collect_records();
  std::vector<stream_id> busy;
  for (size_t i = 0; i < answers.size(); ++i) {
    const question& one = questions[i];
    const recorded_event* event = one.stream ? nullptr : all.history.find_event(one.handle);
    // An event that has been recorded again answers for its new place.
    if (answers[i] == cudaSuccess && (one.stream || (event && event->recorded == one.event_recorded)))
      all.history.settle(one.covered);
    if (answers[i] == cudaErrorNotReady && one.stream) busy.push_back(one.stream);
    if (is_sticky(answers[i])) note_context_lost(context, answers[i]);
  }
  all.failures.take_in_answers(context.name.id, asked);
  review_holds();
  return busy;
}

bool probe_for_loss(context_state& context) {
  std::unique_lock handles(state().handles_mutex);
  ledger_lock lock(state().ledger_mutex);
  if (context.first_cause) return true;
  if (!state().find_context(context.name.id)) return false;
  lock.unlock();
  if (context.is_gone()) return false;
  size_t free_bytes = 0, total_bytes = 0;
  const cudaError_t status = (own_calls(context), context.cudart.cudaMemGetInfo(&free_bytes, &total_bytes));
  handles.unlock();
  lock.lock();
  if (is_sticky(status)) note_context_lost(context, status);
  return is_sticky(status);
}

void place_gates() {
  struct gate {
    std::shared_ptr<context_state> context;
    cudaStream_t stream;
    u32 number;
  };
  engine_state& all = state();
  const thread_id thread = this_thread().id;
  const std::lock_guard handles(all.handles_mutex);
  ledger_lock lock(all.ledger_mutex);
  const std::vector<observer> observers = all.observers();
  std::vector<gate> gates;
  for (const auto& failed : all.failures.open()) {
    if (all.graphs.open_captures() > 0 || !needs_gate(*failed, observers)) continue;
    const std::shared_ptr<context_state> context = all.find_context(failed->context);
    // A process with no unseen code may yet load some.
    if (!context || !context->backend.has_other_ways_to_wait) continue;
    u32 number = 0;
    for (const claim& owed : failed->claims) {
      const stream* on = all.history.find_stream(owed.stream);
      if (!on || !can_use_handle(*on, thread) || is_behind_gate(on->id)) continue;
      if (!number) number = context->mail.close_gate(*context->pinned());
      if (number) gates.push_back({context, handle_of(*on), number});
    }
    if (!number) continue;
    failed->gate = number;
    ++failed->gates_placed;
    failed->blocking_since = all.now();
  }
  lock.unlock();
  for (const gate& one : gates) {
    if (one.context->is_gone()) continue;
    const own_calls own(*one.context);
    if (!is_capturing(one.context->cudart, one.stream).value_or(true)) one.context->launch_gate(one.stream, one.number);
  }
}

} // namespace culprit::runtime
