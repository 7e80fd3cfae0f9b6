// The host's end of the pinned page: takes the records that failed threads write, and answers them. It calls no CUDA function.
// culprit/detail/writers.h is the other end.
#pragma once

#include "runtime/gpu/context.h"

namespace culprit::runtime {

class mailbox {
public:
  /// Any thread may ask this at any time. The rest is for one thread at a time.
  bool has_record(pinned_memory& pinned) const {
    const u32 number = next_record_.load(std::memory_order_relaxed);
    return std::atomic_ref(pinned.page.ready[number % detail::record_count]).load(std::memory_order_acquire) ==
           number + 1;
  }

  /// Needs has_record(). Returns the record's number.
  u32 take_record(pinned_memory& pinned, detail::record& taken) {
    const u32 number = next_record_.load(std::memory_order_relaxed);
    taken = pinned.page.records[number % detail::record_count];
    std::atomic_ref(pinned.page.ready[number % detail::record_count]).store(0, std::memory_order_release);
    next_record_.store((number + 1) & detail::number_mask, std::memory_order_relaxed);
    return number;
  }

  void send_verdict(pinned_memory& pinned, u32 number, detail::verdict answer) {
    unsent_.push_back(number << detail::verdict_width | answer);
    send_unsent(pinned);
  }

  /// A verdict has to wait while its slot has another record's, which that record's writer has not read yet.
  bool has_unsent() const { return !unsent_.empty(); }
  void send_unsent(pinned_memory& pinned) {
    std::erase_if(unsent_, [&](u32 word) {
      const std::atomic_ref slot(pinned.page.verdicts[(word >> detail::verdict_width) % detail::verdict_count]);
      return slot.load() == 0 && (slot.store(word), true);
    });
  }

  /// Tells the roll calls that a record is no longer that of the run of its grid in which they are.
  static void mark_finished(pinned_memory& pinned, u32 number) {
    const std::atomic_ref slot(pinned.page.finished[number % detail::verdict_count]);
    const u32 latest = slot.load();
    if (!latest || ((number + 1 - latest) & detail::number_mask) <= detail::number_mask / 2) slot.store(number + 1);
  }

  /// Returns the new gate's number, or 0 if its slot is taken.
  u32 close_gate(pinned_memory& pinned) {
    const u32 number = last_gate_ = last_gate_ % detail::number_mask + 1;
    const std::atomic_ref slot(pinned.gates[number % gate_count]);
    return slot.load() == 0 ? (slot.store(number), number) : 0;
  }
  static void open_gate(pinned_memory& pinned, u32 number, bool traps) {
    std::atomic_ref(pinned.gates[number % gate_count]).store(traps ? ~u32{0} : 0);
  }

private:
  std::atomic<u32> next_record_ = 0;
  u32 last_gate_ = 0;
  std::vector<u32> unsent_;
};

} // namespace culprit::runtime
