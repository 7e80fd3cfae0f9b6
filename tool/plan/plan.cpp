#include "tool/plan/plan.h"

#include "tool/plan/reach.h"

#include "culprit/detail/site.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/xxhash.h"

namespace culprit::tool {
namespace {

constexpr size_t no_site = ~size_t{0};

std::string position_key(const position& where) {
  return where.file + ":" + std::to_string(where.line) + ":" + std::to_string(where.column);
}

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
    const std::vector<bool> cannot_throw = functions_that_cannot_throw(facts);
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
      if (speaks_for_host && llvm::any_of(fact.functions, [&](int function) { return cannot_throw[function]; }))
        plan_.sites[merged[i]].fact.flags |= detail::cannot_throw;
    }
  }

  /// Passes, and copies of a macro's argument, see one site wherever they would edit the same text.
  size_t merge_site(size_t pass, const site_fact& fact) {
    const place& where = fact.at.where;
    const std::string tag = "#" + id_tag(fact.details);
    const std::string key =
        where.file < 0 ? position_key(fact.where) + tag : where.key() + tag + (where.use.empty() ? "" : fact.text);
    const auto [entry, is_new] = index_.try_emplace(key, plan_.sites.size());
    if (is_new) {
      // The key starts with the file's number, which differs from unit to unit, so the id has the file's path instead.
      const std::string path = where.file < 0 ? "" : unit_.table.files[where.file].real_path;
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
    site.is_listed = !is_dropped && !std::holds_alternative<caller_facts>(fact.details);
    site.status = fact.compiled_out || is_dropped ? site_status::compiled_out
                  : fact.refusal.empty()          ? site_status::instrumented
                                                  : site_status::left_alone;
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

  bool is_editable(const std::optional<anchor>& token) const { return token && plan_.editable[token->where.file]; }

  /// A mark costs time on entry to a kernel, so marks are used only for a site that both safe and unsafe kernels reach. If an
  /// unsafe kernel cannot be edited to mark itself, its sites always trap.
  void choose_stop_modes() {
    struct reached_by {
      bool safe = false, unsafe = false, unmarked = false;
    };
    std::vector<reached_by> reached(plan_.sites.size());
    for_each_kernel([&](size_t pass, const kernel_fact& kernel, const kernel_reach& reach) {
      if (kernel.is_pattern) return;
      for (const size_t site : sites_of(pass, reach)) {
        (reach.hazard.empty() ? reached[site].safe : reached[site].unsafe) = true;
        if (!reach.hazard.empty() && !is_editable(kernel.brace)) reached[site].unmarked = true;
      }
    });
    for (size_t i = 0; i < reached.size(); ++i) {
      // With relocatable code, any kernel of another unit may reach it too.
      const bool safe = reached[i].safe || request_.relocatable, unsafe = reached[i].unsafe || request_.relocatable;
      if (unsafe) plan_.sites[i].stop = safe && !reached[i].unmarked ? stop_mode::trap_if_marked : stop_mode::trap;
    }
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
    if (reason.empty() && !kernel.is_pattern && has_site(stop_mode::trap))
      reason = "it shares a site with a library's kernel that a thread may not leave";
    if (kernel.is_users || !sites.empty()) list_kernel(kernel, reason);
    if (kernel.is_pattern) return;

    // With relocatable code, a site in another unit may look for the mark too.
    const bool needs_mark = has_site(stop_mode::trap_if_marked) || (request_.relocatable && reach.reaches_unknown);
    if (!reach.hazard.empty() && needs_mark && is_editable(kernel.brace)) plan_.marks.emplace_back(pass, *kernel.brace);
    // The link would fail if the kernel called a function of another unit that needs more registers than its limit.
    const bool may_limit =
        !sites.empty() && is_editable(kernel.return_type) && !(request_.relocatable && reach.reaches_unknown);
    for (const register_limit& limit : request_.register_limits)
      if (may_limit && limit.kernel == kernel.unqualified_name)
        plan_.limits.push_back({pass, *kernel.return_type, limit.registers});
    for (const listed_assembly* assembly : reach.assembly)
      if (listed_assembly_.insert(position_key(assembly->where)).second) plan_.assembly.push_back(*assembly);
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
    if (reach.launches_children) group.flags |= detail::launches_children;
    if (kernel.launched_on_device) group.flags |= detail::launched_on_device;
    group.pointer_parameters |= kernel.pointer_parameters;
    group.reach.insert(sites.begin(), sites.end());
  }

  /// A template is listed once, with the worst of its instantiations.
  void list_kernel(const kernel_fact& kernel, const std::string& reason) {
    const auto [entry, is_new] = listed_.try_emplace(position_key(kernel.where) + kernel.name, plan_.kernels.size());
    if (is_new) plan_.kernels.push_back({kernel.where, kernel.name, true, ""});
    listed_kernel& listed = plan_.kernels[entry->second];
    if (listed.survives && !reason.empty()) listed = {kernel.where, kernel.name, false, reason};
  }

  const unit_facts& unit_;
  const unit_request& request_;
  unit_plan plan_;
  /// By pass.
  std::vector<std::vector<kernel_reach>> reach_;
  /// By pass and site: its index in the plan.
  std::vector<std::vector<size_t>> merged_;
  std::map<std::string, size_t> index_, listed_;
  std::set<std::string> listed_assembly_;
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
                      left_alone ? fact.refusal : "", left_alone ? fact.source_line : ""});
  }
  llvm::stable_sort(listed, [](const listed_site& a, const listed_site& b) {
    return std::tie(a.where.file, a.where.line, a.where.column) < std::tie(b.where.file, b.where.line, b.where.column);
  });
  return listed;
}

} // namespace culprit::tool
