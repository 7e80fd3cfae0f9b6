#include "runtime/cuda/thread.h"

#include "runtime/core/shared.h"

#include <map>
#include <mutex>
#include <pthread.h>
#include <utility>

namespace culprit::runtime {
namespace {

void unregister_thread(void* state);

struct thread_table {
  thread_table() { pthread_key_create(&key, unregister_thread); }

  std::mutex mutex;
  pthread_key_t key{};
  u32 last_id = 0;
  std::map<u32, const thread_state*> living;
};

thread_table& threads() { return shared<thread_table, shared_slot::threads>(); }

void unregister_thread(void* state) {
  auto& ending = *static_cast<thread_state*>(state);
  const std::lock_guard lock(threads().mutex);
  threads().living.erase(ending.id);
  delete std::exchange(ending.extras, nullptr);
}

} // namespace

void register_thread(thread_state& state) {
  const std::lock_guard lock(threads().mutex);
  if (state.id == 0) state.id = ++threads().last_id;
  state.extras = new thread_extras();
  threads().living[state.id] = &state;
  pthread_setspecific(threads().key, &state);
}

thread_activity activity_of(u32 thread) {
  const std::lock_guard lock(threads().mutex);
  const auto found = threads().living.find(thread);
  if (found == threads().living.end()) return thread_activity::gone;
  if (found->second->is_waiting) return thread_activity::waiting;
  return found->second->may_check_soon ? thread_activity::may_check_soon : thread_activity::elsewhere;
}

quiet_calls::quiet_calls() : last_error_(__real_cudaPeekAtLastError()) { cudaThreadExchangeStreamCaptureMode(&mode_); }

quiet_calls::~quiet_calls() {
  cudaThreadExchangeStreamCaptureMode(&mode_);
  if (__real_cudaPeekAtLastError() == last_error_) return;
  __real_cudaGetLastError();
  if (last_error_ != cudaSuccess) this_thread().owed_error = last_error_;
}

void consume_last_error() {
  __real_cudaGetLastError();
  this_thread().owed_error = cudaSuccess;
}

} // namespace culprit::runtime
