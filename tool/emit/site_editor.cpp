#include "tool/emit/site_editor.h"

#include "culprit/detail/site.h"

#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {

void site_editor::wrap(const planned_site& site, const std::string& before, const std::string& after) {
  for (const auto& [pass, view] : site.views) edits_.wrap(pass, view->at, before, after);
}

void site_editor::wrap_each(const planned_site& site, const std::string& before, const std::string& after,
                            llvm::function_ref<const anchor&(const site_fact&)> text_of) {
  for (const auto& [pass, view] : site.views) edits_.wrap(pass, text_of(*view), before, after);
}

void site_editor::wrap_parts(const planned_site& site, llvm::ArrayRef<const char*> openings) {
  for (const auto& [pass, view] : site.views)
    for (const auto& [part, opening] : llvm::zip(view->parts, openings))
      if (part.where.file >= 0) edits_.wrap(pass, part, opening, ")");
}

void site_editor::wrap_in_macro(const planned_site& site, const std::string& word, const std::string& on_device,
                                wrap_layer layer, std::optional<size_t> part) {
  const std::string macro = define({word, "(...) " + on_device, "(...) __VA_ARGS__"});
  for (const auto& [pass, view] : site.views)
    if (!part || *part < view->parts.size())
      edits_.wrap(pass, part ? view->parts[*part] : view->at, macro + "(", ")", layer);
}

void site_editor::declare_on_device(const std::string& line) {
  definitions_["defined(__CUDA_ARCH__)"].first += line + "\n";
}

void site_editor::replace_first_part(const planned_site& site, const std::string& text) {
  for (const auto& [pass, view] : site.views) edits_.replace(pass, view->parts.front(), text);
}

std::string site_editor::define(const site_macro& macro) {
  const std::string name = "culprit_" + macro.word + "_" + std::to_string(++macro_count_);
  auto& [on_device, elsewhere] =
      definitions_[macro.obeys_ndebug ? "defined(__CUDA_ARCH__) && !defined(NDEBUG)" : "defined(__CUDA_ARCH__)"];
  on_device += "#define " + name + macro.on_device + "\n";
  elsewhere += "#define " + name + macro.elsewhere.value_or("") + "\n";
  return name;
}

void site_editor::replace_name(const planned_site& site, std::string name, site_macro macro) {
  replaced_names_.push_back({&site, std::move(name), std::move(macro)});
}

std::string site_editor::finish() {
  for (auto& [site, name, macro] : replaced_names_) {
    std::string meaning;
    for (const auto& [pass, view] : site->views) meaning = edits_.claim_name(pass, view->at, name);
    if (!macro.elsewhere) macro.elsewhere = " " + meaning;
    const std::string replacement = define(macro);
    for (const auto& [pass, view] : site->views) edits_.replace(pass, view->at, replacement);
  }
  std::string text;
  for (const auto& [condition, branches] : definitions_)
    text += "#if " + condition + "\n" + branches.first + "#else\n" + branches.second + "#endif\n";
  return text;
}

unsigned record_flags_of(const planned_site& site) {
  unsigned flags = 0;
  if (site.stop == stop_mode::trap_if_marked) flags |= detail::trap_if_marked;
  if (site.stop == stop_mode::trap) flags |= detail::trap_always;
  if (site.pauses_warp) flags |= detail::pauses_warp;
  if (site.fact.flags & detail::handled_next) flags |= detail::goes_on;
  return flags;
}

std::string id_and_flags(const planned_site& site, unsigned kind_flags) {
  return hex_literal(site.id) + ", " + hex_literal(record_flags_of(site) | kind_flags);
}

std::string operand_texts(const std::array<operand, 2>& operands) {
  const auto pair = [&](std::string operand::* field) {
    return "{" + string_literal(operands[0].*field) + ", " + string_literal(operands[1].*field) + "}";
  };
  return pair(&operand::text) + ", " + pair(&operand::enumerators);
}

std::string pause_warp_call() { return in_detail("pause_warp(" + hex_literal(detail::pauses_warp) + ")"); }

std::string pausing_warp(const planned_site& site, const std::string& call) {
  if (!site.pauses_warp || !site.fact.can_be_bypassed) return call;
  return "(" + pause_warp_call() + " ? " + call + " : void())";
}

} // namespace culprit::tool
