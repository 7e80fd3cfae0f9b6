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

/// The one check that suits every instantiation of an access, or empty if it needs none or can have none.
std::string settle_bounds_check(std::set<std::string> wanted) {
  wanted.erase("proven");
  if (wanted.empty() || wanted.contains("")) return "";
  return wanted.size() == 1 ? *wanted.begin() : "in_allocation";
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
    for (planned_site& site : plan_.sites) settle(site);
    choose_stop_modes();
    choose_turns();
    for_each_kernel(
        [&](size_t pass, const kernel_fact& kernel, const kernel_reach& reach) { plan_kernel(pass, kernel, reach); });
    return std::move(plan_);
  }

private:
  template <class Visit> void for_each_kernel(Visit visit) {
    for (size_t pass = 0; pass < reach_.size(); ++pass)
      for (size_t i = 0; i < reach_[pass].size(); ++i) visit(pass, unit_.passes[pass].kernels[i], reach_[pass][i]);
  }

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
      if (is_host_form(fact.form) ? !speaks_for_host : fact.only_if_reached && !reached[i]) continue;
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
    const std::string form = "#" + std::to_string(static_cast<int>(fact.form));
    const std::string key =
        where.file < 0 ? position_key(fact.where) + form : where.key() + form + (where.use.empty() ? "" : fact.text);
    const auto [entry, is_new] = index_.try_emplace(key, plan_.sites.size());
    if (is_new) {
      // A file's number depends on the unit, and its path does not.
      const std::string path = where.file < 0 ? "" : unit_.table.files[where.file].real_path;
      const std::string identity = path + key.substr(key.find(':')) + std::to_string(fact.where.line) + fact.text;
      plan_.sites.push_back(
          {fact, llvm::xxh3_64bits(identity) | 1, site_status::instrumented, stop_mode::leave, false, {}});
    } else {
      reconcile(plan_.sites[entry->second].fact, fact);
    }
    plan_.sites[entry->second].views.emplace_back(pass, &fact);
    return entry->second;
  }

  static void reconcile(site_fact& site, const site_fact& other) {
    if (site.refusal.empty()) site.refusal = other.refusal;
    if (site.compiled_out != other.compiled_out && site.refusal.empty())
      site.refusal = "NDEBUG is defined for some of its uses and not for others";
    if (site.function != other.function) site.function.clear();
    if (site.compared || other.compared) merge_comparison(site, site.compared ? other.compared : std::nullopt);
    // A result is the program's business if any copy uses it.
    constexpr unsigned unread = detail::result_discarded | detail::result_voided;
    site.flags = ((site.flags | other.flags) & ~unread) | (site.flags & other.flags & unread);
    site.thrown.insert(other.thrown.begin(), other.thrown.end());
    site.bounds_checks.insert(other.bounds_checks.begin(), other.bounds_checks.end());
    site.bounds_bits |= other.bounds_bits;
    site.is_optional &= other.is_optional;
    site.in_constexpr |= other.in_constexpr;
    site.may_go_first &= other.may_go_first;
    site.is_bypassed &= other.is_bypassed;
    site.is_frequent |= other.is_frequent;
  }

  void settle(planned_site& site) const {
    site_fact& fact = site.fact;
    if (fact.refusal.empty() && !plan_.editable[fact.at.where.file])
      fact.refusal = "its file is included by -include or by a library header, which are not rewritten";
    if (fact.form == site_form::bounds) {
      fact.token = settle_bounds_check(fact.bounds_checks);
      fact.compiled_out = fact.token.empty();
    }
    // The trap itself is still reported.
    if ((fact.form == site_form::caller || fact.is_optional) && !fact.refusal.empty()) fact.compiled_out = true;
    site.status = fact.compiled_out      ? site_status::compiled_out
                  : fact.refusal.empty() ? site_status::instrumented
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

  /// Only a site that both kinds of kernel reach needs to ask which it is in.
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

  /// Lanes that fail in a counted loop can wait for the rest of their warp to end, unless it may never do so.
  void choose_turns() {
    for (planned_site& site : plan_.sites) site.goes_first = site.fact.may_go_first && !site.fact.is_frequent;
    for_each_kernel([&](size_t pass, const kernel_fact& kernel, const kernel_reach& reach) {
      if (kernel.is_pattern || !reach.may_linger) return;
      for (const size_t site : sites_of(pass, reach))
        plan_.sites[site].goes_first = plan_.sites[site].fact.may_go_first;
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

    const bool asks = has_site(stop_mode::trap_if_marked) || (request_.relocatable && reach.is_open);
    if (!reach.hazard.empty() && asks && is_editable(kernel.brace)) plan_.marks.emplace_back(pass, *kernel.brace);
    // The link would fail if a function of another unit needed more.
    const bool may_limit =
        !sites.empty() && is_editable(kernel.return_type) && !(request_.relocatable && reach.is_open);
    for (const register_limit& limit : request_.register_limits)
      if (may_limit && limit.kernel == kernel.unqualified_name)
        plan_.limits.push_back({pass, *kernel.return_type, limit.registers});
    for (const listed_assembly* assembly : reach.assembly)
      if (listed_assembly_.insert(position_key(assembly->where)).second) plan_.assembly.push_back(*assembly);

    const auto [entry, is_first] = plan_.kernel_groups.try_emplace(kernel.unqualified_name);
    kernel_group& group = entry->second;
    if (is_first) group.flags = detail::never_waits;
    if (!reach.hazard.empty() || reach.may_linger || reach.is_open || reach.launches)
      group.flags &= ~detail::never_waits;
    if (kernel.has_own_block_size) group.flags |= detail::has_own_block_size;
    if (reach.is_open) group.flags |= detail::reaches_unknown;
    if (reach.launches) group.flags |= detail::launches_children;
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

const char* kind_name(site_form form) {
  switch (form) {
  case site_form::assert_macro:
  case site_form::check_macro:
  case site_form::fail_macro:
  case site_form::assert_call: return "assert";
  case site_form::trap_call:
  case site_form::trap_assembly:
  case site_form::null_store: return "trap";
  case site_form::throw_value:
  case site_form::throw_constant: return "throw";
  case site_form::bounds: return "bounds";
  case site_form::child_launch: return "device_launch";
  case site_form::launch:
  case site_form::launch_call: return "launch";
  case site_form::enqueue: return "enqueue";
  case site_form::caller:
  case site_form::runtime_call: break;
  }
  return "call";
}

} // namespace

unit_plan make_plan(const unit_facts& unit, const unit_request& request) { return planner(unit, request).run(); }

std::vector<listed_site> list_sites(const unit_plan& plan) {
  std::vector<listed_site> listed;
  for (const planned_site& site : plan.sites) {
    const site_fact& fact = site.fact;
    if (fact.form == site_form::caller || ((fact.form == site_form::bounds || fact.is_optional) && fact.compiled_out))
      continue;
    const bool left_alone = site.status == site_status::left_alone;
    listed.push_back({fact.where, kind_name(fact.form), fact.function, fact.text, site.status,
                      left_alone ? fact.refusal : "", left_alone ? fact.source_line : ""});
  }
  llvm::stable_sort(listed, [](const listed_site& a, const listed_site& b) {
    return std::tie(a.where.file, a.where.line, a.where.column) < std::tie(b.where.file, b.where.line, b.where.column);
  });
  return listed;
}

} // namespace culprit::tool
