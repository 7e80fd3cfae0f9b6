// The text of an operation under --overflow. Its last operand is wrapped, as include/culprit/detail/operators.h describes.
#include "tool/emit/site_editor.h"

#include "culprit/detail/record.h"

#include "llvm/Support/FormatVariadic.h"

namespace culprit::tool {

site_texts edit_site(site_editor& editor, const planned_site& site, const integer_facts& facts) {
  const bool has_target = site.operation.bits & detail::may_arrive_wrong && !facts.assigns;
  const std::string& target = facts.target.spelling();
  const std::string check = in_detail(llvm::formatv("integer_check<{0}, {1}, {2}>{{{3}}", site.operation.bits,
                                                    has_target ? in_detail("decayed<" + target + ">") : "void",
                                                    hex_literal(record_flags_of(site)), hex_literal(site.id)));
  const std::string function =
      facts.form == operation_form::step ? llvm::formatv("before_step<'{0}'>", facts.sign).str() : "with_check";
  editor.wrap_in_macro(site, "integer", llvm::formatv("{0}({1}, __VA_ARGS__)", in_detail(function), check),
                       wrap_layer::integer_operand);

  site_texts texts{"integer overflow or division by zero: " + site.fact.text};
  // `-a` is worked out as `0 - a`, and `++a` as `a + 1`.
  for (const auto& [side, text] : llvm::enumerate(facts.operand_texts))
    texts.operands[side + (facts.form == operation_form::negation)].text = text;
  return texts;
}

} // namespace culprit::tool
