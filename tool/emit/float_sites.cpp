#include "tool/emit/float_sites.h"

#include "culprit/detail/record.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <ranges>

namespace culprit::tool {
namespace {

const float_facts& facts_of(const site_fact& site) { return std::get<float_facts>(site.details); }

std::string variable_of(size_t batch) { return "culprit_numbers_" + std::to_string(batch + 1); }

std::string place_of(const planned_operation::operand& operand) {
  return in_detail(llvm::formatv("operand_place<{0}, {1}, {2}, {3}>", operand.word, operand.words, operand.product,
                                 operand.may_fuse));
}

/// The fields of detail::operation_info that follow the key.
std::string fields_of(const planned_site& site) {
  std::vector<std::string> operands;
  for (const auto& [text, operand] : llvm::zip(facts_of(site.fact).operand_texts, site.operation.operands))
    operands.push_back(llvm::formatv("{{{0}, {1}, {2}}", string_literal(text),
                                     operand.words ? static_cast<int>(operand.word) : -1, operand.made_by));
  return llvm::formatv("{0}, {1}, {2}, {{{3}}", hex_literal(site.id), site.operation.bits, operands.size(),
                       llvm::join(operands, ", "));
}

/// "SITE, KEY". The key depends on all that a report is made from, since the linker may keep another unit's copy of an inline
/// function.
std::string site_and_key(const unit_plan& plan, llvm::ArrayRef<size_t> group) {
  std::string fields;
  for (const size_t site : group) fields += fields_of(plan.sites[site]);
  return hex_literal(plan.sites[group.back()].id) + ", " +
         hex_literal(static_cast<std::uint32_t>(llvm::xxh3_64bits(fields)));
}

} // namespace

site_texts edit_site(site_editor& editor, const planned_site& site, const float_facts& facts) {
  const planned_operation& planned = site.operation;
  const std::string type =
      in_detail(llvm::formatv("float_step<{0}, {1}, {2}, {3}, {4}>", planned.bits, planned.index, planned.group,
                              planned.tested_groups, hex_literal(record_flags_of(site))));
  const std::string step = llvm::formatv("{0}{{{1}.groups, {1}.operations}", type, variable_of(planned.batch));
  if (facts.form == operation_form::infix) {
    const std::string check = llvm::formatv("float_check<{0}, {1}, {2}, {3}>{{{4}}", type, planned.bits,
                                            place_of(planned.operands[0]), place_of(planned.operands[1]), step);
    editor.wrap_in_macro(site, "float", in_detail("with_check(" + in_detail(check) + ", __VA_ARGS__)"),
                         wrap_layer::float_operand);
  } else if (facts.form == operation_form::conversion) {
    editor.wrap_in_macro(site, "conversion",
                         llvm::formatv("{0}.converted<{1}, {2}>(__VA_ARGS__)", step, facts.target.spelling(),
                                       place_of(planned.operands[0])),
                         wrap_layer::converted_value);
  } else {
    editor.wrap_in_macro(site, "result", step + ".result(__VA_ARGS__)", wrap_layer::other);
    for (const auto& [which, operand] : llvm::enumerate(planned.operands)) {
      // nvcc must see a literal where it is written, as in `1 / sqrtf(x)`. It is finite, and no report shows it, so only a second
      // division needs it.
      const bool is_literal = facts.operand_texts[which].empty();
      if (is_literal && !(planned.bits & detail::is_divided_twice)) continue;
      const std::string noted = llvm::formatv("{0}.argument<{1}, {2}>(__VA_ARGS__)", step, which, place_of(operand));
      // `T(3)` counts as a literal, and a constructor must not run twice.
      const std::string beside =
          "(std::is_arithmetic<decltype(__VA_ARGS__)>::value ? void(" + noted + ") : void(), __VA_ARGS__)";
      editor.wrap_in_macro(site, "argument", is_literal ? beside : noted, wrap_layer::argument, which);
    }
  }
  return {"NaN or infinity: " + site.fact.text};
}

void declare_batches(const unit_plan& plan, site_editor& editor) {
  for (const auto& [index, batch] : llvm::enumerate(plan.batches)) {
    std::vector<std::string> groups;
    for (const std::vector<size_t>& group : batch.groups) groups.push_back("{" + site_and_key(plan, group) + "}");
    const std::string declaration =
        llvm::formatv("{0}<{1}, {2}> {3} __attribute__((unused)) = {{{{{4}}};", in_detail("number_batch"),
                      groups.size(), batch.operation_count, variable_of(index), llvm::join(groups, ", "));
    const std::string macro = editor.define({"batch", " " + declaration});
    bool is_in_shared_argument = false;
    for (const size_t site : std::views::join(batch.groups)) {
      editor.wrap_each(plan.sites[site], "", " " + macro,
                       [](const site_fact& view) -> const anchor& { return facts_of(view).brace; });
      is_in_shared_argument |= plan.sites[site].fact.at.shared_arguments > 0;
    }
    // A macro may also put its argument in a function of the host, which a device pass must be able to compile.
    if (is_in_shared_argument) editor.declare_on_device("static " + declaration);
  }
}

std::vector<std::string> operation_rows(const unit_plan& plan) {
  std::vector<std::string> rows;
  for (const planned_batch& batch : plan.batches)
    for (const std::vector<size_t>& group : batch.groups) {
      const std::string start = site_and_key(plan, group);
      for (const size_t site : group) rows.push_back("{" + start + ", " + fields_of(plan.sites[site]) + "}");
    }
  return rows;
}

} // namespace culprit::tool
