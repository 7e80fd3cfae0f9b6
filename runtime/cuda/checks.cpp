// What rewritten host code calls after a launch or a call of the CUDA runtime.
#include "runtime/cuda/allocations.h"
#include "runtime/cuda/deliver.h"
#include "runtime/cuda/graphs.h"

#include <cmath>
#include <thread>
#include <utility>

namespace culprit::runtime {
namespace {

using namespace std::chrono_literals;
using kind = check_point::kind;

bool is_never_raised(cudaError_t status) {
  switch (status) {
  case cudaSuccess:
  case cudaErrorNotReady:
  case cudaErrorCudartUnloading:
  case cudaErrorPeerAccessAlreadyEnabled:
  case cudaErrorPeerAccessNotEnabled:
  case cudaErrorHostMemoryAlreadyRegistered:
  case cudaErrorHostMemoryNotRegistered: return true;
  default: return false;
  }
}

/// Polls, because a wait that blocks could not give up.
cudaError_t wait_for_launch(const launch& made) {
  const quiet_calls quiet;
  cudaError_t status = __real_cudaStreamQuery(made.stream);
  if (status != cudaErrorNotReady) return status;
  const auto start = steady::now();
  std::optional<std::chrono::duration<double>> limit;
  while ((status = __real_cudaStreamQuery(made.stream)) == cudaErrorNotReady) {
    const auto waited = steady::now() - start;
    if (waited < 20us) continue;
    // Each of many launches behind a kernel that waits for the host would otherwise take the whole time.
    if (!limit)
      limit.emplace(options().wait * std::pow(0.25, std::max(1U, count_timeouts(made.stream_key, false)) - 1));
    if (waited >= *limit) {
      count_timeouts(made.stream_key, true);
      break;
    }
    if (waited > 20ms) std::this_thread::sleep_for(std::min<steady::duration>(waited / 200, 1ms));
  }
  return status;
}

/// The refusal of the thread's last launch.
void raise_refusal(const check_point& at) {
  const launch_note& note = this_thread().last_launch;
  const std::optional<site> where = find_site(at.site);
  const u32 flags = where ? where->flags : 0;
  const bool is_used = where && where->kind == detail::launch_call_site && !(flags & detail::result_discarded);
  if (is_never_raised(note.status) || (is_used && !note.bad_argument)) return;
  // No CUDA call would have told the program of a bad argument, so its own check is not written for one.
  raise_own_error(diagnose_launch(note), at, flags & detail::handled_next && !note.bad_argument);
}

cudaError_t check_launch(thread_state& thread, u64 site_id, const void* return_address) {
  launch_note& note = thread.last_launch;
  note.is_fresh = false;
  note.made.site = site_id;
  set_launch_site(note.made.number, site_id);
  if (note.is_captured) set_captured_site(note.made.number, site_id);

  cudaError_t status = note.status;
  const bool waits = options().check.load(std::memory_order_relaxed) == check_mode::sync;
  if (waits && status == cudaSuccess && !note.is_captured) {
    thread.is_waiting.store(true, std::memory_order_relaxed);
    const wait_scope scope{wait_scope::extent::stream, note.made.stream_key, take_epoch()};
    const cudaError_t waited = wait_for_launch(note.made);
    finish_wait(scope, waited);
    if (is_sticky(waited)) status = waited;
  }
  const done_waiting done(thread, /*has_waited=*/waits);
  if (status == cudaSuccess && !needs_attention()) [[likely]]
    return status;
  const check_point at{kind::launch, site_id, false, return_address};
  if (status == cudaSuccess || is_sticky(status)) return deliver(at, status);
  raise_refusal(at);
  return status;
}

[[gnu::noinline]] cudaError_t check_call(cudaError_t status, u64 site_id, bool waited, const void* return_address) {
  const std::optional<site> where = find_site(site_id);
  if (!where || status == cudaErrorCudartUnloading) return status;
  const std::string function = where->text;
  if (function.ends_with("LastError")) return status;

  const check_point at{status == cudaErrorNotReady ? kind::glance : kind::wait, site_id, false, return_address};
  const bool raises_own = where->flags & detail::result_discarded && !is_never_raised(status) && !is_sticky(status);
  // What is only reported comes first, so that a kernel's failure does not hide it.
  const bool is_left = where->flags & (detail::handled_next | detail::call_releases);
  if (raises_own && is_left) raise_own_error(diagnose_call(status, function), at, true);
  const cudaError_t seen = waited || is_sticky(status) ? deliver(at, status) : status;
  if (raises_own && !is_left) raise_own_error(diagnose_call(status, function), at, false);
  return seen;
}

} // namespace
} // namespace culprit::runtime

namespace culprit::detail {

using namespace runtime;

void after_launch(u64 site) {
  thread_state& thread = this_thread();
  if (thread.last_launch.is_fresh) check_launch(thread, site, __builtin_return_address(0));
}

u32 open_call() noexcept {
  thread_state& thread = this_thread();
  thread.last_launch.is_fresh = false;
  thread.last_wait = {};
  return thread.open_calls++;
}

void abandon_call(u32 depth) noexcept { culprit_v1_thread.open_calls = std::min(culprit_v1_thread.open_calls, depth); }

int after_call(int code, u64 site, bool was_opened) {
  const auto status = static_cast<cudaError_t>(code);
  thread_state& thread = this_thread();
  if (was_opened && thread.open_calls) --thread.open_calls;
  if (thread.last_allocation) name_allocation_site(std::exchange(thread.last_allocation, nullptr), site);
  // A wait clears the note of any launch among its arguments.
  if (was_opened && thread.last_launch.is_fresh) return check_launch(thread, site, __builtin_return_address(0));
  const done_waiting done(thread, was_opened);
  if (status == cudaSuccess && !(was_opened && needs_attention())) [[likely]]
    return status;
  if (status == cudaErrorNotReady && !needs_attention()) return status;
  return check_call(status, site, was_opened, __builtin_return_address(0));
}

} // namespace culprit::detail
