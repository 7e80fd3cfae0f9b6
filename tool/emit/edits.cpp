#include "tool/emit/edits.h"

#include "tool/scan/raw_text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace culprit::tool {
namespace {

bool is_word_character(char c) { return llvm::isAlnum(c) || c == '_' || c == '$'; }

/// Keeps two words from running together.
void append_apart(std::string& text, const std::string& more) {
  if (!text.empty() && !more.empty() && is_word_character(text.back()) && is_word_character(more.front())) text += ' ';
  text += more;
}

/// The condition under which nvcc runs the pass that `pass` stands for, given that those before it are ruled out.
std::string condition_of(const unit_facts& unit, size_t pass) {
  const int next = pass + 1 < unit.passes.size() ? unit.passes[pass + 1].architecture : 0;
  return next ? "defined(__CUDA_ARCH__) && __CUDA_ARCH__ > " + std::to_string(next) : "defined(__CUDA_ARCH__)";
}

} // namespace

void home_edits::wrap(unsigned begin, unsigned end, std::string before, std::string after, wrap_layer layer) {
  wraps_.emplace(begin, end, layer, std::move(before), std::move(after));
}

bool home_edits::replace(unsigned begin, unsigned end, const std::string& text) {
  const auto [entry, is_new] = replacements_.try_emplace(begin, end, text);
  if (!is_new) return entry->second == std::pair(end, text);
  const bool after_previous = entry == replacements_.begin() || std::prev(entry)->second.first <= begin;
  return after_previous && (std::next(entry) == replacements_.end() || std::next(entry)->first >= end);
}

std::string home_edits::apply(unsigned begin, unsigned end,
                              llvm::function_ref<std::string(unsigned, unsigned)> slice) const {
  // At one position, what closes comes before what opens; the inner closes first and the outer opens first.
  enum class step : std::uint8_t { close, open, replace };
  std::vector<std::tuple<unsigned, step, std::int64_t, std::int64_t, const std::string*, unsigned>> events;
  for (const auto& [from, to, layer, before, after] : wraps_) {
    const auto order = static_cast<std::int64_t>(events.size());
    events.emplace_back(from, step::open, -std::int64_t{to}, order, &before, from);
    events.emplace_back(to, step::close, -std::int64_t{from}, -order, &after, to);
  }
  for (const auto& [from, replacement] : replacements_)
    events.emplace_back(from, step::replace, 0, 0, &replacement.second, replacement.first);
  llvm::sort(events);

  std::string text;
  for (const auto& [at, kind, nesting, order, inserted, resume] : events) {
    if (at > begin) append_apart(text, slice(begin, at));
    append_apart(text, *inserted);
    begin = std::max(begin, resume);
  }
  append_apart(text, slice(begin, end));
  return text;
}

void edit_set::wrap(size_t pass, const anchor& at, std::string before, std::string after, wrap_layer layer) {
  home_of(pass, at).wrap(at.where.begin, at.where.end, std::move(before), std::move(after), layer);
}

void edit_set::replace(size_t pass, const anchor& at, const std::string& text) {
  if (home_of(pass, at).replace(at.where.begin, at.where.end, text)) return;
  conflict_ = "two different edits fall on one token in " + unit_.table.files[at.where.file].spelling;
}

std::string edit_set::claim_name(size_t pass, const anchor& at, const std::string& original) {
  home_of(pass, at);
  claimed_.insert(at.where);
  const auto cloned = names_.find(at.where.key() + "/" + original);
  return cloned == names_.end() ? original : cloned->second.first;
}

home_edits& edit_set::home_of(size_t pass, const anchor& at) {
  for (const passage& through : at.passages) clone_of(pass, through.use).carrying.insert(through.token);
  if (at.where.use.empty()) edited_[pass].emplace(at.where.file, at.where.begin);
  return at.where.use.empty() ? files_[at.where.file] : clone_of(pass, at.where.use).edits;
}

edit_set::clone& edit_set::clone_of(size_t pass, const std::string& use) {
  const auto [entry, is_new] = clones_[pass].try_emplace(use);
  if (is_new) {
    const macro_use& original = unit_.passes[pass].uses.at(use);
    name_for(use, original.name);
    home_of(pass, original.name_anchor);
  }
  return entry->second;
}

const std::string& edit_set::name_for(const std::string& use, const std::string& original) {
  const std::string name = original + "_culprit_" + std::to_string(names_.size() + 1);
  return names_.try_emplace(use, name, original).first->second.first;
}

std::string edit_set::define(const std::string& name, const macro_use& use, clone& edited) {
  std::set<int> carried;
  if (!use.is_complete)
    for (const unsigned token : edited.carrying) carried.insert(use.body[token].parameter);
  bool pastes_argument = false;
  for (unsigned i = 0; i < use.body.size(); ++i) {
    const macro_token& token = use.body[i];
    if (!token.frozen || !carried.contains(token.parameter) || edited.carrying.contains(i)) continue;
    if (!edited.edits.replace(i - token.quoted, i + 1, *token.frozen))
      conflict_ = "two different edits fall on one token in the macro " + use.name;
    pastes_argument = pastes_argument || !token.quoted;
  }

  // An argument's text in the body must not be taken for a parameter.
  std::vector<std::string> parameters = use.parameters;
  for (std::string& parameter : parameters)
    if (pastes_argument && parameter != "__VA_ARGS__") parameter += "_culprit";
  const std::string body = edited.edits.apply(0, use.body.size(), [&](unsigned begin, unsigned end) {
    std::string text;
    for (unsigned i = begin; i < end; ++i) {
      const macro_token& token = use.body[i];
      text +=
          (token.space_before && i > 0 ? " " : "") + (token.parameter < 0 ? token.text : parameters[token.parameter]);
    }
    return text;
  });
  if (use.variadic) parameters.back() = parameters.back() == "__VA_ARGS__" ? "..." : parameters.back() + "...";
  return "#define " + name + (use.function_like ? "(" + llvm::join(parameters, ", ") + ") " : " ") + body + "\n";
}

/// The clone for a pass that has no edit in the macro's body. That pass may define the macro otherwise, and turn an argument into
/// a string. So where only other passes have edited the arguments, it is given them as they were written.
std::string edit_set::define_unedited(size_t pass, const std::string& use) const {
  const auto& [name, original] = names_.at(use);
  const std::string alias = "#define " + name + " " + original + "\n";
  const auto has_use = [&](const pass_facts& facts) { return facts.uses.contains(use); };
  const macro_use& seen = llvm::find_if(unit_.passes, has_use)->uses.at(use);
  const place& start = seen.name_anchor.where;
  const auto edits_arguments = [&](const std::set<std::pair<int, unsigned>>& edited) {
    return edited.lower_bound({start.file, start.end}) != edited.lower_bound({start.file, seen.end});
  };
  if (!seen.end || edits_arguments(edited_[pass]) || llvm::none_of(edited_, edits_arguments)) return alias;
  const llvm::StringRef written = llvm::StringRef(unit_.table.files[start.file].contents).slice(start.begin, seen.end);
  const std::string one_line = tidy_expression(written);
  // A definition can hold neither a directive nor a line break, such as a raw string may have.
  if (llvm::Regex("\n[ \t]*#").match(written) || llvm::StringRef(one_line).contains('\n')) return alias;
  return "#define " + name + "(...) " + one_line + "\n";
}

llvm::Expected<std::string> edit_set::finish() {
  for (size_t pass = 0; pass < clones_.size(); ++pass) {
    for (const auto& [use, edited] : clones_[pass]) {
      const anchor& name = unit_.passes[pass].uses.at(use).name_anchor;
      if (!claimed_.contains(name.where)) replace(pass, name, names_.at(use).first);
    }
  }
  std::string text;
  for (size_t pass = 0; pass < clones_.size() && !names_.empty(); ++pass) {
    const bool is_last = pass + 1 == clones_.size();
    if (clones_.size() > 1) text += is_last ? "#else\n" : (pass ? "#elif " : "#if ") + condition_of(unit_, pass) + "\n";
    for (const auto& [use, names] : names_) {
      const auto edited = clones_[pass].find(use);
      text += edited == clones_[pass].end() ? define_unedited(pass, use)
                                            : define(names.first, unit_.passes[pass].uses.at(use), edited->second);
    }
    if (clones_.size() > 1 && is_last) text += "#endif\n";
  }
  if (!conflict_.empty()) return llvm::createStringError(conflict_);
  return text;
}

} // namespace culprit::tool
