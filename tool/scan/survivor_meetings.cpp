#include "tool/scan/survivor_meetings.h"

namespace culprit::tool {
namespace {

constexpr suspicion from_editable_barrier = 2;
constexpr size_t first_own_bit = 2, last_bit = 63;

} // namespace

bool history::join(const history& other) {
  const history before = *this;
  has_site |= other.has_site;
  has_unnoticed_site |= other.has_unnoticed_site;
  has_site_since_active_mask |= other.has_site_since_active_mask;
  has_unordered_store |= other.has_unordered_store;
  unnoticed_meetings |= other.unnoticed_meetings;
  of_memory |= other.of_memory;
  return before != *this;
}

void meeting_ledger::restart() {
  now = {};
  roll_calls_.clear();
  needs_barriers_ = false;
  hazard_.clear();
}

void meeting_ledger::pass_site() { now.has_site = now.has_unnoticed_site = now.has_site_since_active_mask = true; }

suspicion meeting_ledger::pass_editable_barrier(size_t meeting) {
  barriers_.insert(meeting);
  now.has_unordered_store = now.has_unnoticed_site = false;
  now.unnoticed_meetings &= spanning_blocks_;
  if (!now.has_site) return 0;
  now.of_memory = (now.of_memory & spanning_blocks_) | from_editable_barrier;
  return from_editable_barrier;
}

suspicion meeting_ledger::bit_of(const meeting_visit& meeting) {
  for (const auto& [known, bit] : meetings_)
    if (known.where == meeting.where && known.editable == meeting.editable) return bit;
  return meetings_.emplace_back(meeting, suspicion{1} << std::min(first_own_bit + meetings_.size(), last_bit)).second;
}

suspicion meeting_ledger::pass(const meeting_visit& meeting) {
  if (meeting.is_barrier) now.has_unordered_store = false;
  if (!now.has_site) return 0;
  const suspicion bit = bit_of(meeting);
  if (meeting.spans_blocks) spanning_blocks_ |= bit;
  if (now.has_unnoticed_site || meeting.spans_blocks) now.unnoticed_meetings |= bit;
  if (meeting.is_barrier) now.of_memory |= bit;
  // Lanes that leave at a warp's roll call are then missing from the rest of the block.
  if (meeting.editable) now.has_unnoticed_site = true;
  return bit;
}

void meeting_ledger::note_use(suspicion used, danger kind, clang::SourceLocation where) {
  used &= ~from_active_mask;
  // Since that meeting there has been a barrier, at which the whole block can leave.
  if (used & ~now.unnoticed_meetings) needs_barriers_ = true;
  used &= now.unnoticed_meetings;
  if (!used) return;
  for (const auto& [meeting, bit] : meetings_) {
    if (!(used & bit)) continue;
    if (meeting.editable)
      roll_calls_.insert(*meeting.editable);
    else if (kind != danger::slight && hazard_.empty())
      hazard_ = std::string(kind == danger::address ? "an address at " : "the end of a loop at ") +
                context_.line_of(where) + " depends on what its threads give each other at " +
                context_.line_of(meeting.where) + ", where culprit cannot tell that one is missing";
  }
}

void meeting_ledger::conclude(kernel_fact& kernel) const {
  kernel.survivor_hazard = hazard_;
  kernel.roll_calls = roll_calls_;
  if (needs_barriers_) kernel.roll_calls.insert(barriers_.begin(), barriers_.end());
}

} // namespace culprit::tool
