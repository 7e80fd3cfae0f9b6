// The text of a `throw` in device code: `throw x` becomes `culprit_throw_N( x)`.
#include "tool/emit/site_editor.h"

namespace culprit::tool {
namespace {

std::string describe_value(const site_fact& fact, const throw_facts& facts) {
  if (!facts.is_constant)
    return facts.types.size() == 1 ? llvm::StringRef(facts.types.begin()->name).ltrim(':').str() : "a value";
  const std::string message = fact.message.value_or("");
  return message.empty() ? fact.text : fact.text + ": " + message;
}

} // namespace

site_texts edit_site(site_editor& editor, const planned_site& site, const throw_facts& facts) {
  const std::string result = facts.yields_value ? in_detail("never") : "void";
  const std::string start = "<" + result + ">(" + id_and_flags(site);
  const std::string call =
      in_detail(facts.is_constant ? "throw_constant" + start + ")" : "throw_value" + start + ", (__VA_ARGS__))");
  // The guard that pauses the warp is a void expression, which cannot stand for a value.
  const std::string body = facts.yields_value ? call : pausing_warp(site, call);
  editor.wrap(site, "", ")");
  editor.replace_first_part(site, editor.define({"throw", "(...) " + body, "(...) throw __VA_ARGS__"}) + "(");
  return {"throw of " + describe_value(site.fact, facts)};
}

} // namespace culprit::tool
