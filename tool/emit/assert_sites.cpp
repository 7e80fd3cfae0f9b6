// The text of an assert. Its name is replaced by a macro that calls include/culprit/detail/device.h and operands.h.
#include "tool/emit/site_editor.h"

#include "culprit/detail/record.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {
namespace {

/// Evaluates nothing. It lets the compiler check a format against its arguments.
const std::string format_check = "CULPRIT_CHECK_FORMAT(__VA_ARGS__)";

std::string first_arguments(const planned_site& site) { return id_and_flags(site, detail::natively_asserts); }

/// An expression that makes the comparison in `condition`, and keeps the values of its operands.
std::string capture_operands(const comparison& compared, std::string condition) {
  for (unsigned i = 0; i < compared.parentheses; ++i) condition = "CULPRIT_UNWRAP(" + condition + ")";
  const auto type = [](const operand& side) { return side.type.empty() ? in_detail("deduced") : side.type; };
  const bool deduced = compared.operands[0].type.empty() && compared.operands[1].type.empty();
  const std::string types = deduced ? "" : type(compared.operands[0]) + ", " + type(compared.operands[1]);
  return in_detail("operands<" + types + ">() <= " + condition);
}

std::string test_without_arguments(const planned_site& site, const assert_facts& facts, const std::string& condition) {
  if (!facts.compared)
    return (site.pauses_warp ? "CULPRIT_CHECK_AND_PAUSE_WARP(" : "CULPRIT_CHECK(") + first_arguments(site) + ", " +
           condition + ")";
  return "static_cast<void>(" + in_detail("verify(") + first_arguments(site) + ", " +
         capture_operands(*facts.compared, condition) + "))";
}

/// For CULPRIT_ASSERT.
std::string test_with_format(const planned_site& site, const assert_facts& facts) {
  if (!facts.has_arguments) return "(" + format_check + ", " + test_without_arguments(site, facts, "condition") + ")";
  const std::string fail = in_detail("fail_formatted(");
  const std::string rest = first_arguments(site) + ", " + hex_literal(facts.text_arguments) + ", __VA_ARGS__)";
  const std::string pause = site.pauses_warp ? pause_warp_call() : "true";
  // The arguments are evaluated only on failure, so the operands need a variable, and a constexpr function may have none.
  if (!facts.compared || site.fact.in_constexpr)
    return "(static_cast<bool>(condition) || !" + pause + " ? " + format_check + " : " + fail + rest + ")";
  return "__extension__({ const auto culprit_values = " + capture_operands(*facts.compared, "condition") +
         "; if (!culprit_values.holds && " + pause + ") " + fail + "culprit_values, " + rest + "; " + format_check +
         "; })";
}

std::string device_definition(const planned_site& site, const assert_facts& facts) {
  if (facts.form == assert_form::standard) return "(...) " + test_without_arguments(site, facts, "__VA_ARGS__");
  if (facts.form == assert_form::check_macro) return "(condition, ...) " + test_with_format(site, facts);
  const std::string texts = hex_literal(facts.text_arguments);
  const std::string call = facts.form == assert_form::fail_macro
                               ? "fail_formatted(" + first_arguments(site) + ", (" + format_check + ", " + texts + ")"
                               : "fail_directly(" + first_arguments(site) + ", " + texts;
  return "(...) " + pausing_warp(site, in_detail(call + ", __VA_ARGS__)"));
}

std::string native_text(const site_fact& fact, assert_form form) {
  if (form == assert_form::direct_call) return fact.text.empty() ? "an assert whose text is not a literal" : fact.text;
  if (!fact.message) return fact.text.empty() ? "false" : fact.text;
  return fact.text.empty() ? *fact.message : fact.text + ": " + *fact.message;
}

bool defines_ndebug(const unit_request& request) {
  return llvm::any_of(request.parse_args, [](llvm::StringRef argument) {
    return argument.starts_with("NDEBUG") || argument.starts_with("-DNDEBUG");
  });
}

} // namespace

site_texts edit_site(site_editor& editor, const planned_site& site, const assert_facts& facts) {
  site_macro macro{"assert", device_definition(site, facts)};
  // nvcc needs an extended lambda to capture the same variables, in the same order, on the host as on the device.
  if (facts.is_kept && facts.in_extended_lambda) macro.elsewhere = "(...) static_cast<void>(false && (__VA_ARGS__))";
  // A rewritten source that is built with NDEBUG later loses its asserts, as the original would.
  macro.obeys_ndebug = facts.form == assert_form::standard && !facts.is_kept && !defines_ndebug(editor.request);
  editor.replace_name(site, facts.name, std::move(macro));
  return {native_text(site.fact, facts.form), facts.compared.value_or(comparison()).operands};
}

} // namespace culprit::tool
