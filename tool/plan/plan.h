// The second stage: merges the passes, and decides what becomes of each site and kernel. `culprit sites` prints this.
#pragma once

#include "tool/scan/facts.h"

#include <algorithm>

namespace culprit::tool {

/// What a failed thread does once it has written its record. A kernel is *safe* if a thread may leave it early, and *unsafe*
/// if the other threads might then wait for ever, or do harm with a value that it never gave them.
enum class stop_mode : std::uint8_t {
  /// It exits, and the context survives. Only safe kernels reach the site.
  leave,
  /// Both sorts reach the site. Each unsafe kernel marks itself on entry, and the thread looks for that mark.
  trap_if_marked,
  /// It traps, which ends the context.
  trap
};

/// include/culprit/detail/float_checks.h says what a batch and a group are. An operation of --overflow has only `bits`.
struct planned_operation {
  /// detail::integer_bits or detail::float_bits.
  unsigned bits = 0;
  /// An index into unit_plan::batches.
  size_t batch = 0;
  /// These three, and an operand's first four, are the parameters of detail::float_step and detail::operand_place.
  unsigned index = 0, group = 0, tested_groups = 0;
  struct operand {
    unsigned word = 0, words = 0;
    int product = -1;
    bool may_fuse = false;
    /// As detail::operation_info has it.
    int made_by = -1;
  };
  std::vector<operand> operands = {};
};

struct planned_batch {
  /// The sites of each, as indices into unit_plan::sites, in the order in which they run.
  std::vector<std::vector<size_t>> groups;
  size_t operation_count = 0;
};

struct planned_site {
  /// Merged over the passes.
  site_fact fact;
  /// The same in every unit that has the site.
  std::uint64_t id = 0;
  site_status status = site_status::instrumented;
  stop_mode stop = stop_mode::leave;
  /// The lanes that pass wait while a failing lane records. Otherwise they may run on first, and if they then fault or never
  /// end, the failure is never recorded.
  bool pauses_warp = false;
  /// False for a site that `culprit sites` and the warnings do not mention.
  bool is_listed = true;
  /// For an access: the variables of the origins that bounds_facts::origins names, or empty where it is to do without.
  std::array<std::string, 2> origins;
  /// One of those may be set from a local array.
  bool has_local_origin = false;
  planned_operation operation;
  /// Each pass that saw it, with that pass's own facts. Edits go by these, since a macro may differ between passes.
  std::vector<std::pair<size_t, const site_fact*>> views;
};

/// The kernels of one unqualified name, as the runtime needs them to tell which launch a record came from.
struct kernel_group {
  /// detail::kernel_flags.
  unsigned flags = 0;
  std::uint64_t pointer_parameters = 0;
  /// Indices into unit_plan::sites.
  std::set<size_t> reach;
};

/// A kernel whose registers are limited.
struct planned_limit {
  size_t pass = 0;
  anchor return_type;
  unsigned registers = 0;
};

/// An origin that some access uses, as one pass sees it.
struct planned_origin {
  size_t pass = 0;
  std::string name;
  const origin_fact* fact = nullptr;
};

/// include/culprit/detail/call_notes.h says what these are.
struct call_note {
  std::uint32_t id = 0;
  unsigned level = 0;

  auto operator<=>(const call_note&) const = default;
};

/// A call that stores a note, as one pass sees it.
struct planned_note {
  size_t pass = 0;
  const call_fact* call = nullptr;
  call_note note;
};

/// A row of detail::call_info.
struct planned_call {
  std::uint64_t caller = 0, callee = 0;
  std::string file = {};
  unsigned line = 0;
  std::string function = {};
  call_note note = {};

  auto operator<=>(const planned_call&) const = default;
};

struct unit_plan {
  std::vector<planned_site> sites;
  std::vector<listed_kernel> kernels;
  std::map<std::string, kernel_group> kernel_groups;
  /// The opening braces of the kernels that must mark themselves (see stop_mode), each with its pass.
  std::vector<std::pair<size_t, anchor>> marks;
  /// The meetings that get a roll call, each with its pass.
  std::vector<std::pair<size_t, const meeting_fact*>> roll_calls;
  /// As unit_result has them.
  std::set<std::string> limitable_kernels;
  std::vector<planned_limit> limits;
  std::vector<planned_origin> origins;
  /// By key: the variable of each of those.
  std::map<std::string, std::string> origin_names;
  /// Each with its pass.
  std::vector<std::pair<size_t, const early_lookup*>> early_lookups;
  /// Those of pass_facts that are edited, each with its pass.
  std::vector<std::pair<size_t, anchor>> shared_variables, first_factors;
  std::vector<planned_batch> batches;
  std::set<planned_call> calls;
  std::vector<planned_note> notes;
  /// By file: whether the compiler would use an edited copy of it.
  std::vector<bool> editable;
};

template <class Facts> bool has_edited(const unit_plan& plan) {
  return std::ranges::any_of(plan.sites, [](const planned_site& site) {
    return site.status == site_status::instrumented && std::holds_alternative<Facts>(site.fact.details);
  });
}

/// The plan refers into `unit`.
unit_plan make_plan(const unit_facts& unit, const unit_request& request);

/// The sites as users see them, in source order.
std::vector<listed_site> list_sites(const unit_plan& plan);

/// As unit_result has it.
bool drops_every_assert(const unit_plan& plan);

} // namespace culprit::tool
