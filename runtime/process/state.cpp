#include "runtime/process/state.h"

#include <pthread.h>
#include <utility>

namespace culprit::runtime {
namespace {

/// The watchdog reads the clock far more often than this, so a longer gap means that the process was stopped.
constexpr seconds longest_gap = 500ms;

constinit std::atomic<thread_id> last_thread_id = 0;
constinit pthread_key_t thread_key{};

void end_thread(void* ending) {
  auto* const thread = static_cast<thread_state*>(ending);
  {
    const std::lock_guard lock(state().ledger_mutex);
    std::erase(state().threads, thread);
    for (const auto& context : state().contexts)
      if (stream* own = state().history.find_stream(stream_name{cudaStreamPerThread, context->name.id, thread->id}))
        state().history.destroy_stream(*own);
  }
  note_whether_owed(false);
  own_state = nullptr;
  delete thread;
}

} // namespace

thread_state& start_thread() {
  own_state = new thread_state();
  own_state->id = ++last_thread_id;
  pthread_setspecific(thread_key, own_state);
  const std::lock_guard lock(state().ledger_mutex);
  state().threads.push_back(own_state);
  return *own_state;
}

void restore_thread(thread_state* earlier) {
  end_thread(own_state);
  own_state = earlier;
  pthread_setspecific(thread_key, earlier);
}

engine_state::engine_state()
    : failures(history, [this](context_id id, moment oldest) {
        const std::shared_ptr<context_state> context = find_context(id);
        return context && context->pinned() ? context->stamps.read(oldest, context->pinned()->stamps)
                                            : std::vector<stamp>();
      }) {}

running_time engine_state::now() {
  const steady::time_point reading = steady::now();
  if (const seconds gap = reading - std::exchange(last_reading_, reading); gap < longest_gap) running_ += gap;
  return running_;
}

std::shared_ptr<context_state> engine_state::find_context(context_id id) const {
  const auto found = std::ranges::find(contexts, id, [](const auto& context) { return context->name.id; });
  return found == contexts.end() ? nullptr : *found;
}

std::vector<observer> engine_state::observers() {
  const running_time time = now();
  std::vector<observer> all;
  all.reserve(threads.size() + queued_functions.size());
  for (thread_state* thread : threads) {
    const u64 pulse = thread->pulse.load(std::memory_order_relaxed);
    if (std::exchange(thread->observed_count, pulse >> 2) != pulse >> 2) thread->observed_since = time;
    const auto doing = static_cast<activity>(pulse & 3);
    const bool has_wait = thread->has_unfinished_wait || doing == activity::polling;
    all.push_back({thread->id, doing, time - thread->observed_since, has_wait ? &thread->latest_wait : nullptr});
  }
  // A host function is no wait: behind a failed kernel it would never have run.
  for (const queued_function& queued : queued_functions)
    all.push_back({driver_thread, queued.is_callback ? activity::in_wait : activity::outside, 0s, &queued.at});
  return all;
}

void start_state() {
  current_state = new engine_state();
  pthread_key_create(&thread_key, end_thread);
}

void restart_state_in_child() {
  // The old one stays reachable, so that it does not count as a leak.
  [[gnu::used]] static constinit engine_state* of_parent = nullptr;
  of_parent = std::exchange(current_state, new engine_state());
  if (!own_state) return;
  const thread_state& inherited = *own_state;
  thread_state& fresh = start_thread();
  fresh.is_in_callback = inherited.is_in_callback;
  fresh.labels = inherited.labels;
  fresh.label_numbers = inherited.label_numbers;
  fresh.last_raised = inherited.last_raised;
}

} // namespace culprit::runtime
