// What a Clang pass finds, as plain data.
//
// Text is edited in one of two kinds of *home*: a file, or the body of a macro at one *use* of it. A use with edits gets
// a clone of the macro, and its name is replaced by the clone's, which is an edit in the home of that name. A *place* is
// a range in a home. An *anchor* is a place together with the macro arguments that the text passes through on its way to
// the compiler, whose other copies may have to be kept as they were.
#pragma once

#include "tool/support/unit_request.h"
#include "tool/support/unit_result.h"

#include "llvm/Support/Error.h"

#include <array>
#include <map>
#include <optional>
#include <set>

namespace culprit::tool {

/// A file of the user's. Library headers are never edited, and have no entry.
struct source_file {
  std::string real_path;
  /// As the compiler's `__FILE__` gives it.
  std::string spelling;
  std::string contents;
  /// It is reached through `-include` or a library header, so a copy of it would not be the one that is compiled.
  bool pinned = false;
};

/// An `#include` or `__has_include` in a file of the user's.
struct include_fact {
  int from = -1;
  /// The bytes that name the header, with their quotes or brackets.
  unsigned begin = 0, end = 0;
  /// -1 for a library header.
  int to = -1;
  std::string real_path;
  /// It was found relative to the including file, so a copy of that file would not find it.
  bool depends_on_includer = false;
  /// For an `#include_next`, the offset of `_next`.
  unsigned next_suffix = 0;

  auto operator<=>(const include_fact&) const = default;
};

/// Shared by the passes over a unit. The source itself is file 0.
struct file_table {
  std::vector<source_file> files;
  std::map<std::string, int> index;
  std::set<include_fact> includes;
  std::set<std::string> inputs, absent;
};

struct place {
  /// The file of the home, or of the outermost macro use.
  int file = -1;
  /// The key of a macro_use, or empty for the file itself.
  std::string use;
  /// Bytes of the file, or tokens of the macro's body.
  unsigned begin = 0, end = 0;

  auto operator<=>(const place&) const = default;
  std::string key() const {
    return (use.empty() ? std::to_string(file) : use) + ":" + std::to_string(begin) + "-" + std::to_string(end);
  }
};

/// One occurrence of a parameter in the body of a used macro.
struct passage {
  std::string use;
  unsigned token = 0;

  auto operator<=>(const passage&) const = default;
};

struct anchor {
  place where;
  /// Only those in macros that also turn the argument into a string, or paste it.
  std::vector<passage> passages;
};

struct macro_token {
  std::string text;
  bool space_before = false;
  /// The index of the parameter that it names, or -1.
  int parameter = -1;
  /// For a parameter whose spelling matters here: what stood for it in the original. If it is `quoted`, that replaces the
  /// preceding `#` too.
  std::optional<std::string> frozen;
  bool quoted = false;
};

struct macro_use {
  std::string name;
  anchor name_anchor;
  bool function_like = false;
  /// The last parameter takes the remaining arguments.
  bool variadic = false;
  std::vector<std::string> parameters;
  std::vector<macro_token> body;
  bool from_library = false;
  /// The body is already what the clone's must be.
  bool is_complete = false;
};

/// The order matters: asserts, then traps, and the forms that replace a name come first.
enum class site_form : std::uint8_t {
  assert_macro,
  /// CULPRIT_ASSERT and CULPRIT_FAIL.
  check_macro,
  fail_macro,
  /// `__assert_fail` and `__assertfail`.
  assert_call,
  trap_call,
  trap_assembly,
  null_store,
  throw_value,
  /// A standard exception built from a literal.
  throw_constant,
  bounds,
  /// The call of a function that always fails.
  caller,
  child_launch,
  launch,
  launch_call,
  runtime_call,
  enqueue
};

inline bool is_host_form(site_form form) {
  return form == site_form::launch || form == site_form::launch_call || form == site_form::runtime_call;
}

struct operand {
  /// The type to capture it as, or empty to deduce it.
  std::string type;
  /// Empty for a literal.
  std::string text;
  /// Lines of "value name".
  std::string enumerators;
};

/// A built-in comparison at the top of a condition.
struct comparison {
  /// How many pairs of parentheses open before its left operand.
  unsigned parentheses = 0;
  std::array<operand, 2> operands;
};

struct thrown_type {
  /// As it can be written at the end of the unit.
  std::string name;
  bool is_local_to_unit = false;

  auto operator<=>(const thrown_type&) const = default;
};

struct site_fact {
  site_form form = site_form::assert_macro;
  position where;
  std::string source_line;
  std::string function;
  /// The condition, the access, the kernel, the called function, or the class of a thrown constant.
  std::string text;
  /// A format, or the text of a thrown constant.
  std::optional<std::string> message;
  /// The macro's or function's name, for the forms that replace it. For an access, the check that the plan chose.
  std::string token;

  /// The name token for the forms that replace it; otherwise the whole expression.
  anchor at;
  /// A throw's `throw` token; a child launch's grid, block and shared size; an enqueue's range.
  std::vector<anchor> parts;
  /// Why it is left alone. Empty if it is not.
  std::string refusal;
  /// Little is lost without it, so if it cannot be edited it is dropped with no warning.
  bool is_optional = false;
  bool compiled_out = false;
  /// It is an assert under NDEBUG, which --keep-asserts turns on.
  bool kept = false;
  /// It is in a function that is not marked for the device, and counts only if a kernel reaches it.
  bool only_if_reached = false;

  std::optional<comparison> compared;
  /// Some instantiation of it does not compare, or compares in another way.
  bool comparison_varies = false;
  /// Bit n says that format argument n is for a `%s`.
  std::uint64_t text_arguments = 0;
  bool has_arguments = false;
  bool in_constexpr = false;
  /// Nothing relies on its not returning, so the rest of a warp can be made to wait for it.
  bool may_go_first = true;
  /// For a form that natively never returns: see can_be_bypassed().
  bool is_bypassed = true;
  /// It is an access, or is in a loop: that wait would cost time. The plan also looks at the loops of its callers.
  bool is_frequent = false;
  bool in_extended_lambda = false;
  /// A throw that is one arm of a conditional with a value; or a checked pointer that is passed on as it is.
  bool yields_value = false;
  /// A call of a [[noreturn]] function that is a statement by itself.
  bool is_statement = false;
  std::set<thrown_type> thrown;
  /// For an access: the function of bounds.h that each instantiation wants, and the bounds_bits that any of them needs.
  std::set<std::string> bounds_checks;
  unsigned bounds_bits = 0;
  /// detail::site_flags.
  unsigned flags = 0;
  /// The functions that contain it: a template and each of its instantiations.
  std::vector<int> functions;
};

/// Keeps of the site's comparison only what `other`, from another instantiation or pass, agrees with.
inline void merge_comparison(site_fact& site, std::optional<comparison> other) {
  if (!other || site.comparison_varies) {
    site.comparison_varies = true;
    site.compared.reset();
    return;
  }
  if (!site.compared) site.compared = other;
  for (size_t i = 0; i < other->operands.size(); ++i) {
    operand& mine = site.compared->operands[i];
    const operand& theirs = other->operands[i];
    if (mine.type != theirs.type || site.compared->parentheses != other->parentheses)
      return merge_comparison(site, std::nullopt);
    if (mine.enumerators != theirs.enumerators) mine.enumerators.clear();
  }
}

/// A function whose address is taken, and the type through which it can then be called. Both are nodes of the call graph.
struct taken_address {
  int type = -1, function = -1;
};

/// A node of the call graph.
struct function_fact {
  std::vector<int> callees;
  /// Those among them that it calls in a loop.
  std::vector<int> looped_callees;
  /// Functions that it may call on the host in ways that do not run on the device.
  std::vector<int> host_callees;
  /// Taking an address calls nothing. The function runs only if some code calls through a pointer of its type.
  std::vector<taken_address> addresses_taken;
  /// The types of the pointers that it calls through, or that it hands to code which the unit does not show.
  std::vector<int> types_called;
  /// It is noexcept, extern "C" or a destructor; or it stands for an OpenMP region, or for C code that calls back.
  bool forbids_throw = false;
  bool on_device = false;
  /// It may be called through a pointer or a virtual call.
  bool called_indirectly = false;
  bool calls_indirectly = false;
  bool calls_unseen = false;
  bool launches = false;
  /// See is_open_loop(). Only the user's code counts.
  bool has_open_loop = false;
  /// Why other threads might wait for ever if one left. Empty if they would not.
  std::string hazard;
  std::vector<listed_assembly> assembly;
};

struct kernel_fact {
  int function = -1;
  position where;
  std::string name, unqualified_name;
  bool is_users = false;
  /// It is a template, not an instantiation.
  bool is_pattern = false;
  /// The opening brace of its body, if that can be edited.
  std::optional<anchor> brace;
  /// The same for the start of its return type, where a limit on its registers would go. Absent if it has launch bounds.
  std::optional<anchor> return_type;
  bool launched_on_device = false;
  /// It is declared with `__block_size__`.
  bool has_own_block_size = false;
  std::uint64_t pointer_parameters = 0;
};

struct pass_facts {
  /// `__CUDA_ARCH__`, or 0 for the host pass.
  int architecture = 0;
  std::vector<site_fact> sites;
  std::vector<function_fact> functions;
  std::vector<kernel_fact> kernels;
  std::map<std::string, macro_use> uses;
  std::vector<listed_include> library_includes;
  /// Something that it saw may differ in the host pass, beyond what a mention of `__CUDA_ARCH__` shows.
  bool needs_host_pass = false;
};

struct unit_facts {
  file_table table;
  /// A lone device pass stands for the host pass too. An architecture that is not listed is like the next one up.
  std::vector<pass_facts> passes;
};

} // namespace culprit::tool
