// The text of an assert. Its name is replaced by a macro that calls include/culprit/detail/device.h, operands.h and terms.h.
#include "tool/emit/terms.h"

#include "culprit/detail/record.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace culprit::tool {
namespace {

/// Evaluates nothing. It lets the compiler check a format against its arguments.
const std::string format_check = "CULPRIT_CHECK_FORMAT(__VA_ARGS__)";

std::string first_arguments(const planned_site& site) { return id_and_flags(site, detail::natively_asserts); }

/// `fail` runs if `condition`, whose terms are wrapped, is false.
std::string test_terms(const planned_site& site, const condition_terms& found, const std::string& condition,
                       const std::string& fail) {
  return llvm::formatv("CULPRIT_WITH_TERMS({0}, static_cast<bool>({1}){2} ? void(0) : {3})", found.slot_count,
                       condition, site.pauses_warp ? " || !" + pause_warp_call() : "", fail);
}

std::string test_without_arguments(const planned_site& site, const assert_facts& facts, const std::string& condition) {
  if (facts.keeps_terms())
    return test_terms(site, *facts.terms, condition,
                      in_detail("fail_terms(culprit_seen, " + first_arguments(site) + ")"));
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
  if (facts.keeps_terms())
    return "(" + format_check + ", " + test_terms(site, *facts.terms, "condition", fail + "culprit_seen, " + rest) +
           ")";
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
  const std::string texts = hex_literal(facts.printed ? 0 : facts.text_arguments);
  const std::string call = facts.form == assert_form::fail_macro
                               ? "fail_formatted(" + first_arguments(site) + ", (" + format_check + ", " + texts + ")"
                               : "fail_directly(" + std::string(facts.keeps_terms() ? "culprit_seen, " : "") +
                                     first_arguments(site) + ", " + texts;
  return "(...) " + pausing_warp(site, in_detail(call + ", __VA_ARGS__)"));
}

void wrap_print(site_editor& editor, const planned_site& site, const assert_facts& facts) {
  const std::string definition =
      llvm::formatv("(...) (culprit::detail::print_and_fail<{0}, {1}>{{{2}, {3}, {4}})", facts.printed->skipped,
                    facts.keeps_terms() ? facts.terms->slot_count : 1, facts.keeps_terms() ? "culprit_seen" : "{}",
                    first_arguments(site), hex_literal(facts.text_arguments));
  editor.wrap_each(
      site, editor.define({"print", definition, "(...) __VA_ARGS__"}) + "(", ")",
      [](const site_fact& view) -> const anchor& { return std::get<assert_facts>(view.details).printed->at; });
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
  if (facts.keeps_terms()) wrap_terms(editor, site, *facts.terms);
  if (facts.printed) wrap_print(editor, site, facts);
  return {native_text(site.fact, facts.form), facts.compared.value_or(comparison()).operands, term_rows(site, facts)};
}

} // namespace culprit::tool
