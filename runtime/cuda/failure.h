// A failed launch, from its record to its delivery.
//
// A failure is *collected* from the pinned page and attributed to the launches that could have written it. It has *ended*
// once all of those have; then it is counted, and its cell on the device is freed. It is *published* (printed and written)
// once, and *delivered* when it is thrown or its code is handed to the program. It is kept until it has both ended and been
// delivered. Everything here needs the device table's mutex, except where it says otherwise.
#pragma once

#include "runtime/cuda/device.h"
#include "runtime/cuda/thread.h"

#include <list>

namespace culprit::runtime {

/// A report, and what to throw for it.
struct outcome {
  std::shared_ptr<const failure_report> report;
  /// For a device `throw`: the bytes and type of a value, or the class and text of a constant.
  std::vector<unsigned char> thrown_bytes;
  const detail::thrown_type* thrown_type = nullptr;
  const char *constant_type = nullptr, *constant_text = nullptr;
};

/// One grid's record. A failure has several when child grids of one launch fail.
struct grid_part {
  u32 number, cell, first_entry;
  u64 grid_id;
  index3 grid;
};

/// An event behind the launches of one stream, up to an epoch.
struct marker {
  u64 stream_key, epoch;
  cudaEvent_t event;
};

struct failed_block {
  index3 index;
  u32 threads;
  u64 site;
};

struct failure {
  int device = 0;
  /// Absent for a fault, and for failures that found no room for their records.
  std::optional<detail::record> record;
  std::vector<grid_part> parts;
  /// The newest launch that it may be from on each stream; and all that it may be reported as, captured ones included.
  std::vector<launch> in_flight, candidates;
  /// The number of the one kernel launch that it can be from, or 0.
  u64 only_launch = 0;
  bool is_in_child = false;
  /// It may be from any of several replays of a graph, which share one record.
  bool spans_replays = false;
  /// The thread that launched it, or 0 if that is not certain.
  u32 owner = 0;
  steady::time_point found_at;

  std::vector<marker> markers;
  /// Later launches were already queued before the markers.
  bool has_followers = false;
  bool has_ended = false;
  bool is_fatal = false;
  /// The watchdog has tried to end the context for it, at this time.
  std::optional<steady::time_point> ended_by_force;
  bool is_known_unendable = false;

  std::vector<failed_block> blocks;
  bool is_counted = false, counts_exact = false;
  /// Some of its records or entries found no room.
  bool has_lost_parts = false;

  /// The code with which the context died, or cudaSuccess.
  cudaError_t context_code = cudaSuccess;
  std::shared_ptr<const outcome> result;
  bool is_printed = false, is_written = false, is_delivered = false;

  /// The program dealt with it on the device, so it is only published.
  bool is_handled() const { return record && record->flags & detail::goes_on; }
};

struct failure_list {
  /// Oldest first.
  std::list<std::shared_ptr<failure>> open;
  /// By device: why its context is gone, or null.
  std::array<std::shared_ptr<failure>, max_devices> first_cause;
  /// The same from before the last reset, which on a GPU does not bring the context back.
  std::array<std::shared_ptr<failure>, max_devices> former_cause;
  /// Needs no lock. True while there is an open failure or a dead context, and while the page is being read.
  std::atomic<bool> is_busy = false;
  /// Published failures were dropped undelivered, to bound the list.
  bool has_dropped = false;
  /// cudart has been unloaded.
  bool is_cuda_gone = false;
};

failure_list& failures();

/// All that a check does while nothing has failed. Needs no lock.
inline bool needs_attention() {
  device_table& table = devices();
  for (int i = table.used.load(std::memory_order_relaxed); i-- > 0;)
    if (pinned_memory* pinned = table.all[i].pinned.load(std::memory_order_acquire))
      if (std::atomic_ref(pinned->page.news).load()) return true;
  return failures().is_busy.load();
}

/// Whether `status` means that the context is gone. Needs no lock.
bool is_sticky(cudaError_t status);

/// Turns the new records of every device into failures. It must come before a wait settles their launches.
void collect();

/// Finds out which failures have ended, counts those, and drops the ones that are done with.
void advance();

/// Counts a failure that may not have ended, for a report that cannot wait.
void count_so_far(failure& failed);

/// Notes that `status` has shown the context of `ordinal` to be gone, and settles on the first cause.
void note_context_lost(int ordinal, cudaError_t status);

/// The context of `ordinal` is about to be reset: its failures have ended, and stay to be delivered.
void forget_context(int ordinal);

/// Asks the device whether its context is gone, and notes it if so.
bool probe_context(int ordinal);

/// Fills in `in_flight`, `candidates`, `is_in_child` and `owner` from the launches that are not settled.
void attribute(failure& failed, const std::vector<launch>& unsettled);

/// Builds the report from what is known now. `return_address`, if not null, is in the code that made launch `number`.
std::shared_ptr<const outcome> describe(failure& failed, u64 number = 0, const void* return_address = nullptr);

} // namespace culprit::runtime
