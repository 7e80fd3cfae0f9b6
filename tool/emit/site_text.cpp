// A device site becomes a macro of its own, which records in a device pass and is the original text everywhere else.
#include "tool/emit/site_text.h"

#include "tool/emit/literals.h"

#include "culprit/detail/site.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {
namespace {

const std::string detail_scope = "culprit::detail::";
const std::string pause_warp = detail_scope + "pause_warp(" + hex_literal(detail::pauses_warp) + ")";

/// The first two arguments of every function that records.
std::string site_and_shape(const planned_site& site) {
  unsigned shape = site.fact.bounds_bits;
  if (site.stop == stop_mode::trap_if_marked) shape |= detail::trap_if_marked;
  if (site.stop == stop_mode::trap) shape |= detail::trap_always;
  if (site.fact.form <= site_form::assert_call) shape |= detail::natively_asserts;
  if (site.goes_first) shape |= detail::pauses_warp;
  if (site.fact.flags & detail::handled_next) shape |= detail::goes_on;
  return hex_literal(site.id) + ", " + hex_literal(shape);
}

/// An expression for the comparison that `condition` makes, with its operands.
std::string take_apart(const comparison& compared, std::string condition) {
  for (unsigned i = 0; i < compared.parentheses; ++i) condition = "CULPRIT_UNWRAP(" + condition + ")";
  const auto type = [](const operand& side) { return side.type.empty() ? detail_scope + "deduced" : side.type; };
  const bool deduced = compared.operands[0].type.empty() && compared.operands[1].type.empty();
  const std::string types = deduced ? "" : type(compared.operands[0]) + ", " + type(compared.operands[1]);
  return detail_scope + "operands<" + types + ">() <= " + condition;
}

std::string assert_body(const planned_site& site, const std::string& condition) {
  if (!site.fact.compared)
    return (site.goes_first ? "CULPRIT_CHECK_AND_PAUSE_WARP(" : "CULPRIT_CHECK(") + site_and_shape(site) + ", " +
           condition + ")";
  return "static_cast<void>(" + detail_scope + "verify(" + site_and_shape(site) + ", " +
         take_apart(*site.fact.compared, condition) + "))";
}

const std::string format_check = "CULPRIT_CHECK_FORMAT(__VA_ARGS__)";

std::string check_body(const planned_site& site) {
  const site_fact& fact = site.fact;
  if (!fact.has_arguments) return "(" + format_check + ", " + assert_body(site, "condition") + ")";
  const std::string rest = site_and_shape(site) + ", " + hex_literal(fact.text_arguments) + ", __VA_ARGS__)";
  const std::string fail = detail_scope + "fail_formatted(";
  const std::string turn = site.goes_first ? pause_warp : "true";
  // The arguments are evaluated only on failure, so the operands need a variable, and a constexpr function may have none.
  if (!fact.compared || fact.in_constexpr)
    return "(static_cast<bool>(condition) || !" + turn + " ? " + format_check + " : " + fail + rest + ")";
  return "__extension__({ const auto culprit_values = " + take_apart(*fact.compared, "condition") +
         "; if (!culprit_values.holds && " + turn + ") " + fail + "culprit_values, " + rest + "; " + format_check +
         "; })";
}

/// What follows the macro's name in its definition for a device pass.
std::string device_definition(const planned_site& site) {
  const site_fact& fact = site.fact;
  const std::string first = site_and_shape(site), texts = hex_literal(fact.text_arguments);
  const std::string thrown = fact.yields_value ? "<" + detail_scope + "never>(" : "<void>(";
  // For the call of a function that never returns.
  const auto in_turn = [&](const std::string& call) {
    if (!site.goes_first || !fact.is_bypassed || fact.yields_value) return detail_scope + call;
    return "(" + pause_warp + " ? " + detail_scope + call + " : void())";
  };
  switch (fact.form) {
  case site_form::assert_macro: return "(...) " + assert_body(site, "__VA_ARGS__");
  case site_form::check_macro: return "(condition, ...) " + check_body(site);
  case site_form::fail_macro:
    return "(...) " + in_turn("fail_formatted(" + first + ", (" + format_check + ", " + texts + "), __VA_ARGS__)");
  case site_form::assert_call: return "(...) " + in_turn("fail_directly(" + first + ", " + texts + ", __VA_ARGS__)");
  case site_form::trap_call:
    return "() " + (fact.token == "__trap" ? detail_scope + "trap(" + first + ")" : in_turn("fail(" + first + ")"));
  case site_form::trap_assembly: return " if (" + detail_scope + "trapped(" + first + ")) {} else";
  case site_form::null_store: return " " + detail_scope + "trap(" + first + "),";
  case site_form::throw_value: return "(...) " + in_turn("throw_value" + thrown + first + ", (__VA_ARGS__))");
  case site_form::throw_constant: return "(...) " + in_turn("throw_constant" + thrown + first + ")");
  default: break;
  }
  // nvcc does not see through a comma that a call never returns, and would warn of a missing return statement.
  const std::string note = detail_scope + "note_caller(" + hex_literal(site.id) + ")";
  return fact.is_statement ? " switch (" + note + ", 0) default:" : " " + note + ",";
}

bool replaces_name(site_form form) { return form <= site_form::trap_call; }

class site_editor {
public:
  site_editor(const unit_request& request, edit_set& edits)
      : edits_(edits), built_with_ndebug_(llvm::any_of(request.parse_args, [](llvm::StringRef argument) {
          return argument.starts_with("NDEBUG") || argument.starts_with("-DNDEBUG");
        })) {}

  void wrap(const planned_site& site) {
    const std::string id = hex_literal(site.id);
    switch (site.fact.form) {
    case site_form::launch: return wrap_whole(site, "(", ", " + detail_scope + "launched(" + id + "))");
    case site_form::launch_call:
    case site_form::runtime_call:
      if (site.fact.form == site_form::runtime_call && !(site.fact.flags & detail::call_waits))
        return wrap_whole(site, detail_scope + "checked(", ", " + id + ")");
      return wrap_whole(site, detail_scope + "waited((" + detail_scope + "waiting(), ", "), " + id + ")");
    case site_form::child_launch:
      wrap_whole(site, "CULPRIT_CHILD ", " CULPRIT_CHILD_END(" + site_and_shape(site) + ")");
      return wrap_parts(site, {"CULPRIT_GRID(", "CULPRIT_BLOCK(", "CULPRIT_SHARED("});
    case site_form::enqueue: {
      const position& where = site.fact.where;
      wrap_whole(site, "CULPRIT_ENQUEUE ",
                 " CULPRIT_ENQUEUE_END(" + string_literal(where.file) + ", " + std::to_string(where.line) + ")");
      return wrap_parts(site, {"CULPRIT_RANGE("});
    }
    case site_form::bounds: {
      const std::string wrap = site.fact.yields_value ? "CULPRIT_IN_PLACE" : "CULPRIT_IN";
      const std::string opening = site.fact.in_constexpr ? "CULPRIT_IF_CONSTEXPR_CHECKED(" + wrap + ", " : wrap + "(";
      return wrap_whole(site, opening + site.fact.token + ", " + site_and_shape(site) + ", ", ")");
    }
    case site_form::trap_assembly: return wrap_whole(site, define(site, "trap", "") + " ", "");
    case site_form::null_store: return wrap_whole(site, "(" + define(site, "trap", "") + " ", ")");
    case site_form::caller:
      if (site.fact.is_statement) return wrap_whole(site, define(site, "call", "") + " ", "");
      return wrap_whole(site, "(" + define(site, "call", "") + " ", ")");
    default: break;
    }
    const std::string name = define(site, "throw", "(...) throw __VA_ARGS__");
    wrap_whole(site, "", ")");
    for (const auto& [pass, view] : site.views) edits_.replace(pass, view->parts.front(), name + "(");
  }

  void rename(const planned_site& site) {
    const site_fact& fact = site.fact;
    std::string native;
    for (const auto& [pass, view] : site.views) native = " " + edits_.claim_name(pass, view->at, fact.token);
    // nvcc needs an extended lambda to capture the same variables, in the same order, on the host as on the device.
    if (fact.kept && fact.in_extended_lambda) native = "(...) static_cast<void>(false && (__VA_ARGS__))";
    const std::string name = define(site, fact.form == site_form::trap_call ? "trap" : "assert", native);
    for (const auto& [pass, view] : site.views) edits_.replace(pass, view->at, name);
  }

  std::string definitions() const {
    std::string text;
    for (const auto& [condition, sides] : definitions_)
      text += "#if " + condition + "\n" + sides.first + "#else\n" + sides.second + "#endif\n";
    return text;
  }

private:
  void wrap_whole(const planned_site& site, const std::string& before, const std::string& after) {
    for (const auto& [pass, view] : site.views) edits_.wrap(pass, view->at, before, after);
  }

  void wrap_parts(const planned_site& site, llvm::ArrayRef<const char*> openings) {
    for (const auto& [pass, view] : site.views)
      for (const auto& [part, opening] : llvm::zip(view->parts, openings))
        if (part.where.file >= 0) edits_.wrap(pass, part, opening, ")");
  }

  std::string define(const planned_site& site, const std::string& kind, const std::string& native) {
    const std::string name = "culprit_" + kind + "_" + std::to_string(++count_);
    // A rewritten source that is built with NDEBUG later loses its asserts, as the original would.
    const bool obeys_ndebug = site.fact.form == site_form::assert_macro && !site.fact.kept && !built_with_ndebug_;
    auto& [on_device, elsewhere] =
        definitions_[obeys_ndebug ? "defined(__CUDA_ARCH__) && !defined(NDEBUG)" : "defined(__CUDA_ARCH__)"];
    on_device += "#define " + name + device_definition(site) + "\n";
    elsewhere += "#define " + name + native + "\n";
    return name;
  }

  edit_set& edits_;
  const bool built_with_ndebug_;
  unsigned count_ = 0;
  std::map<std::string, std::pair<std::string, std::string>> definitions_;
};

} // namespace

std::string edit_sites(const unit_plan& plan, const unit_request& request, edit_set& edits) {
  site_editor editor(request, edits);
  const auto instrumented = llvm::make_filter_range(
      plan.sites, [](const planned_site& site) { return site.status == site_status::instrumented; });
  for (const auto& [pass, brace] : plan.marks) edits.wrap(pass, brace, "", " CULPRIT_MARK_UNSAFE");
  for (const planned_limit& limit : plan.limits)
    edits.wrap(limit.pass, limit.return_type, "__maxnreg__(" + std::to_string(limit.registers) + ") ", "");
  for (const planned_site& site : instrumented)
    if (!replaces_name(site.fact.form)) editor.wrap(site);
  for (const planned_site& site : instrumented)
    if (replaces_name(site.fact.form)) editor.rename(site);
  return editor.definitions();
}

} // namespace culprit::tool
