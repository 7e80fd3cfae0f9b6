#include "runtime/process/callbacks.h"

#include "runtime/gpu/last_error.h"
#include "runtime/process/state.h"
#include "runtime/support/log.h"

namespace culprit::runtime {
namespace {

/// How long the end of the process waits for a callback that the messenger is in.
constexpr seconds time_to_return = 2s;

/// While it lives, the thread has a new state, and is owed no error.
class callback_scope {
public:
  explicit callback_scope(const notice& given)
      : interrupted_(own_state), owed_error_(std::exchange(owed_error, cudaSuccess)) {
    thread_state& fresh = start_thread();
    fresh.is_in_callback = true;
    if (interrupted_) fresh.last_raised = interrupted_->last_raised;
    notice_depth = given.depth + 1;
  }
  callback_scope(const callback_scope&) = delete;
  callback_scope& operator=(const callback_scope&) = delete;
  ~callback_scope() {
    notice_depth = 0;
    restore_thread(interrupted_);
    owed_error = owed_error_;
    note_whether_owed(owed_error || (interrupted_ && interrupted_->undelivered));
  }

private:
  thread_state* interrupted_;
  cudaError_t owed_error_;
};

void hand_over(const notice& given) {
  const callback_scope scope(given);
  const std::shared_ptr<const culprit_callback> callback = find_callback(given.kind);
  if (callback && callback->call(callback->data, {given.text.data(), given.text.size()})) return;
  if (given.kind == callback_kind::on_log)
    print_on_stderr(given.text);
  else if (callback)
    log(log_level::errors, "the on_failure callback threw an exception, which is ignored");
}

} // namespace

void run_callbacks(whose_notices whose, const culprit_cudart* cudart) {
  if (notice_depth > 0 || !has_notice(whose)) return;
  std::optional<quiet_calls> keeps_last_error;
  if (cudart) keeps_last_error.emplace(*cudart);
  while (const std::optional<notice> next = take_notice(whose)) hand_over(*next);
}

void wait_for_messenger(seconds limit) {
  const auto start = steady::now();
  while (with_ledger([] { return state().has_messenger; }) && steady::now() - start < limit)
    std::this_thread::sleep_for(1ms);
}

void end_callbacks() {
  run_callbacks(whose_notices::anyones, nullptr);
  if (notice_depth == 0) wait_for_messenger(time_to_return);
  set_callback(callback_kind::on_failure, nullptr);
  set_callback(callback_kind::on_log, nullptr);
  // Some are left if it is a callback that ends the process.
  while (const std::optional<notice> left = take_notice(whose_notices::anyones))
    if (left->kind == callback_kind::on_log) print_on_stderr(left->text);
}

} // namespace culprit::runtime
