#include "tool/emit/roll_calls.h"

namespace culprit::tool {
namespace {

const char* opening_for(meeting_form form) {
  switch (form) {
  case meeting_form::barrier: return "CULPRIT_BARRIER(";
  case meeting_form::voting_barrier: return "CULPRIT_VOTING_BARRIER(";
  case meeting_form::warp_barrier: return "CULPRIT_WARP_BARRIER(";
  case meeting_form::warp_operation: break;
  }
  return "CULPRIT_WARP_OPERATION(";
}

} // namespace

void add_roll_call(size_t pass, const meeting_fact& meeting, edit_set& edits) {
  edits.wrap(pass, meeting.call, opening_for(meeting.form), ")");
  if (meeting.lanes) edits.wrap(pass, *meeting.lanes, "CULPRIT_LANES(", ")");
}

} // namespace culprit::tool
