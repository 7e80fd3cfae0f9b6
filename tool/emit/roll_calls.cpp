#include "tool/emit/roll_calls.h"

namespace culprit::tool {
namespace {

const char* opening_for(const meeting_fact& meeting) {
  switch (meeting.form) {
  case meeting_form::barrier: return "CULPRIT_BARRIER(";
  case meeting_form::voting_barrier: return "CULPRIT_VOTING_BARRIER(";
  case meeting_form::warp_barrier: return meeting.lanes ? "CULPRIT_WARP_BARRIER(" : "CULPRIT_WHOLE_WARP_BARRIER(";
  case meeting_form::warp_operation: break;
  }
  return "CULPRIT_WARP_OPERATION(";
}

} // namespace

void add_roll_call(size_t pass, const meeting_fact& meeting, edit_set& edits) {
  edits.wrap(pass, meeting.call, opening_for(meeting), ")");
  if (meeting.lanes) edits.wrap(pass, *meeting.lanes, "CULPRIT_LANES(", ")");
}

} // namespace culprit::tool
