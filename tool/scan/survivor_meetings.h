// For one kernel: at which meetings a failed thread may be missing, and which of those need a roll call.
//
// A value is *suspect* if it may differ because a thread was missing from a meeting. A suspect value is harmless until it is
// put to a use that could damage memory or keep the kernel from ending.
#pragma once

#include "tool/scan/context.h"

namespace culprit::tool {

/// The meetings that make a value suspect, a bit for each. All the barriers that can have a roll call share one.
using suspicion = std::uint64_t;
/// Not a suspicion, but it travels like one: the value comes from `__activemask()`.
constexpr suspicion from_active_mask = 1;

/// What may have happened by some point of the kernel. "Unnoticed" means since the last barrier that can have a roll call.
struct history {
  bool has_site = false;
  bool has_unnoticed_site = false;
  bool has_site_since_active_mask = false;
  /// The thread has written shared memory since its last barrier.
  bool has_unordered_store = false;
  /// The meetings that came after an unnoticed site, and are unnoticed themselves.
  suspicion unnoticed_meetings = 0;
  /// The meetings after which it may read what a failed thread should have written.
  suspicion of_memory = 0;

  /// Adds what may have happened on another path. Returns whether that is news.
  bool join(const history& other);
  bool operator==(const history&) const = default;
};

/// One meeting, as the search comes to it.
struct meeting_visit {
  /// In the user's code: the meeting, or the call of the library that has it.
  clang::SourceLocation where;
  /// Its index among the pass's, if it can have a roll call.
  std::optional<size_t> editable = {};
  /// It is a barrier, so it orders memory.
  bool is_barrier = false;
  /// It is for a whole cluster, so a block's roll call does not make up for it.
  bool spans_blocks = false;
};

enum class danger : std::uint8_t {
  /// It is worth a roll call, but not the context.
  slight,
  address,
  loop_end
};

class meeting_ledger {
public:
  explicit meeting_ledger(const scan_context& context) : context_(context) {}

  /// Forgets the history and the uses, for another round over the kernel.
  void restart();
  void pass_site();
  /// A barrier of the block that can have a roll call. Returns the suspicion of its result.
  suspicion pass_editable_barrier(size_t meeting);
  /// Any other meeting. Returns the suspicion of its result.
  suspicion pass(const meeting_visit& meeting);
  void note_use(suspicion used, danger kind, clang::SourceLocation where);
  /// From the last round.
  void conclude(kernel_fact& kernel) const;

  history now;

private:
  suspicion bit_of(const meeting_visit& meeting);

  const scan_context& context_;
  /// Each meeting with its bit. In a very large kernel the last ones share a bit.
  std::vector<std::pair<meeting_visit, suspicion>> meetings_;
  std::set<size_t> barriers_, roll_calls_;
  suspicion spanning_blocks_ = 0;
  bool needs_barriers_ = false;
  std::string hazard_;
};

} // namespace culprit::tool
