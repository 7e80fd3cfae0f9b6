// A failed launch as plain data, from its record to its delivery. Its life has three sides, each with states of its own: what
// has become of its kernel, how far its report has got, and which waits have been told.
#pragma once

#include "runtime/interface/binary.h"
#include "runtime/launches/attribution.h"

#include <driver_types.h>

namespace culprit::runtime {

/// The time for which the process has run. It stands still while the process is stopped, as by a debugger.
using running_time = seconds;

///   held -> released -> ended -> counted
///     \________\_________\_________\______-> trapping -> lost
///
/// A failure that the program handled on the device starts at `released`, and a fault in the hardware at `lost`.
enum class kernel_state : std::uint8_t {
  /// The thread that wrote the record waits for a verdict, so the kernel cannot end.
  held,
  /// That thread has been told to leave. The kernel may still be running.
  released,
  ended,
  /// Its failed blocks have been read from the status array, for the last time.
  counted,
  /// The context is being ended.
  trapping,
  /// The context is gone.
  lost
};

enum class report_state : std::uint8_t {
  unreported,
  printed,
  /// Printed, and appended to the report file. That waits until the report can say whether the context survived.
  written
};

/// Why culprit ended the context, where the failed thread would not have.
enum class forced_end : std::uint8_t { none, no_check_came, still_running, other_work_still_running };

/// A stream that may have run the failed launch, and whose next wait must therefore be told. With the stream 0, the launch is
/// not known: the claim is then on the next wait of `launchers`, or of any thread if that is empty.
struct claim : suspect_stream {
  /// When a wait that covers it was first told, or 0.
  moment told_at = 0;
};

inline index3 to_index(const u32 (&parts)[3]) { return {parts[0], parts[1], parts[2]}; }

/// Null unless the simulator has written the record for one of its findings.
inline const culprit_finding* finding_of(const detail::record& written) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return written.site == 0 ? reinterpret_cast<const culprit_finding*>(written.operands[0]) : nullptr;
}

/// One grid's record. A failure has several when child grids of one launch fail, or several replays of a graph.
struct grid_part {
  u32 record_number, first_entry;
  u64 grid_id;
  index3 grid;
};

struct failed_block {
  index3 index;
  u32 threads;
  u64 site;
};

enum class count_quality : std::uint8_t {
  lower_bound,
  exact,
  /// The status array was full while the kernel ran, so no later count can be exact either.
  incomplete
};

struct outcome;

struct failure {
  context_id context = 0;
  int device = 0;
  /// Absent for a fault.
  std::optional<detail::record> record;
  std::vector<grid_part> parts;
  /// How many of them the device knows to be over. See mailbox::mark_finished().
  size_t finished_parts = 0;
  /// No launch that began after this moment can be the one.
  moment found = 0;
  running_time found_at{};

  /// `origin.streams` is where the claims start from.
  attribution origin;
  /// The streams and events have been asked how far they are since it was found, which rules out the launches that have ended.
  bool was_narrowed = false;

  kernel_state kernel = kernel_state::held;
  /// The records whose writers wait for a verdict.
  std::vector<u32> held_records;
  /// After a release that told nobody, a *gate* takes the held kernel's place: a kernel of culprit's, queued behind the failed
  /// one, that waits in the same way. This is its number, or 0.
  u32 gate = 0;
  unsigned gates_placed = 0;
  /// Since when it has been held or gated, and when a wait that covers it was last under way.
  running_time blocking_since{}, last_check{};
  /// Its failed thread may not leave the kernel, so the verdict will be to trap.
  bool is_fatal = false;
  forced_end forced = forced_end::none;
  /// The code with which the context died, or cudaSuccess.
  cudaError_t context_code = cudaSuccess;

  std::shared_ptr<const std::vector<failed_block>> blocks;
  count_quality counts = count_quality::lower_bound;

  report_state report = report_state::unreported;
  /// A thread of the program's is making the final report, and may be looking up its host calls. The keeper leaves it to that thread.
  bool has_reporter = false;
  /// Its report has been printed, and not kept back by the option `log` or `repeat`.
  bool was_shown = false;
  /// It was reported because the process is exiting, and nobody has been told of it.
  bool was_found_at_exit = false;
  /// The last that the user has heard is that the GPU is still usable.
  bool was_called_usable = false;
  /// The report as it was last built.
  std::shared_ptr<const outcome> result;

  std::vector<claim> claims;
  std::vector<thread_id> told_threads;
  /// The threads on whose behalf a wait has been told. See wait::on_behalf_of.
  std::vector<thread_id> told_on_behalf_of;

  /// The program dealt with it on the device, so it is only reported.
  bool is_handled() const { return record && record->flags & detail::goes_on; }
  /// Whether it keeps the work behind it from running.
  bool is_blocking() const { return kernel == kernel_state::held || gate; }
  /// Whether nothing more will be learned of its kernel.
  bool has_ended() const {
    return kernel == kernel_state::ended || kernel == kernel_state::counted || kernel == kernel_state::lost;
  }
  bool is_context_alive() const { return kernel != kernel_state::trapping && kernel != kernel_state::lost; }
  bool is_delivered() const { return !told_threads.empty(); }
};

} // namespace culprit::runtime
