#include "tool/plan/call_notes.h"

#include "culprit/detail/record.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/xxhash.h"

namespace culprit::tool {

call_notes::call_notes(const unit_facts& unit, const std::vector<bool>& editable) {
  for (const pass_facts& pass : unit.passes)
    for (const call_fact& call : pass.calls) {
      const function_fact &caller = pass.functions[call.caller], &callee = pass.functions[call.callee];
      const bool has_text = !call.note_texts.empty();
      const std::string key = has_text ? call.note_texts.front().where.key() : "to " + callee.identity;
      calls_[key].callees.insert(callee.identity);
      calls_[key].is_editable &= has_text && editable[call.note_texts.front().where.file];
      functions_[caller.identity].calls.insert(key);
      function_text& target = functions_[callee.identity];
      target.calling_lines.insert(call.where.file + ":" + std::to_string(call.where.line));
      target.is_open |= callee.identity.empty() || callee.is_defined_elsewhere;
    }
  for (auto& [identity, function] : functions_) height_of(function);
}

unsigned call_notes::height_of(function_text& function) {
  if (function.height) return *function.height;
  // A function that comes back to itself would overwrite its own notes, so no level is high enough for a call of it.
  function.height = detail::call_note_levels;
  unsigned height = function.is_open ? detail::call_note_levels : 0U;
  for (const std::string& key : function.calls) {
    call_text& call = calls_.at(key);
    unsigned level = 0;
    bool is_needed = false;
    for (const std::string& identity : call.callees) {
      function_text& callee = functions_.at(identity);
      level = std::max(level, height_of(callee));
      is_needed |= callee.calling_lines.size() > 1;
    }
    if (is_needed && call.is_editable && level < detail::call_note_levels)
      call.note = {static_cast<std::uint32_t>(llvm::xxh3_64bits(key + *call.callees.begin())) | 1, level++};
    height = std::max(height, level);
  }
  return *(function.height = height);
}

call_note call_notes::note_of(const call_fact& call) const {
  return call.note_texts.empty() ? call_note() : calls_.at(call.note_texts.front().where.key()).note;
}

} // namespace culprit::tool
