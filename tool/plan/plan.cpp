#include "tool/plan/plan.h"

#include "tool/plan/arithmetic.h"
#include "tool/plan/calls.h"
#include "tool/plan/origins.h"
#include "tool/scan/reach.h"

#include "culprit/detail/site.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/xxhash.h"

namespace culprit::tool {
namespace {

constexpr size_t no_site = ~size_t{0};

/// A pinned file is compiled from its original, and so is everything that it includes.
std::vector<bool> editable_files(const file_table& table) {
  std::vector<bool> editable;
  for (const source_file& file : table.files) editable.push_back(!file.pinned);
  for (bool changed = true; std::exchange(changed, false);) {
    for (const include_fact& include : table.includes) {
      if (include.to < 0 || editable[include.from] || !editable[include.to]) continue;
      editable[include.to] = false;
      changed = true;
    }
  }
  return editable;
}

class planner {
public:
  planner(const unit_facts& unit, const unit_request& request) : unit_(unit), request_(request) {}

  unit_plan run() {
    plan_.editable = editable_files(unit_.table);
    const bool has_host_pass = unit_.passes.back().architecture == 0;
    for (size_t pass = 0; pass < unit_.passes.size(); ++pass) {
      const pass_facts& facts = unit_.passes[pass];
      reach_.push_back(facts.architecture ? reach_of_kernels(facts) : std::vector<kernel_reach>());
      merge_pass(pass, !has_host_pass || !facts.architecture);
    }
    for (planned_site& site : plan_.sites) choose_status(site);
    plan_integer_operations(plan_);
    plan_float_operations(request_.options, plan_);
    choose_origins(unit_, plan_);
    choose_delayed_products();
    plan_calls(unit_, plan_);
    choose_roll_calls();
    choose_stop_modes();
    choose_warp_pauses();
    for_each_kernel(
        [&](size_t pass, const kernel_fact& kernel, const kernel_reach& reach) { plan_kernel(pass, kernel, reach); });
    return std::move(plan_);
  }

private:
  template <class Visit> void for_each_kernel(Visit visit) {
    for (size_t pass = 0; pass < reach_.size(); ++pass)
      for (size_t i = 0; i < reach_[pass].size(); ++i) visit(pass, unit_.passes[pass].kernels[i], reach_[pass][i]);
  }

  /// `speaks_for_host`: it is the host pass, or there is none and the device passes see the same host code.
  void merge_pass(size_t pass, bool speaks_for_host) {
    const pass_facts& facts = unit_.passes[pass];
    const std::vector<std::string> cannot_throw = reasons_not_to_throw(facts);
    const std::vector<bool> in_loop = functions_in_loops(facts);
    std::vector<bool> reached(facts.sites.size());
    for (const kernel_reach& reach : reach_[pass])
      for (const size_t site : reach.sites) reached[site] = true;

    std::vector<size_t>& merged = merged_.emplace_back(facts.sites.size(), no_site);
    for (size_t i = 0; i < facts.sites.size(); ++i) {
      const site_fact& fact = facts.sites[i];
      if (is_host_site(fact) ? !speaks_for_host : fact.only_if_reached && !reached[i]) continue;
      merged[i] = merge_site(pass, fact);
      if (llvm::any_of(fact.functions, [&](int function) { return in_loop[function]; }))
        plan_.sites[merged[i]].fact.is_frequent = true;
      for (const int function : fact.functions) {
        if (!speaks_for_host || cannot_throw[function].empty()) continue;
        plan_.sites[merged[i]].fact.flags |= detail::cannot_throw;
        plan_.sites[merged[i]].fact.no_throw_reason = cannot_throw[function];
      }
    }
  }

  /// Passes, and copies of a macro's argument, see one site wherever they would edit the same text.
  size_t merge_site(size_t pass, const site_fact& fact) {
    const place& where = fact.at.where;
    const std::string tag = "#" + id_tag(fact.details);
    const std::string key =
        where.file < 0 ? fact.where.key() + tag : where.key() + tag + (where.use.empty() ? "" : fact.text);
    const auto [entry, is_new] = index_.try_emplace(key, plan_.sites.size());
    if (is_new) {
      // The key starts with the file's number, which differs from unit to unit, so the id has the file's path instead.
      const std::string path = where.file < 0 ? "" : unit_.table.files[where.file].identity();
      const std::string identity = path + key.substr(key.find(':')) + std::to_string(fact.where.line) + fact.text;
      planned_site& site = plan_.sites.emplace_back();
      site.fact = fact;
      // Zero stands for no site.
      site.id = llvm::xxh3_64bits(identity) | 1;
    } else {
      merge_facts(plan_.sites[entry->second].fact, fact);
    }
    plan_.sites[entry->second].views.emplace_back(pass, &fact);
    return entry->second;
  }

  static void merge_facts(site_fact& site, const site_fact& other) {
    if (site.refusal.empty()) site.refusal = other.refusal;
    if (site.compiled_out != other.compiled_out && site.refusal.empty())
      site.refusal = "NDEBUG is defined for some of its uses and not for others";
    if (site.function != other.function) site.function.clear();
    // A result counts as thrown away only if every copy throws it away.
    constexpr unsigned unread = detail::result_discarded | detail::result_voided;
    site.flags = ((site.flags | other.flags) & ~unread) | (site.flags & other.flags & unread);
    merge_details(site.details, other.details);
    site.is_optional &= other.is_optional;
    site.in_constexpr |= other.in_constexpr;
    site.may_pause_warp &= other.may_pause_warp;
    site.can_be_bypassed &= other.can_be_bypassed;
    site.is_frequent |= other.is_frequent;
  }

  void choose_status(planned_site& site) const {
    site_fact& fact = site.fact;
    if (fact.refusal.empty() && !plan_.editable[fact.at.where.file])
      fact.refusal = "its file is included by -include or by a library header, which are not rewritten";
    const bool is_dropped = !is_needed(fact.details) || (fact.is_optional && !fact.refusal.empty());
    // A caller only adds a line to another site's report.
    const bool is_unchecked = !why_unchecked(fact.details).empty();
    site.is_listed = (!is_dropped || is_unchecked) && !std::holds_alternative<caller_facts>(fact.details);
    site.status = is_unchecked                      ? site_status::unchecked
                  : fact.compiled_out || is_dropped ? site_status::compiled_out
                  : fact.refusal.empty()            ? site_status::instrumented
                                                    : site_status::left_alone;
  }

  void choose_delayed_products() {
    if (!has_edited<bounds_facts>(plan_) && !has_edited<integer_facts>(plan_) && !has_edited<float_facts>(plan_))
      return;
    for (const auto& [pass, facts] : llvm::enumerate(unit_.passes))
      for (const anchor& factor : facts.first_factors)
        if (plan_.editable[factor.where.file]) plan_.first_factors.emplace_back(pass, factor);
  }

  /// The instrumented sites among `reach`'s.
  std::vector<size_t> sites_of(size_t pass, const kernel_reach& reach) const {
    std::vector<size_t> sites;
    for (const size_t seen : reach.sites) {
      const size_t site = merged_[pass][seen];
      if (site != no_site && plan_.sites[site].status == site_status::instrumented) sites.push_back(site);
    }
    return sites;
  }

  /// Whether an assert or a trap among `reach`'s sites is left alone.
  bool reaches_native_failure(size_t pass, const kernel_reach& reach) const {
    return llvm::any_of(reach.sites, [&](size_t seen) {
      const size_t index = merged_[pass][seen];
      if (index == no_site || plan_.sites[index].status != site_status::left_alone) return false;
      const site_details& details = plan_.sites[index].fact.details;
      return std::holds_alternative<assert_facts>(details) || std::holds_alternative<trap_facts>(details);
    });
  }

  bool is_editable(const std::optional<anchor>& token) const { return token && plan_.editable[token->where.file]; }

  /// A kernel whose roll call is in a file that cannot be edited becomes unsafe.
  void choose_roll_calls() {
    for (size_t pass = 0; pass < reach_.size(); ++pass) {
      const pass_facts& facts = unit_.passes[pass];
      const auto can_edit = [&](size_t meeting) {
        return facts.meetings[meeting].is_editable && is_editable(facts.meetings[meeting].call);
      };
      std::set<size_t> chosen;
      for (const auto& [kernel, reach] : llvm::zip(facts.kernels, reach_[pass])) {
        if (!reach.hazard.empty() || sites_of(pass, reach).empty()) continue;
        if (const auto fixed = llvm::find_if_not(kernel.roll_calls, can_edit); fixed != kernel.roll_calls.end())
          reach.hazard = "its threads rely on each other at " + facts.meetings[*fixed].where.file + ":" +
                         std::to_string(facts.meetings[*fixed].where.line) + ", in a file that is not rewritten";
        else
          chosen.insert(kernel.roll_calls.begin(), kernel.roll_calls.end());
      }
      // Warps that come to different barriers still meet, so those of one kernel must all be of one sort.
      const auto is_barrier = [&](size_t meeting) {
        return can_edit(meeting) && facts.meetings[meeting].is_for_block();
      };
      for (size_t before = 0; std::exchange(before, chosen.size()) != chosen.size();)
        for (const kernel_reach& reach : reach_[pass]) {
          const auto barriers = llvm::make_filter_range(reach.meetings, is_barrier);
          if (llvm::any_of(barriers, [&](size_t meeting) { return chosen.contains(meeting); }))
            chosen.insert(barriers.begin(), barriers.end());
        }
      for (const size_t meeting : chosen) plan_.roll_calls.emplace_back(pass, &facts.meetings[meeting]);
    }
  }

  /// Whether nvcc may compile more of the kernel than Clang has shown, so that it may reach any site. A template's
  /// instantiation is lost along with the code that asks for it.
  static bool is_partly_lost(const kernel_fact& kernel, const kernel_reach& reach) {
    return kernel.is_pattern ? kernel.may_have_lost_instantiations : reach.reaches_lost_code;
  }

  /// A mark costs time on entry to a kernel, so marks are used only for a site that both safe and unsafe kernels reach. If an
  /// unsafe kernel cannot be edited to mark itself, its sites always trap.
  void choose_stop_modes() {
    struct reached_by {
      bool safe = false, unsafe = false, unmarked = false;
    };
    std::vector<reached_by> reached(plan_.sites.size());
    reached_by every_site;
    every_site.unsafe = every_site.unmarked = !lost_kernel().empty();
    for_each_kernel([&](size_t pass, const kernel_fact& kernel, const kernel_reach& reach) {
      if (is_partly_lost(kernel, reach)) {
        every_site.unsafe = true;
        every_site.unmarked |= !is_editable(kernel.brace);
      }
      if (kernel.is_pattern) return;
      for (const size_t site : sites_of(pass, reach)) {
        (reach.hazard.empty() ? reached[site].safe : reached[site].unsafe) = true;
        if (!reach.hazard.empty() && !is_editable(kernel.brace)) reached[site].unmarked = true;
      }
    });
    for (size_t i = 0; i < reached.size(); ++i) {
      // With relocatable code, any kernel of another unit may reach it too.
      const bool safe = reached[i].safe || request_.relocatable;
      const bool unsafe = reached[i].unsafe || every_site.unsafe || request_.relocatable;
      const bool unmarked = reached[i].unmarked || every_site.unmarked;
      if (unsafe) plan_.sites[i].stop = safe && !unmarked ? stop_mode::trap_if_marked : stop_mode::trap;
    }
  }

  std::string lost_kernel() const {
    const auto found = llvm::find_if(unit_.passes, [](const pass_facts& pass) { return !pass.lost_kernel.empty(); });
    return found == unit_.passes.end() ? "" : found->lost_kernel;
  }

  /// Pausing the warp costs time even when the check passes, so a site that runs often does without it: its failing lanes
  /// record once the others have ended. In a kernel with a loop that need never end, that might be never, so there every site
  /// pauses that can.
  void choose_warp_pauses() {
    for (planned_site& site : plan_.sites) site.pauses_warp = site.fact.may_pause_warp && !site.fact.is_frequent;
    for_each_kernel([&](size_t pass, const kernel_fact& kernel, const kernel_reach& reach) {
      if (kernel.is_pattern || !reach.has_open_loop) return;
      for (const size_t site : sites_of(pass, reach))
        plan_.sites[site].pauses_warp = plan_.sites[site].fact.may_pause_warp;
    });
  }

  void plan_kernel(size_t pass, const kernel_fact& kernel, const kernel_reach& reach) {
    const std::vector<size_t> sites = sites_of(pass, reach);
    const auto has_site = [&](stop_mode mode) {
      return llvm::any_of(sites, [&](size_t site) { return plan_.sites[site].stop == mode; });
    };
    std::string reason = reach.hazard;
    if (kernel.may_have_lost_instantiations) reason = "Clang could not parse the code that instantiates it";
    if (reason.empty() && !kernel.is_pattern && has_site(stop_mode::trap))
      reason = lost_kernel().empty()
                   ? "it shares a site with a library's kernel, or an exempt one, that a thread may not leave"
                   : "it may share a site with the kernel at " + lost_kernel() + ", which Clang could not parse";
    const bool is_native = sites.empty() && reaches_native_failure(pass, reach);
    if (reason.empty() && is_native) reason = "its sites are left alone";
    if (kernel.is_users || !sites.empty())
      list_kernel(kernel, reason, !sites.empty() || is_native || reach.reaches_unknown);
    const auto looks_for_mark = [](const planned_site& site) { return site.stop == stop_mode::trap_if_marked; };
    if (is_partly_lost(kernel, reach) && is_editable(kernel.brace) && llvm::any_of(plan_.sites, looks_for_mark))
      plan_.marks.emplace_back(pass, *kernel.brace);
    if (kernel.is_pattern) return;

    // With relocatable code, a site in another unit may look for the mark too.
    const bool needs_mark = has_site(stop_mode::trap_if_marked) || (request_.relocatable && reach.reaches_unknown);
    if (!reach.hazard.empty() && needs_mark && is_editable(kernel.brace)) plan_.marks.emplace_back(pass, *kernel.brace);
    // The link would fail if the kernel called a function of another unit that needs more registers than its limit.
    const bool may_limit =
        !sites.empty() && is_editable(kernel.return_type) && !(request_.relocatable && reach.reaches_unknown);
    if (may_limit) plan_.limitable_kernels.insert(kernel.unqualified_name);
    for (const register_limit& limit : request_.register_limits)
      if (may_limit && limit.kernel == kernel.unqualified_name)
        plan_.limits.push_back({pass, *kernel.return_type, limit.registers});
    add_to_group(kernel, reach, sites);
  }

  void add_to_group(const kernel_fact& kernel, const kernel_reach& reach, const std::vector<size_t>& sites) {
    const auto [entry, is_first] = plan_.kernel_groups.try_emplace(kernel.unqualified_name);
    kernel_group& group = entry->second;
    // It stays only if it is true of every kernel of the name.
    if (is_first) group.flags = detail::never_waits;
    if (!reach.hazard.empty() || reach.has_open_loop || reach.reaches_unknown || reach.launches_children)
      group.flags &= ~detail::never_waits;
    if (kernel.has_own_block_size) group.flags |= detail::has_own_block_size;
    if (reach.reaches_unknown) group.flags |= detail::reaches_unknown;
    if (reach.polls) group.flags |= detail::polls;
    if (reach.launches_children) group.flags |= detail::launches_children;
    if (kernel.launched_on_device) group.flags |= detail::launched_on_device;
    group.pointer_parameters |= kernel.pointer_parameters;
    group.reach.insert(sites.begin(), sites.end());
  }

  /// A template is listed once, with the worst of its instantiations. Its text counts only if it has none.
  void list_kernel(const kernel_fact& kernel, const std::string& reason, bool reaches_site) {
    const bool is_instantiated = !kernel.is_pattern || kernel.may_have_lost_instantiations;
    const listed_kernel seen{kernel.where, kernel.name, reason.empty(), reason, reaches_site, is_instantiated};
    const auto [entry, is_new] = listed_.try_emplace(kernel.where.key() + kernel.name, plan_.kernels.size());
    if (is_new) plan_.kernels.push_back(seen);
    listed_kernel& listed = plan_.kernels[entry->second];
    if (listed.is_instantiated && !is_instantiated) return;
    if (!listed.is_instantiated && is_instantiated) listed = seen;
    if (listed.survives) listed.reason = reason;
    listed.survives &= seen.survives;
    listed.reaches_site |= reaches_site;
  }

  const unit_facts& unit_;
  const unit_request& request_;
  unit_plan plan_;
  /// By pass.
  std::vector<std::vector<kernel_reach>> reach_;
  /// By pass and site: its index in the plan.
  std::vector<std::vector<size_t>> merged_;
  std::map<std::string, size_t> index_, listed_;
};

} // namespace

unit_plan make_plan(const unit_facts& unit, const unit_request& request) { return planner(unit, request).run(); }

std::vector<listed_site> list_sites(const unit_plan& plan) {
  std::vector<listed_site> listed;
  for (const planned_site& site : plan.sites) {
    const site_fact& fact = site.fact;
    if (!site.is_listed) continue;
    const bool left_alone = site.status == site_status::left_alone;
    listed.push_back({fact.where, kind_of(fact.details).word, fact.function, fact.text, site.status,
                      left_alone ? fact.refusal : why_unchecked(fact.details), left_alone ? fact.source_line : "",
                      is_host_site(fact) ? fact.no_throw_reason : ""});
  }
  llvm::stable_sort(listed, [](const listed_site& a, const listed_site& b) {
    return std::tie(a.where.file, a.where.line, a.where.column) < std::tie(b.where.file, b.where.line, b.where.column);
  });
  return listed;
}

bool drops_every_assert(const unit_plan& plan) {
  // An assert that would be left alone is not one that --keep-asserts could keep.
  const auto asserts = llvm::make_filter_range(plan.sites, [](const planned_site& site) {
    return std::holds_alternative<assert_facts>(site.fact.details) && site.fact.refusal.empty();
  });
  return !asserts.empty() && llvm::all_of(asserts, [](const planned_site& site) { return site.fact.compiled_out; });
}

} // namespace culprit::tool
