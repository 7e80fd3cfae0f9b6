// For --callers: chooses the calls that store a note, and the level of each. include/culprit/detail/call_notes.h defines both.
#pragma once

#include "tool/plan/plan.h"

namespace culprit::tool {

/// It goes by text: a template's instantiations count as one function, and their copies of a call as one call.
class call_notes {
public:
  /// `editable` is as unit_plan has it.
  call_notes(const unit_facts& unit, const std::vector<bool>& editable);

  /// Its id is 0 if the call has none.
  call_note note_of(const call_fact& call) const;

private:
  struct call_text {
    std::set<std::string> callees;
    bool is_editable = true;
    call_note note;
  };
  struct function_text {
    /// Keys of `calls_`.
    std::set<std::string> calls;
    /// "file:line" of each call of it.
    std::set<std::string> calling_lines;
    /// It may call code that is not known.
    bool is_open = false;
    /// How many levels its own calls, and those under them, take.
    std::optional<unsigned> height;
  };

  unsigned height_of(function_text& function);

  std::map<std::string, call_text> calls_;
  /// By function_fact::identity.
  std::map<std::string, function_text> functions_;
};

} // namespace culprit::tool
