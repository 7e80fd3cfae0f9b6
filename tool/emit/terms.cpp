#include "tool/emit/terms.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

namespace culprit::tool {
namespace {

/// The fields of detail::term_info that follow the key.
std::string texts_of(const condition_terms& found, const term& one) {
  return string_literal(found.names_failed ? one.text : "") + ", " +
         operand_texts(one.compared.value_or(comparison()).operands);
}

/// It depends only on what a report shows, since the linker may keep another unit's copy of an inline function.
std::string key_of(const condition_terms& found, const term& one) {
  return hex_literal(static_cast<std::uint32_t>(llvm::xxh3_64bits(texts_of(found, one))) | 1);
}

} // namespace

std::string capture_operands(const comparison& compared, std::string condition) {
  for (unsigned i = 0; i < compared.parentheses; ++i) condition = "CULPRIT_UNWRAP(" + condition + ")";
  const auto type = [](const operand& side) { return side.type.empty() ? in_detail("deduced") : side.type; };
  const bool deduced = compared.operands[0].type.empty() && compared.operands[1].type.empty();
  const std::string types = deduced ? "" : type(compared.operands[0]) + ", " + type(compared.operands[1]);
  return in_detail("operands<" + types + ">() <= " + condition);
}

void wrap_terms(site_editor& editor, const planned_site& site, const condition_terms& found) {
  const auto wrap = [&](const std::string& word, const std::string& definition, const auto& anchor_in) {
    const std::string macro = editor.define({word, "(...) " + definition, "(...) __VA_ARGS__"});
    editor.wrap_each(site, macro + "(", ")", [&](const site_fact& view) -> const anchor& {
      return anchor_in(*std::get<assert_facts>(view.details).terms);
    });
  };
  for (const auto& [order, one] : llvm::enumerate(found.terms)) {
    const std::string place = llvm::formatv("{0}, {1}, {2}", one.slot, key_of(found, one), order);
    wrap("term",
         one.compared
             ? "culprit_seen.compare_term(" + place + ", " + capture_operands(*one.compared, "__VA_ARGS__") + ")"
             : "(culprit_seen.enter_term(" + place + "), (__VA_ARGS__))",
         [&](const condition_terms& view) -> const anchor& { return view.terms[order].at; });
  }
  // Of two macros round one text, the one whose name sorts first goes outside.
  if (found.guard)
    wrap("guard",
         llvm::formatv("CULPRIT_{0}_TERMS({1}, __VA_ARGS__)", found.is_tested_by_if ? "IF" : "WITH", found.slot_count),
         [](const condition_terms& view) -> const anchor& { return *view.guard; });
}

std::vector<std::string> term_rows(const planned_site& site, const assert_facts& facts) {
  std::vector<std::string> rows;
  if (!facts.terms) return rows;
  for (const term& one : facts.terms->terms)
    if (facts.keeps_terms() || facts.terms->names_failed)
      rows.push_back("{" + hex_literal(site.id) + ", " + (facts.keeps_terms() ? key_of(*facts.terms, one) : "0") +
                     ", " + texts_of(*facts.terms, one) + "}");
  return rows;
}

} // namespace culprit::tool
