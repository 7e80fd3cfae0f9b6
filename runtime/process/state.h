// What the engine knows of the process's contexts, threads, launches and failures. A forked child starts with none of it.
#pragma once

#include "runtime/failures/failure_list.h"
#include "runtime/failures/hangs.h"
#include "runtime/gpu/mailbox.h"
#include "runtime/launches/graphs.h"
#include "runtime/launches/slow_watch.h"
#include "runtime/memory/allocations.h"
#include "runtime/support/locks.h"

#include <condition_variable>

namespace culprit::runtime {

struct context_state : gpu_context {
  using gpu_context::gpu_context;

  /// Equal to binding_generation when every unit is bound here, and the watchdog has started.
  std::atomic<size_t> bound_generation = 0;
  /// Needs gpu_mutex.
  size_t units_bound = 0;

  // The rest needs the ledger's mutex, but for mailbox::has_record().
  mailbox mail;
  stamp_log stamps;
  /// Code that links the runtime has launched a kernel here. Other contexts are only followed, and never asked anything.
  bool is_watched = false;
  bool has_had_failure = false;
  /// Why it is gone, or null.
  std::shared_ptr<failure> first_cause;
  /// The failure for which culprit is ending it, or null; and since when a kernel that traps has been waiting to run.
  std::shared_ptr<failure> ending_for;
  std::optional<running_time> trap_launched;
  /// The oldest launch that was in flight when the watchdog last looked for faults.
  moment oldest_in_flight = 0;
};

/// What a shim saw of the thread's last launch, for the check that follows it.
struct launch_note {
  launch made;
  /// As the call named them.
  const void* function = nullptr;
  cudaStream_t stream = nullptr;
  const culprit_cudart* cudart = nullptr;
  cudaError_t status = cudaSuccess;
  /// No check has followed it yet.
  bool is_fresh = false;
  bool is_captured = false;
  /// Under validate_args: the number, from 1, and value of a pointer argument that the device cannot reach.
  unsigned bad_argument = 0;
  const void* bad_pointer = nullptr;
};

/// A prebuilt library's launches on one stream, with no other call between them. The history has only the first two, which
/// stand for all and show that the stream has a queue.
struct launch_run {
  stream_name on;
  stream_id stream = 0;
  /// The history's clock just after the latest that it has. The run goes on while the clock stands still.
  moment latest = 0;
  bool has_two = false;
};

/// What a shim saw of the thread's last failed call.
struct call_note {
  const char* function = nullptr;
  cudaError_t status = cudaSuccess;
  u64 bytes = 0;
  transfer_direction direction = transfer_direction::unknown;
};

/// A failure that a check could neither throw nor return. A read of the last error may get its code.
struct undelivered_note {
  wait at;
  /// What a read in code that was not rewritten gets. Thrust and CUB read the last error only to clear it.
  enum class for_other_code : std::uint8_t { nothing, code, delivery } gives;
  /// Whether `gives` lapses at the thread's next call.
  bool lapses;
};

struct thread_state {
  thread_id id = 0;
  /// Its activity in the low two bits, and above them a count that rises whenever it gets anywhere. Only the thread writes it.
  std::atomic<u64> pulse = 0;

  // These need the ledger's mutex, except that the thread itself may read them.
  wait latest_wait;
  /// Failures that are delivered after latest_wait began must be kept for it.
  bool has_unfinished_wait = false;
  u64 observed_count = 0;
  running_time observed_since{};

  // The rest is the thread's own.
  std::shared_ptr<context_state> context;
  /// It stands in for the thread's real state while a callback of the program's runs. See process/callbacks.h.
  bool is_in_callback = false;
  /// Where the program made its latest call of a shim.
  const void* shim_return_address = nullptr;
  /// The rewritten calls that are under way.
  unsigned open_calls = 0;
  /// Set by a wait in an open call that may have a failure to deliver: what cudart returned, and what the shim returned for now.
  struct statuses {
    cudaError_t real, provisional;
  };
  std::optional<statuses> open_wait;
  launch_run prebuilt_run;
  kernel_cache kernels;
  /// For --bounds, which looks at each launch's arguments.
  std::unordered_map<const kernel*, std::vector<size_t>> parameter_sizes;
  launch_note last_launch;
  call_note last_call;
  const void* last_allocation = nullptr;
  std::optional<undelivered_note> undelivered;
  /// Its last call was one of the questions after which CUB reads the last error.
  bool has_just_asked = false;

  /// The last failure raised on it; and the one whose code it was last given, and whether that was by its last call.
  std::shared_ptr<const outcome> last_raised, handed;
  bool was_just_handed = false;
  /// The last error is the code that a rewritten wait has just returned. That lasts until the thread next gives CUDA work or waits.
  bool does_last_error_lapse = false;
  /// The text that the engine last returned to it.
  std::string returned_text;
  std::vector<std::string> labels;
  /// The number of each prefix of `labels`. See launches/labels.h.
  std::vector<u64> label_numbers;

  activity doing() const { return static_cast<activity>(pulse.load(std::memory_order_relaxed) & 3); }
  /// A poll goes on from the one before it, so only leaving for good, or entering afresh, counts as getting anywhere.
  void start(activity next) {
    const u64 count =
        (pulse.load(std::memory_order_relaxed) >> 2) + (next == activity::outside || doing() == activity::outside);
    pulse.store(count << 2 | static_cast<u64>(next), std::memory_order_relaxed);
  }
};

/// A host function or callback that is queued on a stream.
struct queued_function {
  wait at;
  bool is_callback;
};

struct engine_state {
  engine_state();

  /// Held from the numbering of a checked launch until cudart has it, so that grid ids are in the order of the numbers. A launch
  /// that blocks must not stop the other threads', so they go on without it after a while.
  yielding_mutex submission_mutex;
  /// Held while a graph is read into an executable one. It also keeps their ranges of grid ids from overlapping.
  std::mutex instantiation_mutex;
  /// Held while the engine asks the program's streams and events, and by the calls that would make that unsafe.
  std::mutex handles_mutex;
  /// Held through each round of the watchdog's prober, which calls cudart.
  std::timed_mutex probe_mutex;
  /// Held while a report is built and published.
  std::mutex report_mutex;
  allocation_table allocations;

  /// Whether code that links the runtime has launched a kernel. Until then no order needs to be followed.
  std::atomic<bool> has_launched = false;
  /// Whether it has launched a kernel that is not known never to wait, and whether any code has allocated from a pool.
  std::atomic<bool> has_kernel_that_may_wait = false, has_pooled_memory = false;
  /// Copies of what is below, for the paths that take no lock.
  std::atomic<bool> has_open_capture = false, has_open_failure = false, has_undelivered_failure = false;

  /// Guards the rest, which is called the ledger. Its holder calls no CUDA function, so a stream callback may take it.
  quick_mutex ledger_mutex;
  launch_history history;
  graph_table graphs;
  failure_list failures;
  hang_watch hangs;
  slow_watch slow_launches;
  std::vector<std::shared_ptr<context_state>> contexts;
  std::vector<thread_state*> threads;
  std::list<queued_function> queued_functions;

  /// For the watchdog's two threads.
  std::condition_variable_any wake_keeper, wake_prober;
  bool has_watchdog = false, is_keeper_slow = true, has_new_wait = false, wants_probe = false, is_process_busy = false;
  bool has_drain_handler = false;
  /// A thread is handing the watchdog's notices to the program's callbacks.
  bool has_messenger = false;
  /// The program is exiting, so cudart may be gone at any time.
  bool is_exiting = false;
  std::optional<running_time> last_failure_at;

  running_time now();
  std::shared_ptr<context_state> find_context(context_id id) const;
  /// They point into the ledger.
  std::vector<observer> observers();

private:
  steady::time_point last_reading_ = steady::now();
  running_time running_{};
};

using ledger_lock = std::unique_lock<quick_mutex>;

/// For the two functions below only. The thread's is a pointer, so that it outlasts the thread's C++ destructors, which may use CUDA.
inline constinit engine_state* current_state = nullptr;
inline constinit thread_local thread_state* own_state = nullptr;
thread_state& start_thread();

inline engine_state& state() { return *current_state; }
inline thread_state& this_thread() { return own_state ? *own_state : start_thread(); }

/// Calls `body` under the ledger's mutex.
auto with_ledger(const auto& body) {
  const std::lock_guard lock(state().ledger_mutex);
  return body();
}

/// Ends the calling thread's state, and makes `earlier`, which may be null, its state again.
void restore_thread(thread_state* earlier);

/// Before anything else here is used.
void start_state();
/// A child has none of its parent's contexts, threads or failures, and any of their locks may have been held.
void restart_state_in_child();

} // namespace culprit::runtime
