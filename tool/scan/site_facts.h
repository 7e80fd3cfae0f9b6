// What a Clang pass finds out about one site, as plain data.
//
// A *site* is a place in the source that culprit checks: an assert, a launch, an access. Each row NAME of
// include/culprit/detail/kinds.def is a *kind* of site, and has three things in the tool:
//
//   struct NAME_facts    here, or in a header that this includes: what only that kind needs to know
//   find_NAME_site()     declared in scan/context.h: recognises it in the AST
//   edit_site()          declared in emit/site_editor.h, one overload for each struct: writes its text
//
// The struct may have any of these members, for which the functions at the end of this file have defaults:
//
//   void merge(const NAME_facts& other)   takes in what another pass, or another copy of a macro's argument, saw
//   bool is_needed() const                false drops the site, with no warning
//   std::string why_unchecked() const     for a site that is not needed: if not empty, `culprit sites` lists it with this reason
//   int id_number() const                 stands for the kind in the site's id, in place of the kind's name
//
// The linker may keep any one unit's copy of an inline function, so a site must have the same id in objects of different
// releases. That is why no id_number() may ever change. A new kind needs one only if it has several forms.
#pragma once

#include "tool/scan/anchors.h"
#include "tool/scan/arithmetic_facts.h"
#include "tool/support/unit_result.h"

#include <array>
#include <set>
#include <variant>

namespace culprit::tool {

struct operand {
  /// The type to capture it as, or empty to deduce it.
  std::string type;
  /// Empty for a literal.
  std::string text;
  /// For an enum: lines of "value name".
  std::string enumerators;
};

/// A built-in comparison.
struct comparison {
  /// How many pairs of parentheses open before its left operand.
  unsigned parentheses = 0;
  std::array<operand, 2> operands;

  /// Keeps what `other`, from another instantiation or pass, agrees with. False if that compares in another way.
  [[nodiscard]] bool merge(const comparison& other);
};

/// include/culprit/detail/terms.h says what a term is.
struct term {
  anchor at;
  unsigned slot = 0;
  /// What must be true of it, so `!(i >= n)` for the term `i >= n` of `!(i < 0 || i >= n)`.
  std::string text;
  std::optional<comparison> compared;
};

struct condition_terms {
  /// In the order of the source.
  std::vector<term> terms;
  unsigned slot_count = 0;
  /// The term that was false says more than the site's own text does.
  bool names_failed = false;
  /// For a direct call of `__assert_fail`: the condition of its `if`, or else the expression that has the terms and the call.
  std::optional<anchor> guard;
  bool is_tested_by_if = false;
};

/// A `printf` just before `__assert_fail`, whose format quotes the condition and then gives a message.
struct printed_message {
  /// The name `printf`.
  anchor at;
  /// How many of its arguments belong to the text before the message.
  unsigned skipped = 0;
};

/// The values are id numbers.
enum class assert_form : std::uint8_t {
  /// `assert(c)`.
  standard = 0,
  /// CULPRIT_ASSERT and CULPRIT_FAIL.
  check_macro = 1,
  fail_macro = 2,
  /// `__assert_fail` and `__assertfail`.
  direct_call = 3
};

struct assert_facts {
  assert_form form = assert_form::standard;
  /// The name of the macro or function, which the rewritten text replaces.
  std::string name = {};
  /// NDEBUG is defined, and --keep-asserts turns the assert on.
  bool is_kept = false;
  bool in_extended_lambda = false;
  /// Its format is followed by arguments.
  bool has_arguments = false;
  /// Bit n says that format argument n is for a `%s`.
  std::uint64_t text_arguments = 0;
  /// At the top of its condition.
  std::optional<comparison> compared = {};
  /// Some instantiation of it does not compare, or compares in another way. Then no operands are captured.
  bool comparison_varies = false;
  std::optional<condition_terms> terms = {};
  /// Some instantiation of it has other terms, or terms that cannot be wrapped. Then it has none.
  bool terms_vary = false;
  std::optional<printed_message> printed = {};

  /// Whether its terms are wrapped. A lone one needs no edit, unless it has operands that `compared` lacks.
  bool keeps_terms() const { return terms && (terms->terms.size() > 1 || (terms->terms[0].compared && !compared)); }
  /// Keeps of `compared` only what `other`, from another instantiation or pass, agrees with.
  void merge_comparison(const std::optional<comparison>& other);
  void merge_terms(const std::optional<condition_terms>& other);
  void merge(const assert_facts& other);
  int id_number() const { return static_cast<int>(form); }
};

/// The values are id numbers.
enum class trap_form : std::uint8_t { call = 4, assembly = 5, null_store = 6 };

struct trap_facts {
  trap_form form = trap_form::call;
  /// For a call: `__trap` or `__builtin_trap`.
  std::string name = {};
  /// Its function would draw a warning if it could go on after the call, being [[noreturn]] or due to return a value.
  bool must_not_return = false;

  void merge(const trap_facts& other) { must_not_return |= other.must_not_return; }
  int id_number() const { return static_cast<int>(form); }
};

struct thrown_type {
  /// As it can be written at the end of the unit.
  std::string name;
  bool is_local_to_unit = false;

  auto operator<=>(const thrown_type&) const = default;
};

/// site_fact::parts has the `throw` keyword.
struct throw_facts {
  /// It throws a string literal, or a standard exception built from one, so the host can build the value from the table.
  bool is_constant = false;
  /// It is one arm of a conditional expression whose other arm has a value.
  bool yields_value = false;
  /// Unless it is constant: the type that each instantiation throws.
  std::set<thrown_type> types = {};

  void merge(const throw_facts& other) { types.insert(other.types.begin(), other.types.end()); }
  int id_number() const { return is_constant ? 8 : 7; }
};

/// How an access can be checked. Those that start with `in_` are functions of include/culprit/detail/bounds.h.
enum class bounds_check : std::uint8_t {
  /// The text cannot be wrapped in a check, or is no access.
  impossible,
  proven_in_range,
  in_array,
  in_dynamic_shared,
  in_allocation,
  in_dimension,
  in_bytes
};

/// What site_fact::at is, for an access.
enum class bounds_operand : std::uint8_t {
  /// The pointer, array or accessor, without the index; or the name `memcpy` or `memset`.
  base,
  /// The argument of an atomic or the like, which the check must give back as the pointer that it was.
  argument,
  /// The whole of `reinterpret_cast<T&>(x)`.
  object
};

/// `for (type variable = first; variable < bound; variable += step)`, or with `<=`. Each is the source's own text.
struct counted_loop {
  std::string type, variable, first, bound, step;
  bool is_inclusive = false;

  auto operator<=>(const counted_loop&) const = default;
};

/// Lets `base[index]` be tested once, at its lowest and highest index, before the loops that it is in.
struct loop_test {
  /// The first value of the outermost loop's variable, where the test goes.
  place at;
  /// Outermost first.
  std::vector<counted_loop> loops;
  /// Accesses in one turn of the loop happen in the order of this.
  unsigned order = 0;
  std::string base, index, index_type;

  auto operator<=>(const loop_test&) const = default;
};

struct bounds_facts {
  /// What each instantiation of the access asks for.
  std::set<bounds_check> wanted = {};
  /// Why one of them is not checked, though it reads or writes.
  std::string why_impossible = {};
  /// Of detail::bounds_bits, those about the end of the object that any instantiation needs.
  unsigned record_flags = 0;
  /// The most bytes that any instantiation can be asked to be aligned to.
  unsigned alignment = 16;
  /// Where only a part of the element is used: the offset of a byte that every instantiation uses, or comes after.
  unsigned last_byte = ~0U;
  /// The compiler is likely to decide the test, as for a local array in an unrolled loop.
  bool may_be_constant = false;
  /// Its pointer is likely to lead to a local variable of a caller, and then needs no test.
  bool is_often_local = false;
  bounds_operand operand = bounds_operand::base;
  /// For each instantiation, the keys in pass_facts::origins of its pointer's origin and of a copy's source's. Empty for none.
  std::set<std::array<std::string, 2>> origins = {};
  /// For each instantiation, its test before the loop if it can have one.
  std::set<std::optional<loop_test>> loop_tests = {};

  /// The one that suits every instantiation, or null.
  const loop_test* common_loop_test() const;
  /// The one check that suits every instantiation. Nothing if the access needs none, or can have none.
  std::optional<bounds_check> common_check() const;
  void merge(const bounds_facts& other);
  bool is_needed() const { return common_check().has_value(); }
  std::string why_unchecked() const;
  int id_number() const { return 9; }
};

/// The call of a device function that always fails. The report of that function's site names this call too.
struct caller_facts {
  /// The function is [[noreturn]], and the call is a statement by itself.
  bool is_noreturn_statement = false;

  int id_number() const { return 10; }
};

/// site_fact::parts has the grid, the block and the shared size.
struct child_launch_facts {
  int id_number() const { return 11; }
};

struct launch_facts {
  int id_number() const { return 12; }
};

struct launch_call_facts {
  int id_number() const { return 13; }
};

struct call_facts {
  int id_number() const { return 14; }
};

/// site_fact::parts has the range of work-items.
struct enqueue_facts {};

template <class Unused, class... Kinds> using variant_of_rest = std::variant<Kinds...>;

/// Which kind a site is, and the facts of that kind.
using site_details = variant_of_rest<void
#define CULPRIT_SITE_KIND(name, ...) , name##_facts
#include "culprit/detail/kinds.def"
#undef CULPRIT_SITE_KIND
                                     >;

struct site_fact {
  site_details details;
  position where;
  std::string source_line;
  std::string function;
  /// The condition, the access, the kernel, the called function, or the class of a thrown constant.
  std::string text;
  /// A format, or the text of a thrown constant.
  std::optional<std::string> message;
  /// detail::site_flags.
  unsigned flags = 0;
  /// With detail::cannot_throw: why. The plan sets it.
  std::string no_throw_reason;
  /// The nodes of the call graph that contain it: a template and each of its instantiations.
  std::vector<int> functions;

  /// The text to edit: the name of an assert or a trap function, which is replaced; otherwise the expression to wrap.
  anchor at;
  /// Further pieces of text that its kind edits. One that cannot be edited has no file.
  std::vector<anchor> parts;
  /// Why it is left alone. Empty if it is not.
  std::string refusal;
  /// Little is lost without it, so if it cannot be edited it is dropped with no warning.
  bool is_optional = false;
  /// It is an assert that NDEBUG turns off.
  bool compiled_out = false;
  /// It counts only if a kernel reaches it, since it is in a library or in a function that is not marked for the device.
  bool only_if_reached = false;
  bool in_constexpr = false;

  // To pause the warp (see planned_site::pauses_warp), the text must hide from the compiler that the site never returns.
  /// False where the function relies on that, as one that lacks a return statement after `assert(false)` does.
  bool may_pause_warp = true;
  /// For a site that natively never returns, such as a throw: the code after it can also be reached by going round it.
  /// Only then can that be hidden without a new warning from the compiler.
  bool can_be_bypassed = true;
  /// It is an access, or is in a loop, so pausing would cost time. The plan also looks at the loops of its callers.
  bool is_frequent = false;

  /// The site must be of that kind.
  template <class Facts> Facts& as() { return std::get<Facts>(details); }
};

/// A row of kinds.def.
struct kind_info {
  enum class side : std::uint8_t { device, host };

  /// Of detail::site_kind.
  const char* enumerator;
  /// What `culprit sites` and the warnings call it.
  const char* word;
  side runs_on;
};

const kind_info& kind_of(const site_details& details);
inline bool is_host_site(const site_fact& site) { return kind_of(site.details).runs_on == kind_info::side::host; }

/// Tells sites of different kinds or forms apart where they share a token. It is part of a site's id.
std::string id_tag(const site_details& details);

/// `other` must be of the same kind. By default `details` stays as it is.
void merge_details(site_details& details, const site_details& other);

/// Whether a thread may record a failure there and end, as far as one pass can tell.
bool lets_thread_leave(const site_fact& site);

/// True by default.
bool is_needed(const site_details& details);

/// Empty by default.
std::string why_unchecked(const site_details& details);

} // namespace culprit::tool
