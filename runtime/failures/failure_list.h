// The failures that are not yet done with, and how records, waits and lost contexts change them. It is plain data: it calls no
// CUDA function and takes no lock.
#pragma once

#include "runtime/failures/delivery.h"
#include "runtime/launches/history.h"

#include <functional>
#include <list>

namespace culprit::runtime {

class failure_list {
public:
  /// Gives the stamps of a context that say anything about the launches from a moment on.
  using stamp_reader = std::function<std::vector<stamp>(context_id, moment)>;

  failure_list(launch_history& history, stamp_reader read_stamps)
      : history_(history), read_stamps_(std::move(read_stamps)) {}

  /// Oldest first.
  const std::list<std::shared_ptr<failure>>& open() const { return open_; }

  /// It must come before a wait settles the record's launch.
  void add_record(context_id context, int device, u32 number, const detail::record& written, running_time now);
  /// For a launch that has just been made.
  void name_site(moment number, u64 site);

  /// Follows each change to what is settled: launches that have ended are not those of a held kernel, and a released kernel
  /// has ended once they all have.
  void take_in_progress();
  /// The same, once all the streams and events of `context` have been asked how far they are.
  void take_in_answers(context_id context, moment asked);

  /// Makes `found` a part of an earlier failure of the same launch, if there is one. Returns the failure that it is now in.
  /// It is for when nothing more will be learned of which launch `found` is from.
  std::shared_ptr<failure> join_earlier(const std::shared_ptr<failure>& found);

  /// The context has died with `code`. Returns the first cause, which is a new failure if it was a fault.
  /// `forced_by` is the failure for which culprit ended it, or null.
  std::shared_ptr<failure> lose_context(context_id context, int device, cudaError_t code,
                                        const std::shared_ptr<failure>& forced_by, running_time now);
  /// The context has been reset or destroyed. Its failures have ended, and go to the next wait.
  void forget_context(context_id context);

  /// Drops the failures that no wait will be told of any more.
  void drop_finished(std::span<const observer> observers);
  /// Whether some were dropped undelivered, though reported, to bound the list.
  bool has_dropped_undelivered() const { return has_dropped_undelivered_; }

private:
  void attribute_failure(failure& failed) const;
  std::vector<stamp> stamps_from_other_records(const failure& failed) const;

  launch_history& history_;
  stamp_reader read_stamps_;
  std::list<std::shared_ptr<failure>> open_;
  bool has_dropped_undelivered_ = false;
};

} // namespace culprit::runtime
