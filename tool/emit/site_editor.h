// What each kind of site uses to write its text.
//
// Most device sites become a macro of their own, which the unit's header defines twice: to record a failure in a device pass,
// and as the original text everywhere else.
#pragma once

#include "tool/emit/edits.h"
#include "tool/emit/literals.h"
#include "tool/plan/plan.h"

namespace culprit::tool {

/// A site's own macro. Each definition is what follows the macro's name, so it starts with a parameter list or a blank.
struct site_macro {
  /// Goes into the macro's name, such as "trap" for culprit_trap_3.
  std::string word;
  std::string on_device;
  /// If there is none, the macro stands for the name that it replaces, or else for nothing.
  std::optional<std::string> elsewhere = {};
  /// Under NDEBUG, device passes get the other definition too.
  bool obeys_ndebug = false;
};

class site_editor {
public:
  site_editor(const unit_request& request, edit_set& edits) : request(request), edits_(edits) {}

  /// Puts text round site_fact::at.
  void wrap(const planned_site& site, const std::string& before, const std::string& after);
  /// Puts text round what `text_of` picks from each pass's own facts of the site.
  void wrap_each(const planned_site& site, const std::string& before, const std::string& after,
                 llvm::function_ref<const anchor&(const site_fact&)> text_of);
  /// Puts each of `openings` before the same one of site_fact::parts, and `)` after it.
  void wrap_parts(const planned_site& site, llvm::ArrayRef<const char*> openings);
  /// Puts a new macro round site_fact::at, or round one of site_fact::parts. On the device it expands to `on_device`, which has the
  /// text as `__VA_ARGS__`.
  void wrap_in_macro(const planned_site& site, const std::string& word, const std::string& on_device, wrap_layer layer,
                     std::optional<size_t> part = {});
  void replace_first_part(const planned_site& site, const std::string& text);

  /// Returns the macro's name.
  std::string define(const site_macro& macro);
  /// Adds a line at namespace scope, for device passes.
  void declare_on_device(const std::string& line);
  /// Defines `macro`, and puts its name in the place of `name`, which is the token at site_fact::at.
  void replace_name(const planned_site& site, std::string name, site_macro macro);

  /// Call it after the last site. Returns the definitions of the macros.
  std::string finish();

  const unit_request& request;

private:
  struct replaced_name {
    const planned_site* site;
    std::string name;
    site_macro macro;
  };

  edit_set& edits_;
  /// These wait for finish(), because an edit in an assert's condition changes what `assert` has to mean on the host.
  std::vector<replaced_name> replaced_names_;
  unsigned macro_count_ = 0;
  /// By the condition of an `#if`: the lines of its two branches.
  std::map<std::string, std::pair<std::string, std::string>> definitions_;
};

/// `name`, qualified with the namespace of include/culprit/detail.
inline std::string in_detail(const std::string& name) { return "culprit::detail::" + name; }

/// The detail::record_flags that the plan has chosen.
unsigned record_flags_of(const planned_site& site);

/// "ID, FLAGS": the first two arguments of every device function that records a failure. `kind_flags` are the
/// detail::record_flags that the site's kind adds to those that the plan chose.
std::string id_and_flags(const planned_site& site, unsigned kind_flags = 0);

/// An expression that is always true, and that makes the passing lanes of the warp wait for what it guards.
std::string pause_warp_call();

/// `call`, which never returns, guarded by pause_warp_call() where the plan asks for that and the compiler will not warn.
std::string pausing_warp(const planned_site& site, const std::string& call);

/// What the unit's tables say about a site, beyond what every site_fact has.
struct site_texts {
  /// What it prints, as a native assert, in device code that another program loads. With none it is a plain trap there.
  std::optional<std::string> native = {};
  std::array<operand, 2> operands = {};
  /// Of detail::term_info.
  std::vector<std::string> term_rows = {};
};

/// The fields `operand_text` and `enumerators` of a row of detail::site_info or detail::term_info.
std::string operand_texts(const std::array<operand, 2>& operands);

// Makes the edits of one instrumented site.
#define CULPRIT_SITE_KIND(name, ...)                                                                                   \
  site_texts edit_site(site_editor& editor, const planned_site& site, const name##_facts& facts);
#include "culprit/detail/kinds.def"
#undef CULPRIT_SITE_KIND

} // namespace culprit::tool
