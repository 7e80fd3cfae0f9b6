#include "tool/scan/reach.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

namespace culprit::tool {
namespace {

/// Finds all that may run between the entry of a function and its return.
///
/// A call through a pointer may run any function of that type whose address is taken in that same time. So a destructor
/// that puts a lambda in a std::function and calls it runs the lambda, and one that only stores it does not.
class call_search {
public:
  explicit call_search(const pass_facts& pass) : functions_(pass.functions), found_by_(functions_.size(), nobody) {}

  void add_root(int root) {
    // All that it may run has been found along with the root that found it.
    if (found_by_[root] != nobody) return;
    llvm::SmallDenseSet<int> types_called;
    llvm::SmallDenseMap<int, std::vector<int>> not_yet_called;
    for (std::vector<int> pending{root}; !pending.empty();) {
      const int node = pending.back();
      pending.pop_back();
      if (std::exchange(found_by_[node], root) == root) continue;
      const function_fact& function = functions_[node];
      llvm::append_range(pending, function.callees);
      llvm::append_range(pending, function.host_callees);
      for (const int type : function.types_called)
        if (types_called.insert(type).second) llvm::append_range(pending, not_yet_called.lookup(type));
      for (const taken_address& address : function.addresses_taken)
        (types_called.contains(address.type) ? pending : not_yet_called[address.type]).push_back(address.function);
    }
  }

  /// By function: a root that it is, or may run under; or `nobody`.
  const std::vector<int>& found_by() const { return found_by_; }

  static constexpr int nobody = -1;

private:
  const std::vector<function_fact>& functions_;
  /// By function: the last root that it was found from.
  std::vector<int> found_by_;
};

} // namespace

std::vector<kernel_reach> reach_of_kernels(const pass_facts& pass) {
  const std::vector<function_fact>& functions = pass.functions;
  std::vector<std::vector<size_t>> sites_in(functions.size());
  for (size_t site = 0; site < pass.sites.size(); ++site)
    if (!is_host_site(pass.sites[site]))
      for (const int function : pass.sites[site].functions) sites_in[function].push_back(site);
  std::vector<int> indirect_targets;
  for (size_t function = 0; function < functions.size(); ++function)
    if (functions[function].called_indirectly) indirect_targets.push_back(static_cast<int>(function));

  std::vector<kernel_reach> all;
  std::vector<const kernel_fact*> last_visitor(functions.size());
  for (const kernel_fact& kernel : pass.kernels) {
    kernel_reach& reach = all.emplace_back();
    std::vector<int> queue;
    const auto enqueue = [&](llvm::ArrayRef<int> callees) {
      for (const int callee : callees)
        if (functions[callee].on_device && std::exchange(last_visitor[callee], &kernel) != &kernel)
          queue.push_back(callee);
    };
    enqueue(kernel.function);
    bool calls_indirectly = false;
    // By a parameter that nothing has called yet: what has been passed for it.
    llvm::SmallDenseMap<int, std::vector<int>> passed;
    for (size_t next = 0; next < queue.size(); ++next) {
      const function_fact& function = functions[queue[next]];
      llvm::append_range(reach.sites, sites_in[queue[next]]);
      llvm::append_range(reach.meetings, function.meetings);
      reach.has_meeting = reach.has_meeting || function.has_meeting;
      if (reach.hazard.empty() && !(function.is_uninstantiated && kernel.is_pattern)) reach.hazard = function.hazard;
      if (reach.hazard.empty() && function.calls_indirectly)
        reach.hazard = "it calls through a pointer or a virtual function";
      reach.reaches_lost_code = reach.reaches_lost_code || function.is_lost;
      reach.reaches_unknown =
          reach.reaches_unknown || function.is_defined_elsewhere || function.calls_indirectly || function.is_lost;
      reach.launches_children = reach.launches_children || function.launches_children;
      reach.has_open_loop = reach.has_open_loop || function.has_open_loop;
      reach.polls = reach.polls || function.polls;
      enqueue(function.callees);
      enqueue(passed.lookup(queue[next]));
      for (const auto& [parameter, target] : function.functions_passed) {
        passed[parameter].push_back(target);
        if (last_visitor[parameter] == &kernel) enqueue(target);
      }
      if (function.calls_indirectly && !std::exchange(calls_indirectly, true)) enqueue(indirect_targets);
    }
    if (reach.hazard.empty()) reach.hazard = kernel.survivor_hazard;
  }
  return all;
}

std::vector<std::string> reasons_not_to_throw(const pass_facts& pass) {
  call_search search(pass);
  for (size_t function = 0; function < pass.functions.size(); ++function)
    if (!pass.functions[function].forbids_throw.empty()) search.add_root(static_cast<int>(function));
  std::vector<std::string> reasons;
  for (const int root : search.found_by())
    reasons.push_back(root == call_search::nobody ? "" : "it may run inside " + pass.functions[root].forbids_throw);
  return reasons;
}

std::vector<bool> functions_in_loops(const pass_facts& pass) {
  call_search search(pass);
  for (const function_fact& function : pass.functions)
    for (const int callee : function.looped_callees) search.add_root(callee);
  std::vector<bool> found;
  for (const int root : search.found_by()) found.push_back(root != call_search::nobody);
  return found;
}

} // namespace culprit::tool
