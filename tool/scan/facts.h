// What the scan finds in a unit, as plain data: its files, sites, kernels and call graph.
//
// nvcc compiles a source once for the host and once for each architecture, and `#if` can make each see other code. A *pass*
// is one run of Clang that imitates one of those.
#pragma once

#include "tool/scan/site_facts.h"
#include "tool/support/unit_request.h"

#include "llvm/Support/Error.h"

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
  /// Of a file in file_table::split: counts its inclusions from 0.
  unsigned inclusion = 0;

  /// Tells it from every other entry, and is the same in every unit.
  std::string identity() const { return inclusion ? real_path + ".culprit-" + std::to_string(inclusion) : real_path; }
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
  /// The real paths of the files that have an entry, and so a copy, for each `#include` of them, because a macro with a site
  /// differs from one inclusion to the next. If a pass adds to it, the scan starts again.
  std::set<std::string> split;
};

/// A function whose address is taken, and the type through which it can then be called. Both are nodes of the call graph.
struct taken_address {
  int type = -1, function = -1;
};

/// A call's argument that is a function. Both are nodes of the call graph: a parameter that is called has a node of its own.
struct passed_function {
  int parameter = -1, target = -1;
};

/// How a meeting is written, which decides the text of its roll call.
enum class meeting_form : std::uint8_t {
  /// `__syncthreads()`, or the `sync` of a `thread_block`.
  barrier,
  /// `__syncthreads_count` and the like.
  voting_barrier,
  /// `__syncwarp`.
  warp_barrier,
  /// A shuffle, a vote, a match or a reduction.
  warp_operation
};

/// A *meeting* is a barrier or a warp operation. One that is listed here can be given a *roll call*, at which the threads that
/// come to it leave too if one of them is missing because it has failed.
struct meeting_fact {
  meeting_form form = meeting_form::barrier;
  position where;
  anchor call;
  /// The mask of a warp's meeting, if it is written out.
  std::optional<anchor> lanes;
  /// False if some instantiation of its text is no such meeting, or the text cannot be edited.
  bool is_editable = true;

  bool is_for_block() const { return form == meeting_form::barrier || form == meeting_form::voting_barrier; }
};

/// A pointer or an array that another pointer is made from.
struct origin_source {
  enum class kind : std::uint8_t { pointer, array, local_array, dynamic_shared };

  anchor at;
  kind is = kind::pointer;
  /// For a pointer variable that has an origin of its own: that origin's key.
  std::string origin;
};

/// Under --bounds, an *origin* is a variable that is added at the start of a function. It follows one pointer variable, or the
/// pointer of one access, and holds the limits of the object that this pointer was made from.
struct origin_fact {
  /// The name of the pointer variable. Empty for the pointer of an access.
  std::string variable;
  bool is_parameter = false;
  /// The opening brace of its function's body. A macro can put one variable's text in several functions.
  std::vector<anchor> braces;
  /// The places that set it.
  std::vector<origin_source> sources;
  /// False if the pointer may change in some other way, or one of those places cannot be edited.
  bool is_usable = true;
};

/// Under --bounds: a pointer that a function looks up at its start, since its loops would otherwise do so at each turn.
struct early_lookup {
  anchor brace;
  /// The pointer is this parameter, or lies `offset` bytes into it.
  std::string parameter;
  std::uint64_t offset = 0;
};

/// A node of the call graph.
struct function_fact {
  std::vector<int> callees;
  /// Those among them that it calls in a loop.
  std::vector<int> looped_callees;
  /// What it may call on the host but that a kernel is not taken to reach: overrides, and the targets of a pointer.
  std::vector<int> host_callees;
  /// Taking an address calls nothing. The function runs only if some code calls through a pointer of its type.
  std::vector<taken_address> addresses_taken;
  /// The types of the pointers that it calls through, or that it hands to code which the unit does not show.
  std::vector<int> types_called;
  std::vector<passed_function> functions_passed;
  /// If no exception may pass through it, what it is: "the destructor of stream", or "an OpenMP region". Otherwise empty.
  std::string forbids_throw;
  bool on_device = false;
  /// It may be called through a pointer or a virtual call.
  bool called_indirectly = false;
  bool calls_indirectly = false;
  /// It is a device function whose body is in another unit.
  bool is_defined_elsewhere = false;
  /// Clang lost some of it, so it may call any function of the user's.
  bool is_lost = false;
  /// It is a template's instantiation that Clang did not make. That is no loss where only a template's text names it.
  bool is_uninstantiated = false;
  /// It has a meeting, in the user's code or a library's, or a volatile load, which may stand in for one.
  bool has_meeting = false;
  /// Indices into the pass's meetings.
  std::vector<size_t> meetings;
  bool launches_children = false;
  /// It has a loop that does not count its way to an end, and so might run for ever. Only the user's code counts.
  bool has_open_loop = false;
  /// It has a loop that waits for another thread or the host. Only the user's code counts.
  bool polls = false;
  /// Why other threads might wait for ever if a failed thread left the kernel. Empty if they would not.
  std::string hazard;
  /// For a device function that may lead to a site: where its text is, which a template's instantiations share.
  std::string identity;
  /// For one that this unit and another may know by its name.
  std::string symbol;
};

/// A call in device code that may lead to a site.
struct call_fact {
  /// Nodes of the call graph.
  int caller = -1, callee = -1;
  /// Its line is 0 if it has no text, or is in the toolkit or the C++ library.
  position where = {};
  /// The caller's name.
  std::string function = {};
  /// Under --callers, if it can store a note: the call, and then each of its arguments that has such calls of its own.
  std::vector<anchor> note_texts = {};
};

struct kernel_fact {
  int function = -1;
  position where;
  std::string name, unqualified_name;
  bool is_users = false;
  /// It is a template, not an instantiation.
  bool is_pattern = false;
  /// It is a template that host code names in a place which Clang could not parse.
  bool may_have_lost_instantiations = false;
  /// The opening brace of its body, if that can be edited.
  std::optional<anchor> brace;
  /// The same for the start of its return type, where a limit on its registers would go. Absent if it has launch bounds.
  std::optional<anchor> return_type;
  bool launched_on_device = false;
  /// It is declared with `__block_size__`.
  bool has_own_block_size = false;
  /// For an extern "C" kernel: bit n says that parameter n is a pointer.
  std::uint64_t pointer_parameters = 0;
  /// The meetings that need a roll call, as indices into the pass's.
  std::set<size_t> roll_calls;
  /// Why no roll call can keep its other threads from using what a failed thread never gave them. Empty if one can.
  std::string survivor_hazard;
};

struct pass_facts {
  /// `__CUDA_ARCH__`, or 0 for the host pass.
  int architecture = 0;
  std::vector<site_fact> sites;
  std::vector<function_fact> functions;
  std::vector<kernel_fact> kernels;
  std::vector<meeting_fact> meetings;
  std::vector<call_fact> calls;
  /// By a key that is the same in every pass.
  std::map<std::string, origin_fact> origins;
  std::vector<early_lookup> early_lookups;
  /// The first factors of the products that must wait for a check. See include/culprit/detail/products.h.
  std::vector<anchor> first_factors;
  /// Under --bounds: the names of static shared variables, where a pointer is made from one.
  std::vector<anchor> shared_variables;
  /// Where Clang lost a whole kernel, which may reach any site. Empty if it lost none.
  std::string lost_kernel;
  std::map<std::string, macro_use> uses;
  /// Something that it saw may differ in the host pass, beyond what a mention of `__CUDA_ARCH__` shows.
  bool needs_host_pass = false;
};

struct unit_facts {
  file_table table;
  /// A lone device pass stands for the host pass too. An architecture that is not listed is like the next one up.
  std::vector<pass_facts> passes;
};

} // namespace culprit::tool
