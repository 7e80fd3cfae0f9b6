// Recognises barriers and warp operations. facts.h says what a meeting and a roll call are.
#pragma once

#include "tool/scan/context.h"

namespace culprit::tool {

struct meeting_call {
  meeting_form form;
  /// A roll call can be written for it. Otherwise it is one of Clang's built-in functions, or is from before sm_70.
  bool has_known_text = false;
};

/// Nothing if `callee` is not one of the toolkit's barriers or warp operations.
std::optional<meeting_call> meeting_of(const scan_context& context, const clang::FunctionDecl& callee);
inline std::optional<meeting_call> meeting_of(const scan_context& context, const clang::CallExpr& call) {
  return call.getDirectCallee() ? meeting_of(context, *call.getDirectCallee()) : std::nullopt;
}

/// Adds to the pass's facts what they need to know if the statement is a meeting.
void record_meeting(scan_context& context, const visit& at);

} // namespace culprit::tool
