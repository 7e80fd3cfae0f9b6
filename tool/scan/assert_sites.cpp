// `assert`, CULPRIT_ASSERT, CULPRIT_FAIL, and direct calls of `__assert_fail`. In the parse the three macros are calls of
// functions named culprit_scan_*: see prelude.cpp.
#include "tool/scan/conditions.h"

#include "clang/AST/ASTContext.h"

namespace culprit::tool {

using namespace clang;

namespace {

struct format_needs {
  unsigned arguments = 0;
  /// Bit n is set if argument n is for a `%s`.
  std::uint64_t texts = 0;
};

format_needs needs_of(StringRef format) {
  format_needs needs;
  auto& [argument, texts] = needs;
  for (size_t at = format.find('%'); at != StringRef::npos && argument < 64; at = format.find('%', at + 1)) {
    const size_t conversion = format.find_first_not_of("-+ #0123456789.*hlLjzt", at + 1);
    if (conversion == StringRef::npos) break;
    argument += format.slice(at, conversion).count('*');
    if (format[conversion] == 's' && argument < 64) texts |= std::uint64_t{1} << argument;
    if (format[conversion] != '%') ++argument;
    at = conversion;
  }
  return needs;
}

std::string literal_argument(const CallExpr& call, unsigned index) {
  const StringLiteral* literal = index < call.getNumArgs() ? as_string_literal(call.getArg(index)) : nullptr;
  return literal ? literal->getString().str() : "";
}

/// The format is the call's argument `index`.
void read_format(site_fact& site, const CallExpr& call, unsigned index) {
  const std::string format = literal_argument(call, index);
  if (!format.empty()) site.message = format;
  const format_needs needs = needs_of(format);
  const bool has_pack = llvm::any_of(call.arguments(), llvm::IsaPred<PackExpansionExpr>);
  // nvcc diagnoses every other mismatch.
  if (!has_pack && call.getNumArgs() < index + 1 + needs.arguments)
    site.refusal = "its format has more conversions than it has arguments";
  site.as<assert_facts>().text_arguments = needs.texts;
  site.as<assert_facts>().has_arguments = call.getNumArgs() > index + 1;
}

bool is_in_extended_lambda(const FunctionDecl* function) {
  bool found = false;
  for (const DeclContext* scope = function; scope; scope = scope->getParent())
    if (const auto* outer = dyn_cast<FunctionDecl>(scope); outer && outer != function)
      found = found || sides_of(outer).host;
  return found;
}

/// For `assert` and CULPRIT_ASSERT. `stand_in` is the function that the parse calls in their place.
void read_condition(scan_context& context, const visit& at, site_fact& site, StringRef stand_in) {
  const auto& call = cast<CallExpr>(at.statement);
  auto& facts = site.as<assert_facts>();
  site.compiled_out = stand_in == "culprit_scan_no_assert";
  site.text = literal_argument(call, site.compiled_out ? 0 : 1);
  if (site.compiled_out) return;
  facts.is_kept = stand_in == "culprit_scan_kept_assert";
  facts.in_extended_lambda = is_in_extended_lambda(at.function);
  if (facts.is_kept && call.containsErrors()) site.refusal = "its condition does not compile under NDEBUG";
  const bool needs_no_return =
      at.function && (!at.function->getReturnType()->isVoidType() || at.function->isNoReturn());
  if (needs_no_return && is_failing_assert(call, context.ast)) site.may_pause_warp = false;
  if (facts.form == assert_form::check_macro) read_format(site, call, 2);
  const auto* condition = dyn_cast<CXXStaticCastExpr>(call.getArg(0)->IgnoreImplicit());
  if (!condition) return facts.merge_terms(std::nullopt);
  read_comparison(context, facts, *condition->getSubExprAsWritten(), site.text);
  read_terms(context, at, site, *condition->getSubExprAsWritten());
}

/// PyTorch's CUDA_KERNEL_ASSERT_PRINTF prints "... Assertion failed: `CONDITION`: MESSAGE", and then calls `__assert_fail`.
void read_printed_message(scan_context& context, site_fact& site, const CallExpr& print) {
  const std::string format = literal_argument(print, 0), quoted = "`" + site.text + "`: ";
  const size_t found = format.find(quoted);
  if (found == std::string::npos) return;
  const unsigned skipped = needs_of(format.substr(0, found)).arguments;
  const std::string message = format.substr(found + quoted.size());
  const std::optional<anchor> name = llvm::expectedToOptional(context.anchor_of(print.getCallee()->getSourceRange()));
  if (print.getNumArgs() <= skipped || !name || name->where.use != site.at.where.use) return;
  site.message = message;
  site.as<assert_facts>().text_arguments = needs_of(message).texts;
  site.as<assert_facts>().printed = printed_message{*name, skipped};
}

void read_direct_call(scan_context& context, const visit& at, site_fact& site) {
  site.text = literal_argument(cast<CallExpr>(at.statement), 0);
  // A message that is not a literal travels in the record, as the one argument of a format.
  if (site.text.empty()) site.message = "%s";
  site.as<assert_facts>().text_arguments = site.text.empty();
  const CallExpr* print = read_guarding_terms(context, at, site);
  if (print && !site.text.empty()) read_printed_message(context, site, *print);
}

} // namespace

std::optional<assert_form> assert_form_of(StringRef callee) {
  if (callee == "culprit_scan_assert" || callee == "culprit_scan_kept_assert" || callee == "culprit_scan_no_assert")
    return assert_form::standard;
  if (callee == "culprit_scan_check") return assert_form::check_macro;
  if (callee == "culprit_scan_fail") return assert_form::fail_macro;
  if (callee == "__assert_fail" || callee == "__assertfail") return assert_form::direct_call;
  return std::nullopt;
}

bool is_failing_assert(const CallExpr& call, const ASTContext& ast) {
  const StringRef name = global_callee(call).name;
  const std::optional<assert_form> form = assert_form_of(name);
  if (!form || name == "culprit_scan_no_assert") return false;
  if (form == assert_form::fail_macro || form == assert_form::direct_call) return true;
  bool holds = true;
  return !call.getArg(0)->isValueDependent() && call.getArg(0)->EvaluateAsBooleanCondition(holds, ast) && !holds;
}

void find_assert_site(scan_context& context, const visit& at) {
  const auto* call = dyn_cast<CallExpr>(&at.statement);
  if (!call || !at.may_run_on_device) return;
  const callee_name callee = global_callee(*call);
  const std::optional<assert_form> form = assert_form_of(callee.name);
  if (!form) return;
  const SourceLocation token =
      form == assert_form::direct_call ? callee.location : context.macro_name_of(callee.location);
  site_fact* site =
      context.site_at(assert_facts{*form}, {callee.location, callee.location, {token, call->getEndLoc()}}, at);
  if (!site) return;
  site->can_be_bypassed &= can_be_bypassed(at.statement, at.path, context.ast);
  auto& facts = site->as<assert_facts>();
  switch (*form) {
  case assert_form::standard: facts.name = "assert"; return read_condition(context, at, *site, callee.name);
  case assert_form::check_macro: facts.name = "CULPRIT_ASSERT"; return read_condition(context, at, *site, callee.name);
  case assert_form::fail_macro: facts.name = "CULPRIT_FAIL"; return read_format(*site, *call, 0);
  case assert_form::direct_call: facts.name = callee.name; return read_direct_call(context, at, *site);
  }
}

} // namespace culprit::tool
