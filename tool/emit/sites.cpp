#include "tool/emit/sites.h"

#include "tool/emit/float_sites.h"
#include "tool/emit/loop_tests.h"
#include "tool/emit/origins.h"
#include "tool/emit/roll_calls.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {

/// Of two macros round one text, the one whose name sorts first goes outside. So an argument that is itself a call stores its own
/// note first, and that of the call round it last.
static void add_note(const planned_note& planned, edit_set& edits) {
  const std::string note = std::to_string(planned.note.level) + ", " + hex_literal(planned.note.id) + ", ";
  for (const auto& [index, text] : llvm::enumerate(planned.call->note_texts))
    edits.wrap(planned.pass, text, (index ? "CULPRIT_ARGUMENT(" : "CULPRIT_CALL(") + note, ")");
}

edited_sites edit_sites(const unit_plan& plan, const unit_request& request, edit_set& edits) {
  for (const auto& [pass, brace] : plan.marks) edits.wrap(pass, brace, "", " CULPRIT_MARK_UNSAFE");
  for (const auto& [pass, meeting] : plan.roll_calls) add_roll_call(pass, *meeting, edits);
  add_origins(plan, edits);
  for (const planned_note& note : plan.notes) add_note(note, edits);
  for (const auto& [pass, factor] : plan.first_factors)
    edits.wrap(pass, factor, "CULPRIT_FACTOR(", ")", wrap_layer::first_factor);
  for (const planned_limit& limit : plan.limits)
    edits.wrap(limit.pass, limit.return_type, "__maxnreg__(" + std::to_string(limit.registers) + ") ", "");

  site_editor editor(request, edits);
  edited_sites result;
  for (const planned_site& site : plan.sites) {
    const auto edit = [&](const auto& facts) { return edit_site(editor, site, facts); };
    result.texts.push_back(site.status == site_status::instrumented ? std::visit(edit, site.fact.details)
                                                                    : site_texts());
  }
  add_loop_tests(plan, editor, edits);
  declare_batches(plan, editor);
  result.macros = editor.finish();
  return result;
}

} // namespace culprit::tool
